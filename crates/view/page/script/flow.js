// The blocks and statements among a function's lines, and the accesses of its registers.

/** @type {Access["kind"][]} */
const KINDS = ["read", "internal", "write", "clobber", "input", "update"];

/** @param {number[]} events @returns {Access[]} */
export function decode(events) {
  return Array.from({ length: events.length / 2 }, (_, nth) => {
    const at = Math.floor(events[2 * nth] / 8);
    return { kind: KINDS[events[2 * nth] % 8], at, shown: at + events[2 * nth + 1] };
  });
}

/** @param {Access} access */
export const isWrite = ({ kind }) => kind === "write" || kind === "clobber" || kind === "update";

export class Flow {
  /** @type {Access[][]} */
  decoded = [];

  /** @param {ExplorerData} data @param {string[]} texts */
  constructor(data, texts) {
    this.data = data;
    this.texts = texts;
    this.joined = new Set(data.joined);
    this.blockOf = new Uint32Array(texts.length);
    this.ends = data.blocks.map((_, index) => (data.blocks[index + 1]?.start ?? texts.length) - 1);
    /** @type {number[][]} */
    this.predecessors = data.blocks.map(() => []);
    data.blocks.forEach((block, index) => {
      this.blockOf.fill(index, block.start, this.ends[index] + 1);
      block.successors.forEach((to) => this.predecessors[to].push(index));
    });
    /** The parts of each register. */
    this.parts = new Map(Object.entries(data.registers));
    data.parts.forEach(([owner], part) => {
      if (owner) this.parts.set(owner, [...(this.parts.get(owner) ?? []), part]);
    });
  }

  /** The parts that a name covers. @param {string} name */
  partsOf(name) {
    return this.parts.get(name) ?? this.parts.get(name.replace(/\.\w+$/, "")) ?? [];
  }

  /** @param {number} part */
  accesses(part) {
    return (this.decoded[part] ??= decode(this.data.parts[part][6]));
  }

  /** The last line of the statement that has `line`. @param {number} line */
  statement(line) {
    while (this.joined.has(line + 1)) line++;
    return line;
  }

  /** @param {number} line */
  next(line) {
    const { blocks } = this.data;
    const block = this.blockOf[line];
    return line < this.ends[block] ? [line + 1] : blocks[block].successors.map((to) => blocks[to].start);
  }

  /** @param {number} line */
  previous(line) {
    const block = this.blockOf[line];
    return line > this.data.blocks[block].start ? [line - 1] : this.predecessors[block].map((from) => this.ends[from]);
  }
}
