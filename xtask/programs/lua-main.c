// Runs the script named on the command line, or else one that visits most of Lua.
#include <stdio.h>

#include "lauxlib.h"
#include "lua.h"
#include "lualib.h"

static const char script[] =
    "local x = 1\n"
    "local function random(n) x = (x * 1103515245 + 12345) % 2147483648 return x // 65536 % n + 1 end\n"
    "local function fib(n) if n < 2 then return n end return fib(n - 1) + fib(n - 2) end\n"
    "print(fib(22), 7 // 2, -7 % 3, 2^0.5, 7.5 // 2, 1 << 62 | 5 ~ 3, math.maxinteger + 1)\n"
    "local t = {} for i = 1, 3000 do t[i] = random(1000) end\n"
    "table.sort(t, function(a, b) return a > b end)\n"
    "table.insert(t, 3, 0) table.remove(t, 1) table.move(t, 1, 5, 3)\n"
    "print(table.concat(t, ',', 1, 20), select('#', table.unpack(t, 1, 200)))\n"
    "local words = {} for i = 1, 500 do words[i] = string.char(96 + random(26)):rep(random(6)) end\n"
    "local text, counts, keys = table.concat(words, ' '), {}, {}\n"
    "for word in text:gmatch('%a+') do counts[word] = (counts[word] or 0) + 1 end\n"
    "for word in pairs(counts) do keys[#keys + 1] = word end table.sort(keys)\n"
    "print(#keys, keys[9], text:gsub('(%a)%1+', string.upper):sub(1, 60), text:find('%f[%w]q+ ()'))\n"
    "print(('%5.2f %q %x %-8s| %g %a'):format(math.pi, 'a\\n\\0', 48879, 'left', 1e100, 0.75))\n"
    "print(string.unpack('<i3dz', string.pack('<i3dz', -5, 0.25, 'packed')))\n"
    "print(utf8.len('a\\u{20AC}\\u{1F600}'), utf8.codepoint(utf8.char(228, 8364), 1, -1))\n"
    "local V = {} V.__index = V\n"
    "V.__add = function(a, b) return setmetatable({n = a.n + b.n}, V) end\n"
    "V.__lt = function(a, b) return a.n < b.n end\n"
    "V.__tostring = function(v) return 'V' .. v.n end\n"
    "V.__close = function(v) print('closed', v) end\n"
    "do local v <close> = setmetatable({n = 2}, V) print(v + v + v, v < v + v) end\n"
    "local squares = coroutine.wrap(function() for i = 1, 50 do pcall(coroutine.yield, i * i) end end)\n"
    "local sum = 0 for i = 1, 50 do sum = sum + squares() end print(sum)\n"
    "print(pcall(error, 'thrown'), select(2, pcall(function() return {} + 1 end)))\n"
    "print(load('return 1 +'))\n"
    "print(load(string.dump(load('local a, b = ... goto z ::z:: return a * b, a .. b')))(6, 7))\n"
    "for _, mode in ipairs{'generational', 'incremental'} do\n"
    "  collectgarbage(mode)\n"
    "  local weak, freed = setmetatable({}, {__mode = 'k'}), 0\n"
    "  for i = 1, 5000 do weak[setmetatable({}, {__gc = function() freed = freed + 1 end})] = i end\n"
    "  collectgarbage() collectgarbage() print(mode, freed, next(weak))\n"
    "end\n"
    "print(tonumber('0x1p4'), tonumber('zz', 36), math.tointeger(3.0), math.fmod(-7, 2), os.date('!%F', 0))\n"
    "print(debug.getinfo(fib).linedefined, debug.getlocal(fib, 1), debug.traceback('here', 1))\n";

int main(int argc, char **argv) {
  lua_State *state = luaL_newstate();
  luaL_openlibs(state);
  int failed = argc > 1 ? luaL_dofile(state, argv[1]) : luaL_dostring(state, script);
  if (failed) fprintf(stderr, "%s\n", lua_tostring(state, -1));
  lua_close(state);
  return failed;
}
