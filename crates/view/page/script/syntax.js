// The tokens of a line of MIR.

import { make } from "./dom.js";

const TOKEN = new RegExp(
  [
    /(?<block>%bb\.\d+|\bbb\.\d+)/,
    /(?<slot>%(?:fixed-)?stack\.\d+)(?:\.[\w.$-]+)?/,
    /(?<literal>"[^"]*"|%(?:ir|ir-block|const|jump-table|subreg)\.(?:"[^"]*"|[\w.$-]+)|[@&](?:"[^"]*"|[\w.$-]+)|\b\d\w*)/,
    /(?<flag>\$noreg\b|\/\*.*?\*\/|\b(?:implicit-def|implicit|killed|dead|undef|renamable|early-clobber|internal)\b)/,
    /(?<reg>\$\w+|%[\w$-]+(?:\.\w+)?)/,
    /(?<opcode>\b[A-Z]\w*)/,
    /\w+/,
  ].map((part) => part.source).join("|"),
  "g",
);

/** @param {string} text */
function* tokens(text) {
  const memory = text.indexOf(" :: ");
  for (const match of text.matchAll(TOKEN)) {
    const [kind, word] = Object.entries(match.groups ?? {}).find(([, found]) => found) ?? [];
    // Of a memory operand, only a stack object matters.
    const counts = memory < 0 || match.index < memory || kind === "slot";
    if (kind && word && counts) yield { kind, word, start: match.index };
  }
}

/** The registers and stack objects of a line, in order. @param {string} text @returns {Operand[]} */
export function operands(text) {
  const results = /^[^"]*? = /.exec(text)?.[0].length ?? 0;
  return [...tokens(text)].filter(({ kind }) => kind === "reg" || kind === "slot").map(({ word, start }) => {
    const flags = text.slice(text.lastIndexOf(",", start) + 1, start);
    return { name: word, isWritten: start < results || /\bdef [a-z -]*$/.test(flags), isUndef: /\bundef [a-z -]*$/.test(flags) };
  });
}

/** @param {string} text */
export const opcodeOf = (text) => [...tokens(text)].find(({ kind }) => kind === "opcode")?.word ?? "";

/** @param {string} text @returns {(string | Node)[]} */
export function highlight(text) {
  const [parts, memory] = [/** @type {(string | Node)[]} */ ([]), text.indexOf(" :: ")];
  const between = (/** @type {number} */ start, end = text.length) => {
    const split = memory < 0 ? end : Math.min(Math.max(memory, start), end);
    parts.push(text.slice(start, split), ...(split < end ? [make("span", "flag", text.slice(split, end))] : []));
  };
  let done = 0;
  for (const { kind, word, start } of tokens(text)) {
    between(done, start);
    parts.push(make("span", kind === "slot" ? "reg" : kind, word));
    done = start + word.length;
  }
  between(done);
  return parts;
}
