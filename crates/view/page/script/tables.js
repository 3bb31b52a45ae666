// The panel under the code: the live values at the cursor, or the spill code of each loop and block.

import { button, make } from "./dom.js";
import { liveValues } from "./live.js";
import { opcodeOf } from "./syntax.js";

/** A table opens with no more rows than this, and more live values are listed only on request. */
const MOST_ROWS = 500;

/** @param {number} value */
const weight = (value) => (value >= 10 && value < 1e7 ? value.toFixed(0) : `${Number(value.toPrecision(2))}`);

/** @template T @param {string[]} headings @param {T[]} items @param {(item: T) => (string | Node)[]} cells */
function table(headings, items, cells) {
  const body = make("tbody");
  const more = button("More", () => add());
  const add = () => {
    const next = items.slice(body.children.length, body.children.length + MOST_ROWS);
    body.append(...next.map((item) => make("tr", "", ...cells(item).map((cell) => make("td", "", cell)))));
    more.hidden = body.children.length === items.length;
  };
  add();
  return [make("table", "", make("thead", "", make("tr", "", ...headings.map((it) => make("th", "", it)))), body), more];
}

export class Tables {
  body = make("div", "rows");
  line = 0;
  /** The register file whose values come first. */
  file = 0;
  showsSpills = false;
  timer = 0;

  /** @param {import("./flow.js").Flow} flow @param {(line: number) => void} onJump */
  constructor(flow, onJump) {
    this.flow = flow;
    this.onJump = onJump;
    this.tabs = [false, true].map((showsSpills) => button(showsSpills ? "Spills and copies" : "Live values", () => {
      this.showsSpills = showsSpills;
      this.fill();
    }));
    this.caption = make("span", "caption");
    this.element = make("div", "tables", make("div", "tools", ...this.tabs, this.caption), this.body);
  }

  /** The list waits until the cursor rests. @param {number} line */
  point(line) {
    this.line = line;
    clearTimeout(this.timer);
    if (!this.showsSpills) this.timer = setTimeout(() => this.fill(), 30);
  }

  fill(isAsked = false) {
    const { files, blocks } = this.flow.data;
    this.tabs.forEach((tab, nth) => (tab.ariaPressed = `${Boolean(nth) === this.showsSpills}`));
    this.body.scrollTop = 0;
    if (this.showsSpills || !blocks.length) {
      this.caption.textContent = "Weighted: for one run of the function";
      return this.body.replaceChildren(...this.spills());
    }
    const figures = files.map((it) => `${it.name} ${it.counts[this.line]} of ${it.limit}`);
    this.caption.textContent = `After the cursor: ${figures.join(", ") || "no register counts"}`;
    const isLong = files.reduce((sum, it) => sum + it.counts[this.line], 0) > 4 * MOST_ROWS;
    this.body.replaceChildren(...(isLong && !isAsked ? [button("List them all", () => this.fill(true))] : this.values()));
  }

  values() {
    const { data, blockOf, texts } = this.flow;
    const link = (/** @type {number} */ line) => {
      const element = button(`${data.blocks[blockOf[line]].name} ${opcodeOf(texts[line])}`, () => this.onJump(line), "link");
      return Object.assign(element, { title: texts[line] });
    };
    const source = (/** @type {number | undefined} */ line) => data.sources[data.sourceOf[line ?? -1] - 1];
    const rank = (/** @type {LiveValue} */ it) => (it.file === this.file ? -1 : it.file);
    const values = liveValues(this.flow, this.line).sort((a, b) => rank(a) - rank(b));
    return table(["Value", "Size", "Unused in loop", "Defined", "Next use", "Source"], values, (it) => [
      it.className ? `${it.name}:${it.className}` : it.name,
      `${it.size} ${data.files[it.file].name}`,
      it.passesThrough === undefined ? "" : data.blocks[it.passesThrough].name,
      it.definition === undefined ? "on entry" : link(it.definition),
      link(it.nextUse),
      source(it.definition) ?? source(it.nextUse) ?? "",
    ]);
  }

  /** Loops come first, and of each kind the costliest. */
  spills() {
    const { blocks, spillCode } = this.flow.data;
    const cost = (/** @type {Region} */ it) => it.weighted.spills + it.weighted.reloads;
    const ranked = (/** @type {Region[]} */ regions) => [...regions].sort((a, b) => cost(b) - cost(a) || b.weighted.copies - a.weighted.copies);
    const rows = [
      ...ranked(spillCode.loops).map((region) => ({ region, name: `loop ${region.block}, depth ${region.loop_depth}` })),
      ...ranked(spillCode.blocks).map((region) => ({ region, name: region.block })),
    ];
    return table(["", "Runs", "Spills", "weighted", "Reloads", "weighted", "Copies", "weighted"], rows, ({ region, name }) => [
      button(name, () => this.onJump(blocks.find((it) => it.name === region.block)?.start ?? 0), "link"),
      weight(region.frequency),
      .../** @type {const} */ (["spills", "reloads", "copies"]).flatMap((kind) => [`${region[kind]}`, weight(region.weighted[kind])]),
    ]);
  }
}
