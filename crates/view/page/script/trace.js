// Follows a register from an operand to its definitions, and from those to their uses.

import { decode, isWrite } from "./flow.js";

/** The paths on which one part keeps its value. A set of lines stands for the places behind them. */
class Paths {
  /** @param {import("./flow.js").Flow} flow @param {Access[]} accesses */
  constructor(flow, accesses) {
    this.flow = flow;
    this.accesses = accesses;
    this.overwritten = new Set(accesses.filter((it) => isWrite(it) && it.kind !== "update").map((it) => it.at));
  }

  /** @param {number[]} starts */
  upward(starts) {
    const seen = new Set(starts);
    for (const at of seen) if (!this.overwritten.has(at)) this.flow.previous(at).forEach((it) => seen.add(it));
    return seen;
  }

  /** @param {number[]} starts */
  downward(starts) {
    const seen = new Set(starts);
    for (const at of seen) for (const it of this.flow.next(at)) if (!this.overwritten.has(it)) seen.add(it);
    return seen;
  }

  /** The places where a read takes its value. @param {Access} access */
  needs({ kind, at }) {
    return kind === "read" ? this.flow.previous(at) : kind === "input" || kind === "internal" ? [at] : [];
  }

  /** The writes that give the operand of `line` its value. One at line 0 stands for the caller.
   * @param {number} line @param {boolean} isWritten @returns {Access[]} */
  definitions(line, isWritten) {
    const [at, writes] = [this.flow.statement(line), this.accesses.filter(isWrite)];
    if (isWritten) return writes.filter((it) => it.at === at);
    const own = this.accesses.filter((it) => it.shown === line && !isWrite(it));
    const above = this.upward(own.length ? own.flatMap((it) => this.needs(it)) : this.flow.previous(at));
    /** @type {Access[]} */
    const outside = above.has(0) ? [{ kind: "write", at: 0, shown: 0 }] : [];
    return [...outside, ...writes.filter((it) => above.has(it.at))];
  }

  /** Adds `definitions`, their uses and the lines between. @param {Access[]} definitions @param {Trace} found */
  follow(definitions, found) {
    const reached = this.downward(definitions.map((it) => it.at));
    const ends = this.accesses.flatMap((access) => {
      const served = this.needs(access).filter((it) => reached.has(it));
      if (served.length) found.use.add(access.shown);
      return served;
    });
    definitions.forEach((it) => found.def.add(it.shown));
    for (const at of this.upward(ends)) if (reached.has(at)) found.live.add(at);
  }
}

/** For a stack object, these are all its stores and loads.
 * @param {import("./flow.js").Flow} flow @param {Operand} operand @param {number} line @returns {Trace} */
export function traceOperand(flow, { name, isWritten }, line) {
  /** @type {Trace} */
  const found = { def: new Set(), use: new Set(), live: new Set() };
  for (const part of flow.partsOf(name)) {
    const paths = new Paths(flow, flow.accesses(part));
    paths.follow(paths.definitions(line, isWritten), found);
  }
  if (Object.hasOwn(flow.data.stack, name)) {
    const accesses = decode(flow.data.stack[name]);
    new Paths(flow, accesses).follow(accesses.filter(isWrite), found);
    accesses.filter((it) => !isWrite(it)).forEach((it) => found.use.add(it.shown));
  }
  return found;
}
