// The view of one function along a list of passes, with a column for each.

import { Code } from "./code.js";
import { badge, button, byId, make, numberIn, say } from "./dom.js";

const TRACK_HELP = "Click an instruction to find it in the other columns, or a title to fold its column. n and p go to the next and the previous mark, and [ and ] to the next column.";

/** The rows of a column, with each note under its own. @param {ColumnData} data @param {string[]} texts */
function linesOf({ rows, notes }, texts) {
  /** @type {Line[][]} */
  const groups = rows.map(([text, lineage, change]) => [{ text: texts[text], lineage, mark: ["removed", undefined, "added"][change + 1] }]);
  for (const { row, mark, text, operand } of notes) {
    if (row === null) continue;
    groups[row].push({ text, mark, isNote: true });
    if (operand) groups[row][0].operand = operand;
  }
  return groups.flat();
}

class Column {
  /** @param {ColumnData} data @param {string[]} texts */
  constructor(data, texts) {
    this.data = data;
    this.code = new Code(data.title, linesOf(data, texts));
    const title = button(data.title, () => this.fold(!this.element.classList.contains("folded")), "title");
    const notes = data.notes.filter((it) => it.row === null).map((it) => make("p", it.mark, it.text));
    this.heading = make("div", "heading", title, ...badge(data.verdict));
    this.element = make("section", "column pass", this.heading, make("div", "notes", ...notes), this.code.element);
    this.fold(false);
  }

  /** @param {boolean} isFolded */
  fold(isFolded) {
    this.element.classList.toggle("folded", isFolded);
    this.heading.firstElementChild?.setAttribute("aria-expanded", `${!isFolded}`);
  }

  /** The line of a finding, or else the first with a mark. */
  start() {
    const { lines } = this.code;
    const notes = ["culprit", "fault", "remark"].map((mark) => lines.findIndex((it) => it.mark === mark) - 1);
    return [...notes, lines.findIndex((it) => it.mark)].find((at) => at >= 0) ?? 0;
  }

  /** The first of `lineages` that it has, as it is after the pass. @param {number[]} lineages */
  lineOf(lineages) {
    /** @type {Map<number | undefined, number>} */
    const places = new Map();
    this.code.lines.forEach((it, at) => (it.mark === "removed" && places.has(it.lineage)) || places.set(it.lineage, at));
    return places.get(lineages.find((it) => places.has(it)) ?? -1);
  }

  /** What its pass did to an instruction. @param {number | undefined} lineage */
  deed(lineage) {
    const own = this.code.lines.filter((it) => it.mark && !it.isNote && it.lineage === lineage);
    if (own.length < 2) return own[0]?.mark;
    return own[0].text.trim() === own[1].text.trim() ? "moved" : "changed";
  }
}

/** @implements {View} */
export class Track {
  active = 0;
  /** Whether the other columns follow the cursor. Until then each shows what matters most in it. */
  isFollowing = false;

  /** @param {TrackData} data @param {string[]} texts @param {(step: Step) => void} onStep */
  constructor({ showsChanges, columns, quiet }, texts, onStep) {
    this.showsChanges = showsChanges;
    this.onStep = onStep;
    this.columns = columns.map((data) => new Column(data, texts));
    this.columns.forEach(({ code }, index) => {
      code.onChoose = (operand) => this.markName(operand?.name);
      code.onMove = (step) => {
        this.activate(index);
        this.follow();
        onStep(step);
      };
      code.onClear = () => {
        this.markName(undefined);
        this.find(undefined, false);
      };
    });
    this.tabs = columns.map(({ title, verdict }, index) => button(title, () => this.visit(index), `tab ${verdict ?? ""}`));
    const rest = quiet.length ? [make("span", "quiet", `Only flags or numbers changed in ${quiet.join(", ")}`)] : [];
    this.strip = make("div", "strip", ...this.tabs, ...rest);
    this.finding = make("div", "finding");
    byId("summary").replaceChildren(this.strip, this.finding);
    byId("main").replaceChildren(...this.columns.map((column) => column.element));
  }

  /** @param {string | undefined} name */
  markName(name) {
    this.columns.forEach(({ code }) => code.mark((it) => (it === name ? "same" : "")));
  }

  /** Shows the finding of a column's pass, unless that has none. @param {number} index */
  explain(index) {
    const { title, verdict, finding } = this.columns[index].data;
    if (!finding) return;
    const headline = make("h2", "", ...badge(verdict), ` ${title}: ${finding.headline}`);
    this.finding.className = `finding ${verdict}`;
    this.finding.replaceChildren(make("div", "", headline, ...finding.input.map((it) => make("p", "input", it))), make("pre", "", finding.explanation));
  }

  /** @param {number} index */
  activate(index) {
    this.active = index;
    this.tabs.forEach((tab, nth) => (tab.ariaPressed = `${nth === index}`));
    this.strip.scrollLeft = this.tabs[index].offsetLeft - this.strip.clientWidth / 2;
  }

  /** Brings a column into view, with the one before it. @param {number} index */
  reveal(index) {
    const [main, { element }] = [byId("main"), this.columns[index]];
    this.columns[index].fold(false);
    this.explain(index);
    this.activate(index);
    main.scrollLeft += element.getBoundingClientRect().right - main.getBoundingClientRect().right;
  }

  /** @param {number} index */
  visit(index) {
    if (!this.columns[index]) return;
    this.reveal(index);
    this.focus();
    this.onStep("jump");
  }

  /** Brings the other columns to the cursor's instruction, and tells which passes touched it. */
  follow() {
    const { code } = this.columns[this.active];
    // Where it does not exist, the nearest line above it stands in.
    const above = code.lines.slice(Math.max(0, code.line - 200), code.line + 1).flatMap((it) => it.lineage ?? []).reverse();
    const height = code.height();
    this.isFollowing = true;
    for (const column of this.columns) {
      const line = column.code === code ? undefined : column.lineOf(above);
      if (line !== undefined) column.code.show(line, -1, height);
      const isThere = column.code === code || column.code.lines[column.code.line]?.lineage === above[0];
      column.element.classList.toggle("following", isThere);
    }
    const deeds = this.columns.flatMap((column, index) => {
      const deed = column.deed(above[0]);
      this.tabs[index].classList.toggle("touched", Boolean(deed));
      return deed ? [" ", button(`${deed} by ${column.data.title}`, () => this.visit(index), "deed")] : [];
    });
    if (this.showsChanges) say(...(deeds.length ? ["This line is", ...deeds] : ["No pass changes this line."]));
  }

  place() {
    const line = `${this.columns[this.active].code.line + 1}`;
    return { column: `${this.active + 1}`, ...(this.isFollowing ? { line } : {}) };
  }

  /** @param {URLSearchParams} place */
  go(place) {
    const { columns } = this;
    const firsts = ["differs", "undecided"].map((verdict) => columns.findIndex((it) => it.data.verdict === verdict));
    const worst = firsts.find((it) => it >= 0) ?? Math.min(1, columns.length - 1);
    const [asked, line] = [(numberIn(place, "column") ?? 0) - 1, numberIn(place, "line")];
    this.explain(worst);
    this.reveal(columns[asked] ? asked : worst);
    this.isFollowing = false;
    for (const [index, column] of columns.entries()) {
      column.code.show(column.start(), -1, column.code.middle());
      column.element.classList.remove("following");
      this.tabs[index].classList.remove("touched");
    }
    say(TRACK_HELP);
    if (line !== undefined) this.showLine(line - 1);
  }

  /** @param {number} line */
  showLine(line) {
    const { code } = this.columns[this.active];
    code.show(line, -1, code.middle());
    this.follow();
  }

  /** @param {RegExp | undefined} pattern @param {boolean} jumps */
  find(pattern, jumps) {
    const firsts = this.columns.map(({ code }) => code.find(pattern));
    const index = firsts.findIndex((it) => it >= 0);
    if (!jumps || index < 0) return;
    this.reveal(index);
    this.showLine(firsts[index]);
  }

  focus() {
    this.columns[this.active].code.element.focus({ preventScroll: true });
  }

  /** @param {string} key */
  press(key) {
    const step = { "[": -1, "]": 1 }[key];
    if (step) this.visit(this.active + step);
    return Boolean(step);
  }
}
