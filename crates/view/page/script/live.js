// The values that are live after a line. It is the search of `pressure/values.rs`, on lines.

import { isWrite } from "./flow.js";
import { operands } from "./syntax.js";

/** The first of a sorted list for which `holds`. @param {Access[]} list @param {(it: Access) => boolean} holds */
function firstWhere(list, holds) {
  let [low, high] = [0, list.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (holds(list[middle])) high = middle;
    else low = middle + 1;
  }
  return low;
}

class Search {
  searches = 0;

  /** @param {import("./flow.js").Flow} flow @param {number} line */
  constructor(flow, line) {
    this.flow = flow;
    this.at = flow.statement(line);
    this.stamps = new Uint32Array(flow.ends.length);
  }

  /** The nearest read of the value that `part` holds, or its nearest write.
   * @param {number} part @param {boolean} isForward */
  nearest(part, isForward) {
    const { flow, at } = this;
    const [all, [first, last]] = [flow.accesses(part), flow.data.parts[part][5] ?? [1, 0]];
    const queue = [[flow.blockOf[at], 0]];
    this.searches++;
    for (let done = 0; done < queue.length; done++) {
      const [block, distance] = queue[done];
      const [top, end] = [flow.data.blocks[block].start, flow.ends[block]];
      const start = done ? top : at;
      const split = firstWhere(all, (it) => (done ? it.at > (isForward ? top - 1 : end) : it.at + Number(it.kind === "input") > at));
      let index = isForward ? split : split - 1;
      while (all[index] && (isForward ? all[index].kind === "internal" : !isWrite(all[index]))) index += isForward ? 1 : -1;
      const access = all[index];
      if (access && access.at >= top && access.at <= end) {
        if (isWrite(access) !== isForward) return { part, access, distance: distance + access.at - start };
      } else if (block >= first && block <= last) {
        for (const next of isForward ? flow.data.blocks[block].successors : flow.predecessors[block]) {
          if (next < first || next > last || this.stamps[next] === this.searches) continue;
          this.stamps[next] = this.searches;
          queue.push([next, distance + end + 1 - start]);
        }
      }
    }
    return undefined;
  }
}

/** The loops around one block. */
class Nest {
  /** The outermost first. @type {number[]} */
  headers = [];

  /** @param {Block[]} blocks @param {number} block */
  constructor(blocks, block) {
    this.blocks = blocks;
    for (let it = blocks[block].heads ? block : blocks[block].outer; it !== null; it = blocks[it].outer) this.headers.push(it);
    this.headers.reverse();
  }

  /** How many of them hold `block`. @param {number} block */
  shared(block) {
    /** @type {number | null} */
    let it = block;
    while (it !== null && this.headers[this.blocks[it].depth - 1] !== it) it = this.blocks[it].outer;
    return it === null ? 0 : this.blocks[it].depth;
  }
}

/** Those that only pass through a loop come first, and then those whose next use is furthest.
 * @param {import("./flow.js").Flow} flow @param {number} line @returns {LiveValue[]} */
export function liveValues(flow, line) {
  const [search, nest] = [new Search(flow, line), new Nest(flow.data.blocks, flow.blockOf[line])];
  /** @type {Map<number, number[]>} */
  const cells = new Map();
  flow.data.parts.forEach(([, , cell, file], part) => file === null || cells.set(cell, [...(cells.get(cell) ?? []), part]));
  /** @type {Map<string, LiveValue>} */
  const values = new Map();
  for (const parts of cells.values()) {
    const [read] = parts.flatMap((part) => search.nearest(part, true) ?? []).sort((a, b) => a.distance - b.distance);
    if (!read) continue;
    const [owner, className, , file, size] = flow.data.parts[read.part];
    const reads = (/** @type {Operand} */ it) => !it.isWritten && !it.isUndef && flow.partsOf(it.name).includes(read.part);
    const name = owner || (operands(flow.texts[read.access.shown]).find(reads)?.name ?? "");
    const known = values.get(name);
    const accesses = parts.flatMap((part) => flow.accesses(part));
    const depth = accesses.reduce((most, it) => Math.max(most, nest.shared(flow.blockOf[it.at])), known?.depth ?? 0);
    const own = { definition: search.nearest(read.part, false)?.access.shown, nextUse: read.access.shown, distance: read.distance };
    const nearer = known && known.distance <= read.distance ? known : own;
    values.set(name, { ...nearer, name, className, file: file ?? 0, size: size + (known?.size ?? 0), depth, passesThrough: nest.headers[depth] });
  }
  return [...values.values()].sort((a, b) => a.depth - b.depth || b.distance - a.distance);
}
