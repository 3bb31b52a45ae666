// A list of lines with a cursor.

import { make } from "./dom.js";
import { highlight, operands } from "./syntax.js";

const ROW = 18;
/** Lines are highlighted this many at a time, when they come into view. */
const CHUNK = 200;

export class Code {
  element = make("div", "code");
  sheet = this.element.appendChild(make("div"));
  /** @type {Map<number, HTMLElement>} */
  rows = new Map();
  line = 0;
  word = -1;
  /** @type {Trace | undefined} */
  trace;
  /** @type {RegExp | undefined} */
  pattern;
  /** The class of each register's name. @type {(name: string) => string} */
  relation = () => "";
  /** What stands before a line. @type {(line: number) => Node[]} */
  gutter = () => [];
  /** A line was chosen, with or without a register. @type {(operand: Operand | undefined) => void} */
  onChoose = () => {};
  onClear = () => {};
  /** The user has moved the cursor. @type {(step: Step) => void} */
  onMove = () => {};

  /** @param {string} label @param {Line[]} lines */
  constructor(label, lines) {
    this.lines = lines;
    Object.assign(this.element, { tabIndex: 0, role: "group", ariaLabel: label });
    const watcher = new IntersectionObserver((entries) => {
      for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
        this.fill([...this.sheet.children].indexOf(target));
      }
    });
    for (let start = 0; start < lines.length; start += CHUNK) {
      const texts = lines.slice(start, start + CHUNK).map((line) => line.text);
      const chunk = this.sheet.appendChild(make("div", "plain", texts.join("\n")));
      chunk.style.height = `${texts.length * ROW}px`;
      watcher.observe(chunk);
    }
    this.element.addEventListener("click", (event) => this.click(/** @type {HTMLElement} */ (event.target)));
    this.element.addEventListener("keydown", (event) => this.press(event));
  }

  /** @param {number} index */
  fill(index) {
    const chunk = this.sheet.children[index];
    if (!chunk?.classList.contains("plain")) return;
    const lines = this.lines.slice(index * CHUNK, (index + 1) * CHUNK);
    chunk.className = "";
    chunk.removeAttribute("style");
    chunk.replaceChildren(...lines.map((line, offset) => this.row(line, index * CHUNK + offset)));
  }

  /** @param {Line} line @param {number} at */
  row({ text, mark, isNote, operand }, at) {
    const row = make("div", `${isNote ? "note" : "line"} ${mark ?? ""}`);
    row.dataset.line = `${at}`;
    if (isNote) {
      row.append(text);
    } else {
      const [start, end] = operand ?? [text.length, text.length];
      const marked = operand ? [make("mark", "", ...highlight(text.slice(start, end)))] : [];
      const gutter = make("span", "gutter", ...this.gutter(at));
      row.append(gutter, ...highlight(text.slice(0, start)), ...marked, ...highlight(text.slice(end)));
    }
    this.rows.set(at, row);
    this.paint(row, at);
    return row;
  }

  /** @param {HTMLElement} row @param {number} at */
  paint(row, at) {
    for (const kind of /** @type {const} */ (["def", "use", "live"])) {
      row.classList.toggle(kind, this.trace?.[kind].has(at) ?? false);
    }
    row.classList.toggle("found", this.matches(at));
    for (const reg of row.querySelectorAll(".reg")) {
      for (const kind of ["same", "alias"]) reg.classList.toggle(kind, this.relation(reg.textContent) === kind);
    }
  }

  /** @param {number} at */
  matches(at) {
    return !this.lines[at].isNote && (this.pattern?.test(this.lines[at].text) ?? false);
  }

  /** @param {(name: string) => string} relation @param {Trace} [trace] */
  mark(relation, trace) {
    Object.assign(this, { relation, trace });
    this.rows.forEach((row, at) => this.paint(row, at));
  }

  /** Marks the lines that match, and returns the first or -1. @param {RegExp | undefined} pattern */
  find(pattern) {
    this.pattern = pattern;
    this.mark(this.relation, this.trace);
    return this.lines.findIndex((_, at) => this.matches(at));
  }

  registers() {
    return [...(this.rows.get(this.line)?.querySelectorAll(".reg") ?? [])];
  }

  /** How far below the top of the pane the cursor is. */
  height() {
    const top = this.element.getBoundingClientRect().top;
    return (this.rows.get(this.line)?.getBoundingClientRect().top ?? top) - top;
  }

  /** A height that leaves room above and below. */
  middle() {
    return this.element.clientHeight * 0.4;
  }

  /** Puts the cursor on a line and scrolls to it, to this `height` if one is given.
   * @param {number} line @param {number} [height] */
  show(line, word = -1, height) {
    this.rows.get(this.line)?.classList.remove("current");
    this.registers()[this.word]?.classList.remove("cursor");
    this.line = Math.max(0, Math.min(line, this.lines.length - 1));
    // Notes wrap, so what lies above must have its true height first.
    for (const near of [-CHUNK / 4, 0]) this.fill(Math.floor((this.line + near) / CHUNK));
    this.word = Math.min(word, this.registers().length - 1);
    const [row, register, pane] = [this.rows.get(this.line), this.registers()[this.word], this.element];
    row?.classList.add("current");
    register?.classList.add("cursor");
    const lowest = pane.clientHeight - (row?.offsetHeight ?? 0);
    pane.scrollTop += this.height() - (height ?? Math.max(0, Math.min(this.height(), lowest)));
    if (!register) pane.scrollLeft = 0;
    const spot = register ?? row?.querySelector("mark");
    if (!spot) return;
    const [box, left] = [spot.getBoundingClientRect(), pane.getBoundingClientRect().left];
    const covered = row?.firstElementChild?.getBoundingClientRect().width ?? 0;
    pane.scrollLeft += Math.min(box.left - left - covered, Math.max(0, box.right + 8 - left - pane.clientWidth));
  }

  /** Goes to a line that may be far away. @param {number} line */
  jump(line) {
    this.show(line, -1, this.middle());
    this.onMove("jump");
  }

  /** @param {number} line */
  move(line, word = -1) {
    this.show(line, word);
    this.onMove("move");
  }

  /** @param {HTMLElement} target */
  click(target) {
    const row = /** @type {HTMLElement | null} */ (target.closest("[data-line]"));
    if (!row) return;
    if (target.matches(".block")) {
      const label = new RegExp(`^${target.textContent.replace("%", "")}\\b`);
      const line = this.lines.findIndex((it) => it.mark !== "removed" && label.test(it.text));
      if (line >= 0) return this.jump(line);
    }
    const left = this.element.scrollLeft;
    this.show(Number(row.dataset.line), [...row.querySelectorAll(".reg")].indexOf(target));
    this.element.scrollLeft = left;
    this.choose();
  }

  choose() {
    this.onChoose(operands(this.lines[this.line]?.text ?? "")[this.word]);
    this.onMove("jump");
  }

  /** Goes to the next line of the trace, or else of the search, or else that has a mark. @param {number} step */
  seek(step) {
    const { trace, pattern, lines } = this;
    for (let at = this.line + step; lines[at]; at += step) {
      const isWanted = trace ? trace.def.has(at) || trace.use.has(at) : pattern ? this.matches(at) : lines[at].mark;
      if (isWanted) return this.jump(at);
    }
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    const page = Math.floor(this.element.clientHeight / ROW);
    /** @type {Record<string, (() => void) | undefined>} */
    const actions = {
      ArrowDown: () => this.move(this.line + 1),
      ArrowUp: () => this.move(this.line - 1),
      PageDown: () => this.move(this.line + page),
      PageUp: () => this.move(this.line - page),
      Home: () => this.move(0),
      End: () => this.move(Infinity),
      ArrowRight: () => this.move(this.line, this.word + 1),
      ArrowLeft: () => this.move(this.line, Math.max(-1, this.word - 1)),
      Enter: () => this.choose(),
      Escape: () => this.onClear(),
      n: () => this.seek(1),
      p: () => this.seek(-1),
    };
    const action = actions[event.key];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action();
  }
}
