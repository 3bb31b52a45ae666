// The view of one function: its graph, its code and its registers.

import { Code } from "./code.js";
import { byId, make, numberIn, say } from "./dom.js";
import { Flow } from "./flow.js";
import { Graph } from "./graph.js";
import { Chart, bars } from "./pressure.js";
import { operands } from "./syntax.js";
import { Tables } from "./tables.js";
import { traceOperand } from "./trace.js";

const EXPLORER_HELP = "Click a register, a stack object or a block. Arrows move, Enter traces, Escape clears; n and p go to the next and the previous mark, and m to a peak.";

/** @implements {View} */
export class Explorer {
  /** The line and the word of the operand that is traced. @type {number[]} */
  traced = [];

  /** @param {ExplorerData} data @param {string[]} texts @param {(step: Step) => void} onStep */
  constructor(data, texts, onStep) {
    /** @type {Line[]} */
    const lines = texts.map((text) => ({ text }));
    data.reloads.forEach((at) => (lines[at].mark = "reload"));
    data.spills.forEach((at) => (lines[at].mark = "spill"));
    const code = (this.code = new Code("Code", lines));
    const jump = (/** @type {number} */ line) => {
      code.jump(line);
      this.focus();
    };
    this.flow = new Flow(data, texts);
    this.graph = new Graph(data, (block) => jump(block.start));
    this.tables = new Tables(this.flow, jump);
    this.charts = data.files.map((file, index) => new Chart(file, index, (line) => this.jumpFor(index, line)));
    code.gutter = (line) => bars(data.files, line);
    code.onChoose = (operand) => operand && this.trace([code.line, code.word]);
    code.onMove = (step) => {
      this.follow();
      onStep(step);
    };
    code.onClear = () => {
      this.trace([]);
      this.find(undefined, false);
      onStep("move");
    };
    byId("summary").replaceChildren(...[data.summary, data.occupancy ?? []].flat().map((text) => make("p", "", text)));
    const column = make("section", "column", ...this.charts.map((chart) => chart.element), code.element, this.tables.element);
    byId("main").replaceChildren(this.graph.element, column);
    this.graph.open();
  }

  /** Goes to `line`, to see what fills one register file there. @param {number} file @param {number} line */
  jumpFor(file, line) {
    Object.assign(this.tables, { file, showsSpills: false });
    this.code.jump(line);
    this.focus();
  }

  follow() {
    const { line } = this.code;
    this.graph.point(this.flow.blockOf[line]);
    for (const follower of [...this.charts, this.tables]) follower.point(line);
  }

  /** @param {number[]} where */
  trace(where) {
    const { flow, code } = this;
    const operand = operands(flow.texts[where[0]] ?? "")[where[1]];
    this.traced = operand ? where : [];
    if (!operand) {
      code.mark(() => "");
      this.graph.markLive(new Set());
      return say(EXPLORER_HELP);
    }
    const [{ name }, parts, trace] = [operand, flow.partsOf(operand.name), traceOperand(flow, operand, where[0])];
    const overlapping = [...flow.parts].filter(([other, own]) => other !== name && own.some((part) => parts.includes(part)));
    const aliases = new Set(overlapping.map(([other]) => other));
    code.mark((it) => (it === name ? "same" : aliases.has(it) ? "alias" : ""), trace);
    this.graph.markLive(new Set([...trace.live].map((at) => flow.blockOf[at])));
    if (Object.hasOwn(flow.data.stack, name)) say(`${name}: stores (d): ${trace.def.size}; loads and other uses (u): ${trace.use.size}`);
    else if (parts.length) say(`${name}: definitions (d): ${trace.def.size}; uses (u): ${trace.use.size}; aliases: ${[...aliases].join(" ") || "none"}`);
    else say(`${name} is no operand that the target knows, and is not followed.`);
  }

  place() {
    const [line, trace] = [`${this.code.line + 1}`, this.traced.map((it) => it + 1).join(".")];
    return { line, ...(trace ? { trace } : {}) };
  }

  /** @param {URLSearchParams} place */
  go(place) {
    this.trace((place.get("trace") ?? "").split(".").map((it) => Number(it) - 1));
    const line = (numberIn(place, "line") ?? 1) - 1;
    this.code.show(line, line === this.traced[0] ? this.traced[1] : -1, this.code.middle());
    this.follow();
  }

  /** @param {RegExp | undefined} pattern @param {boolean} jumps */
  find(pattern, jumps) {
    const first = this.code.find(pattern);
    if (!jumps || first < 0) return;
    this.trace([]);
    this.code.show(first, -1, this.code.middle());
    this.follow();
  }

  focus() {
    this.code.element.focus({ preventScroll: true });
  }

  /** Goes to the peak of the fullest register file; from there, to that of the next. */
  goToPeak() {
    const { files } = this.flow.data;
    const fullness = (/** @type {number} */ it) => files[it].peak / files[it].limit;
    const [current, fullest] = [this.tables.file, [...files.keys()].sort((a, b) => fullness(b) - fullness(a))];
    const next = files[current]?.line === this.code.line ? fullest[(fullest.indexOf(current) + 1) % files.length] : fullest[0];
    if (files.length) this.jumpFor(next, files[next].line);
  }

  /** @param {string} key */
  press(key) {
    /** @type {Record<string, (() => void) | undefined>} */
    const actions = { m: () => this.goToPeak(), "+": () => this.graph.zoom(1.25), "-": () => this.graph.zoom(0.8), 0: () => this.graph.fit() };
    actions[key]?.();
    return key in actions;
  }
}
