// The list of functions, and the search in their names and their code.

import { badge, byId, make } from "./dom.js";

/** A shorter search looks only at names. */
const SHORTEST_IN_CODE = 2;

/** @param {string} text */
const literally = (text) => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");

/** How well a function's names match: 0 is best, and -1 not at all. @param {Entry} entry @param {string} query */
function nameRank({ name, demangled }, query) {
  const plain = demangled?.replace(/\(.*/, "");
  const exact = [name, demangled, plain, plain?.split(/::| /).at(-1)].flatMap((it) => it ?? []);
  const [names, lower] = [exact.map((it) => it.toLowerCase()), query.toLowerCase()];
  return [exact.includes(query), names.includes(lower), names.some((it) => it.startsWith(lower)), names.some((it) => it.includes(lower))].indexOf(true);
}

export class FunctionList {
  element = byId("functions");
  search = /** @type {HTMLInputElement} */ (byId("search"));
  /** The functions that are listed, by their indices. @type {{ index: number, isInCode: boolean }[]} */
  listed = [];
  current = -1;
  /** What the search finds in a line. @type {RegExp | undefined} */
  pattern;

  /** @param {Entry[]} entries @param {(index: number) => string} textsOf The JSON of a function's lines.
   * @param {(index: number, isInCode: boolean, step: Step) => void} onOpen */
  constructor(entries, textsOf, onOpen) {
    this.entries = entries;
    this.textsOf = textsOf;
    this.onOpen = onOpen;
    let isTyping = false;
    this.search.addEventListener("blur", () => (isTyping = false));
    this.search.addEventListener("input", () => {
      this.fill();
      // A whole search is one step back.
      if (this.search.value) this.open(0, isTyping ? "move" : "jump");
      else this.onOpen(this.current, false, "move");
      isTyping = true;
    });
    this.element.addEventListener("click", ({ target }) => {
      const row = /** @type {HTMLElement} */ (target).closest("li");
      if (row) this.open([...this.element.children].indexOf(row), "jump");
    });
    for (const element of [this.search, this.element]) {
      element.addEventListener("keydown", (event) => {
        const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
        if (!step) return;
        event.preventDefault();
        this.open(this.listed.findIndex((it) => it.index === this.current) + step, "move");
      });
    }
    this.fill();
  }

  /** @param {number} place @param {Step} step */
  open(place, step) {
    const row = this.listed[place];
    if (row) this.onOpen(row.index, row.isInCode, step);
  }

  /** Functions whose names match come first, the exact ones before all. */
  fill() {
    const query = this.search.value.trim();
    const inCode = query.length >= SHORTEST_IN_CODE;
    const spelled = JSON.stringify(query).slice(1, -1).replaceAll("<", "\\u003c");
    const lines = new RegExp(`${literally(spelled)}.*`, "gi");
    this.pattern = inCode ? new RegExp(literally(query), "i") : undefined;
    const found = this.entries.map((entry, index) => {
      const [rank, count] = [query ? nameRank(entry, query) : 0, inCode ? (this.textsOf(index).match(lines)?.length ?? 0) : 0];
      return { entry, index, count, isInCode: rank < 0, rank: rank < 0 ? Infinity : rank };
    });
    const rows = found.filter((it) => !it.isInCode || it.count).sort((a, b) => (a.rank === b.rank ? 0 : a.rank - b.rank));
    const items = new DocumentFragment();
    for (const { entry, count } of rows) {
      const hits = count ? [make("span", "hits", count === 1 ? "1 line" : `${count} lines`)] : [];
      const item = make("li", "", ...badge(entry.verdict), ...hits, make("span", "label", entry.label));
      items.append(Object.assign(item, { role: "option", title: entry.demangled ?? entry.name }));
    }
    this.listed = rows;
    this.element.replaceChildren(items);
    this.point(this.current);
  }

  /** @param {number} index */
  point(index) {
    this.current = index;
    this.element.querySelector("[aria-selected]")?.removeAttribute("aria-selected");
    const row = this.element.children[this.listed.findIndex((it) => it.index === index)];
    row?.setAttribute("aria-selected", "true");
    row?.scrollIntoView({ block: "nearest" });
  }
}
