// The page's script. What comes from the input is only ever set as text.

/**
 * @typedef {{ text: string, mark?: string, reads?: number[], inputs?: [number, number][],
 *   writes?: number[], keeps?: number[], pressure?: number[] }} Line
 * @typedef {{ name: string, start: number, successors: number[], depth: number }} Block
 * @typedef {{ layered: boolean, size: [number, number], centres: [number, number][],
 *   edges: { path: string, reversed: boolean }[] }} Drawing
 * @typedef {[name: string, limit: number, peak: number]} PressureSet
 * @typedef {{ name: string, summary: string, lines: Line[], blocks: Block[], drawing: Drawing,
 *   registers: Record<string, number[]>, sets: PressureSet[] }} Explorer
 * @typedef {{ title: string, lines: Line[], notes: string[] }} Column
 * @typedef {{ name: string, summary: string, columns: Column[] }} Track
 * @typedef {{ def: Set<number>, use: Set<number>, live: Set<number> }} Trace
 */

const ROW = 18;
/** Lines are highlighted this many at a time, when they come into view. */
const CHUNK = 200;
const HELP = "Click a register or a block. In the code, arrows move, Enter selects, n and p go to the next and the previous marked line, and Escape clears.";
const TOKEN = new RegExp(
  [
    /(?<block>%bb\.\d+|^bb\.\d+)/,
    /(?<literal>"[^"]*"|%(?:ir|ir-block|stack|fixed-stack|const|jump-table|subreg)\.[\w.-]+|[@&][\w.$-]+|\b\d\w*)/,
    /(?<flag>\$noreg|\b(?:implicit-def|implicit|killed|dead|undef|renamable|early-clobber|internal)\b|::.*)/,
    /(?<reg>[$%]\w+)/,
    /(?<opcode>\b[A-Z]\w*)/,
    /\w+/,
  ].map((part) => part.source).join("|"),
  "g",
);

/** @param {string} id */
const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
/** @param {string} text */
const say = (text) => void (byId("status").textContent = text);
/** @param {number} index */
const colour = (index) => `hsl(${205 + index * 137} 60% 55%)`;

/** @param {string} tag */
function make(tag, className = "", text = "") {
  return Object.assign(document.createElement(tag), { className, textContent: text });
}

/** @param {string} tag @param {Record<string, string | number>} attributes */
function shape(tag, attributes, text = "") {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, `${value}`);
  element.textContent = text;
  return element;
}

/** @param {string} text */
function highlight(text) {
  const parts = [];
  let done = 0;
  for (const match of text.matchAll(TOKEN)) {
    const kind = Object.entries(match.groups ?? {}).find(([, found]) => found)?.[0];
    if (!kind) continue;
    parts.push(text.slice(done, match.index), make("span", kind, match[0]));
    done = match.index + match[0].length;
  }
  return [...parts, text.slice(done)];
}

/** A list of lines with a cursor. */
class Code {
  element = make("div", "code");
  /** @type {Map<number, HTMLElement>} */
  rows = new Map();
  line = 0;
  word = -1;
  /** @type {Trace | undefined} */
  trace;
  /** The class of each register's name. @type {(name: string) => string} */
  relation = () => "";
  /** @type {(name: string, line: number, isWritten: boolean) => void} */
  onRegister = () => {};
  /** @type {(line: number) => void} */
  onMove = () => {};

  /** @param {string} label @param {Line[]} lines @param {PressureSet[]} sets */
  constructor(label, lines, sets = []) {
    this.lines = lines;
    this.sets = sets;
    Object.assign(this.element, { tabIndex: 0, role: "group", ariaLabel: label });
    const watcher = new IntersectionObserver((entries) => {
      for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
        this.fill([...this.element.children].indexOf(target));
      }
    });
    for (let start = 0; start < lines.length; start += CHUNK) {
      const texts = lines.slice(start, start + CHUNK).map((line) => line.text);
      const chunk = this.element.appendChild(make("div", "plain", texts.join("\n")));
      chunk.style.height = `${texts.length * ROW}px`;
      watcher.observe(chunk);
    }
    this.element.addEventListener("click", (event) => this.click(/** @type {HTMLElement} */ (event.target)));
    this.element.addEventListener("keydown", (event) => this.press(event));
  }

  /** @param {number} index */
  fill(index) {
    const chunk = this.element.children[index];
    if (!chunk?.classList.contains("plain")) return;
    const lines = this.lines.slice(index * CHUNK, (index + 1) * CHUNK);
    chunk.className = "";
    chunk.replaceChildren(...lines.map((line, offset) => this.row(line, index * CHUNK + offset)));
  }

  /** @param {Line} line @param {number} at */
  row(line, at) {
    const row = make("div", `line ${line.mark ?? ""}`);
    row.dataset.line = `${at}`;
    this.sets.forEach(([name, limit, peak], index) => {
      const [bar, weight] = [row.appendChild(make("span", "bar")), line.pressure?.[index]];
      if (weight !== undefined) bar.title = `${name}: ${weight} of ${limit}`;
      bar.style.cssText = `--set: ${colour(index)}; --fill: ${(100 * (weight ?? 0)) / peak}%`;
    });
    const isNote = line.mark === "remark" || line.mark === "fault";
    for (const part of isNote ? [line.text] : highlight(line.text)) row.append(part);
    this.rows.set(at, row);
    this.paint(row, at);
    return row;
  }

  /** @param {HTMLElement} row @param {number} at */
  paint(row, at) {
    for (const kind of /** @type {const} */ (["def", "use", "live"])) {
      row.classList.toggle(kind, this.trace?.[kind].has(at) ?? false);
    }
    for (const reg of row.querySelectorAll(".reg")) {
      for (const kind of ["same", "alias"]) reg.classList.toggle(kind, this.relation(reg.textContent) === kind);
    }
  }

  /** @param {(name: string) => string} relation @param {Trace} [trace] */
  mark(relation, trace) {
    Object.assign(this, { relation, trace });
    this.rows.forEach((row, at) => this.paint(row, at));
  }

  registers() {
    return [...(this.rows.get(this.line)?.querySelectorAll(".reg") ?? [])];
  }

  /** @param {number} line @param {ScrollLogicalPosition} where */
  move(line, word = -1, where = "nearest") {
    this.rows.get(this.line)?.classList.remove("current");
    this.registers()[this.word]?.classList.remove("cursor");
    this.line = Math.max(0, Math.min(line, this.lines.length - 1));
    this.fill(Math.floor(this.line / CHUNK));
    this.word = Math.min(word, this.registers().length - 1);
    const [row, register] = [this.rows.get(this.line), this.registers()[this.word]];
    row?.classList.add("current");
    register?.classList.add("cursor");
    (register ?? row)?.scrollIntoView({ block: where, inline: "nearest" });
    this.onMove(this.line);
  }

  /** @param {string} name */
  goToBlock(name) {
    const label = new RegExp(`^${name.replace("%", "")}\\b`);
    const line = this.lines.findIndex((it) => it.mark !== "removed" && label.test(it.text));
    if (line >= 0) this.move(line, -1, "center");
  }

  /** @param {HTMLElement} target */
  click(target) {
    const row = /** @type {HTMLElement | null} */ (target.closest(".line"));
    if (!row) return;
    if (target.matches(".block")) return this.goToBlock(target.textContent);
    this.move(Number(row.dataset.line), [...row.querySelectorAll(".reg")].indexOf(target));
    this.select();
  }

  select() {
    const register = this.registers()[this.word];
    if (!register?.parentNode) return;
    const before = new Range();
    before.setStart(register.parentNode, 0);
    before.setEndBefore(register);
    const [text, lead] = [this.lines[this.line].text, before.toString()];
    const isWritten = lead.length < text.indexOf(" = ") || /\bdef [a-z -]*$/.test(lead);
    this.onRegister(register.textContent, this.line, isWritten);
  }

  /** Moves to the next line that is marked. @param {number} step */
  seek(step) {
    for (let at = this.line + step; this.lines[at]; at += step) {
      const isMarked = this.lines[at].mark || this.trace?.def.has(at) || this.trace?.use.has(at);
      if (isMarked) return this.move(at, -1, "center");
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
      Enter: () => this.select(),
      Escape: () => this.onRegister("", this.line, false),
      n: () => this.seek(1),
      p: () => this.seek(-1),
    };
    const action = actions[event.key];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action();
  }
}

/** The control flow between the lines of a function. */
class Flow {
  /** @param {Explorer} data */
  constructor({ lines, blocks }) {
    this.lines = lines;
    this.blockOf = new Uint32Array(lines.length);
    this.ends = blocks.map((_, index) => (blocks[index + 1]?.start ?? lines.length) - 1);
    /** @type {number[][]} */
    this.next = lines.map((_, at) => [at + 1]);
    /** @type {number[][]} */
    this.previous = lines.map(() => []);
    blocks.forEach((block, index) => {
      this.blockOf.fill(index, block.start, this.ends[index] + 1);
      this.next[this.ends[index]] = block.successors.map((to) => blocks[to].start);
    });
    this.next.forEach((targets, from) => targets.forEach((to) => this.previous[to].push(from)));
  }

  /** The lines after which the line `at` needs `slot`. @param {number} at @param {number} slot */
  needs(at, slot) {
    const { reads, inputs = [] } = this.lines[at];
    const ends = inputs.filter(([read]) => read === slot).map(([, block]) => this.ends[block]);
    return reads?.includes(slot) ? [...ends, ...this.previous[at]] : ends;
  }

  /** @param {number} at @param {number} slot */
  overwrites(at, slot) {
    return this.lines[at].writes?.includes(slot) && !this.lines[at].keeps?.includes(slot);
  }

  /** The lines after which `slot` has the value that it has after `starts`, going up.
   * @param {number[]} starts @param {number} slot */
  upward(starts, slot) {
    const seen = new Set(starts);
    for (const at of seen) if (!this.overwrites(at, slot)) this.previous[at].forEach((it) => seen.add(it));
    return seen;
  }

  /** The same, going down. @param {number[]} starts @param {number} slot */
  downward(starts, slot) {
    const seen = new Set(starts);
    for (const at of seen) for (const it of this.next[at]) if (!this.overwrites(it, slot)) seen.add(it);
    return seen;
  }

  /** The definitions that reach an operand, their uses, and the lines between.
   * @param {number[]} slots @param {number} line @param {boolean} isWritten @returns {Trace} */
  trace(slots, line, isWritten) {
    /** @type {Trace} */
    const found = { def: new Set(), use: new Set(), live: new Set() };
    for (const slot of slots) {
      const needs = this.needs(line, slot);
      const above = this.upward(needs.length ? needs : this.previous[line], slot);
      const isSource = (/** @type {number} */ at) => at === 0 || this.lines[at].writes?.includes(slot);
      const defs = isWritten ? [line] : [...above].filter(isSource);
      const reached = this.downward(defs, slot);
      const ends = this.lines.flatMap((_, at) => {
        const served = this.needs(at, slot).filter((it) => reached.has(it));
        if (served.length) found.use.add(at);
        return served;
      });
      defs.forEach((at) => found.def.add(at));
      for (const at of this.upward(ends, slot)) if (reached.has(at)) found.live.add(at);
    }
    return found;
  }
}

/** @param {Explorer} data @param {(block: Block) => void} onClick */
function drawGraph({ blocks, drawing }, onClick) {
  const [width, height] = drawing.size;
  const [pane, svg] = [make("section", "graph"), shape("svg", { role: "img", "aria-label": "Control-flow graph" })];
  const head = { id: "head", viewBox: "0 0 8 8", refX: 8, refY: 4, markerWidth: 8, markerHeight: 8 };
  svg.appendChild(shape("marker", { ...head, orient: "auto-start-reverse" })).append(shape("path", { d: "M0 0L8 4L0 8z" }));
  for (const { path, reversed } of drawing.edges) {
    svg.append(shape("path", { class: "edge", d: path, [reversed ? "marker-start" : "marker-end"]: "url(#head)" }));
  }
  const nodes = blocks.map((block, index) => {
    const [x, y] = drawing.centres[index];
    const node = svg.appendChild(shape("g", { class: block.depth ? "node loop" : "node" }));
    node.append(shape("rect", { x: x - width / 2, y: y - height / 2, width, height, rx: 5 }));
    node.append(shape("text", { x, y: block.depth ? y - 2 : y + 4 }, block.name));
    if (block.depth) node.append(shape("text", { x, y: y + 12 }, `loop depth ${block.depth}`));
    node.addEventListener("click", () => onClick(block));
    return node;
  });
  if (!drawing.layered && blocks.length) pane.append(make("p", "", "Too large to lay out: the blocks are in file order."));
  byId("main").appendChild(pane).append(svg);
  const box = /** @type {SVGSVGElement} */ (svg).getBBox();
  const [across, down] = [box.width + 24, box.height + 24];
  const scale = Math.min(1, Math.max(0.55, (pane.clientWidth - 16) / across));
  svg.setAttribute("viewBox", `${box.x - 12} ${box.y - 12} ${across} ${down}`);
  svg.setAttribute("width", `${across * scale}`);
  return nodes;
}

/** @param {Explorer} data */
function showExplorer(data) {
  const [code, flow] = [new Code("Code", data.lines, data.sets), new Flow(data)];
  const nodes = drawGraph(data, (block) => {
    code.move(block.start, -1, "center");
    code.element.focus();
  });
  code.onMove = (line) => {
    document.querySelector(".node.current")?.classList.remove("current");
    nodes[flow.blockOf[line]]?.classList.add("current");
    nodes[flow.blockOf[line]]?.scrollIntoView({ block: "nearest", inline: "nearest" });
  };
  code.onRegister = (name, line, isWritten) => {
    const slots = data.registers[name] ?? [];
    const overlaps = (/** @type {string} */ it) => it !== name && data.registers[it].some((slot) => slots.includes(slot));
    const [aliases, trace] = [Object.keys(data.registers).filter(overlaps), flow.trace(slots, line, isWritten)];
    code.mark((it) => (it === name ? "same" : aliases.includes(it) ? "alias" : ""), trace);
    const liveBlocks = new Set([...trace.live].map((at) => flow.blockOf[at]));
    nodes.forEach((node, index) => node.classList.toggle("live", liveBlocks.has(index)));
    const counts = `definitions (d): ${trace.def.size}; uses (u): ${trace.use.size}; aliases: ${aliases.join(" ") || "none"}`;
    say(!name ? HELP : slots.length ? `${name}: ${counts}` : `${name} is reserved or unknown, and is not followed.`);
  };
  const [column, legend] = [make("section", "column"), make("div", "sets")];
  data.sets.forEach(([name, limit, peak], index) => {
    legend.appendChild(make("span", "", `${name} pressure: peak ${peak} of ${limit}`)).style.setProperty("--set", colour(index));
  });
  byId("main").appendChild(column).append(legend, code.element);
  code.move(0);
}

/** @param {Track} data */
function showTrack({ columns }) {
  const codes = columns.map(({ title, lines, notes }) => {
    const [column, button, code] = [make("section", "column"), make("button", "", title), new Code(title, lines)];
    button.ariaExpanded = "true";
    button.addEventListener("click", () => (button.ariaExpanded = `${!column.classList.toggle("folded")}`));
    code.onRegister = (name) => codes.forEach((other) => other.mark((it) => (it === name ? "same" : "")));
    byId("main").appendChild(column).append(button, ...notes.map((note) => make("p", "", note)), code.element);
    return code;
  });
  for (const code of codes) {
    const first = [(/** @type {Line} */ it) => it.mark === "fault", (/** @type {Line} */ it) => it.mark];
    const line = first.map((wanted) => code.lines.findIndex(wanted)).find((at) => at >= 0) ?? 0;
    code.line = line;
    code.element.scrollTop = (line - 8) * ROW;
  }
}

function start() {
  const blocks = document.querySelectorAll("script[type='application/json']");
  /** @type {(Explorer | Track)[]} */
  const functions = [...blocks].map((block) => JSON.parse(block.textContent));
  const search = /** @type {HTMLInputElement} */ (byId("search"));
  const list = /** @type {HTMLSelectElement} */ (byId("functions"));
  const open = () => {
    const data = list.value ? functions[Number(list.value)] : undefined;
    byId("name").textContent = data?.name ?? "No function";
    byId("summary").textContent = data?.summary ?? "";
    byId("main").replaceChildren();
    say(HELP);
    if (data && "columns" in data) showTrack(data);
    else if (data) showExplorer(data);
  };
  const filter = () => {
    list.replaceChildren();
    functions.forEach(({ name }, index) => {
      if (name.toLowerCase().includes(search.value.toLowerCase())) list.add(new Option(name, `${index}`));
    });
    list.selectedIndex = 0;
    open();
  };
  search.addEventListener("input", filter);
  list.addEventListener("change", open);
  filter();
}

function switchTheme() {
  const { style } = document.documentElement;
  const isDark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = isDark ? "light" : "dark";
}

byId("theme").addEventListener("click", switchTheme);
document.addEventListener("keydown", (event) => {
  const inList = event.target === byId("search") || event.target === byId("functions");
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (inList && event.key === "Enter") {
    /** @type {HTMLElement | null} */ (document.querySelector(".code"))?.focus();
  } else if (event.key === "t" && !inList) {
    switchTheme();
  } else if (event.key === "/" && event.target !== byId("search")) {
    event.preventDefault();
    byId("search").focus();
  }
});
start();
