// Throws through destructors, rethrows, and keeps values in registers across landing pads.
#include <cstdio>
#include <map>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

static long trace = 1;

struct Guard {
  int id;
  ~Guard() { trace = (trace * 31 + id) % 1000003; }
};

struct Fault : std::runtime_error {
  int depth;
  explicit Fault(int depth) : std::runtime_error("fault " + std::to_string(depth)), depth(depth) {}
};

__attribute__((noinline)) static long descend(int depth, int kind) {
  Guard guard{depth};
  auto owned = std::make_unique<std::vector<int>>(depth + 1, kind);
  if (depth > 0) {
    try {
      return descend(depth - 1, kind) + owned->back();
    } catch (const Fault &fault) {
      if (fault.depth < 3)
        throw Fault(fault.depth + 1);
      throw;
    }
  }
  if (kind % 4 == 0)
    throw Fault(0);
  if (kind % 4 == 1)
    throw kind;
  return owned->at(kind % 4 - 2);
}

int main() {
  std::map<std::string, long> seen;
  long a = 1, b = 2, c = 3;
  for (int kind = 0; kind < 40; kind++) {
    try {
      a += descend(kind % 7, kind) * b;
    } catch (const Fault &fault) {
      seen[fault.what()] += b += c;
    } catch (int thrown) {
      seen["int"] += c += thrown;
    } catch (...) {
      seen["other"] += a;
    }
  }
  for (const auto &[what, sum] : seen)
    std::printf("%s: %ld\n", what.c_str(), sum);
  std::printf("%ld %ld %ld %ld\n", a, b, c, trace);
}
