// What the page's blocks of JSON hold, and what its modules hand to each other.

type Verdict = "equivalent" | "undecided" | "differs";
interface Entry { name: string; demangled: string | null; label: string; verdict: Verdict | null }
interface Index { report: string | null; functions: Entry[] }

/** Blocks are named by their places in the layout, and lines are counted from 0. */
interface Block { name: string; start: number; successors: number[]; depth: number; outer: number | null; heads: boolean }
interface Drawing { layered: boolean; size: [number, number]; centres: [number, number][]; edges: { path: string; reversed: boolean }[] }
interface RegisterFile { name: string; limit: number; peak: number; line: number; counts: number[] }
type Part = [owner: string, className: string, cell: number, file: number | null, size: number, hull: [number, number] | null, events: number[]];
interface Traffic { spills: number; reloads: number; copies: number }
interface Region extends Traffic { block: string; loop_depth: number; frequency: number; weighted: Traffic }
interface ExplorerData {
  summary: string;
  occupancy: string | null;
  blocks: Block[];
  drawing: Drawing;
  joined: number[];
  files: RegisterFile[];
  parts: Part[];
  registers: Record<string, number[]>;
  stack: Record<string, number[]>;
  spills: number[];
  reloads: number[];
  spillCode: { blocks: Region[]; loops: Region[] };
  sources: string[];
  sourceOf: number[];
}

interface Finding { headline: string; input: string[]; explanation: string }
interface Remark { row: number | null; mark: "remark" | "fault" | "culprit"; text: string; operand: [number, number] | null }
interface ColumnData {
  title: string;
  verdict: Verdict | null;
  finding: Finding | null;
  rows: [text: number, lineage: number, change: -1 | 0 | 1][];
  notes: Remark[];
}
interface TrackData { showsChanges: boolean; columns: ColumnData[]; quiet: string[] }

interface Line { text: string; mark?: string; isNote?: boolean; lineage?: number; operand?: [number, number] }
/** A register or a stack object in a line. */
interface Operand { name: string; isWritten: boolean; isUndef: boolean }
/** `at` is the last line of the statement in which it happens, and `shown` the line that has it. */
interface Access { kind: "read" | "internal" | "write" | "clobber" | "input" | "update"; at: number; shown: number }
interface Trace { def: Set<number>; use: Set<number>; live: Set<number> }
interface LiveValue {
  name: string;
  className: string;
  file: number;
  size: number;
  definition: number | undefined;
  nextUse: number;
  distance: number;
  /** How many of the loops around the line touch it, and the header of the next. */
  depth: number;
  passesThrough: number | undefined;
}

/** How a change of view is kept: as a step that Back undoes, or in place of the last. */
type Step = "jump" | "move";
/** What shows one function. */
interface View {
  /** Its part of the address. */
  place(): Record<string, string>;
  /** Shows what an address names; where that says nothing, what matters most. */
  go(place: URLSearchParams): void;
  /** Marks the lines that match, and goes to the first if `jumps`. */
  find(pattern: RegExp | undefined, jumps: boolean): void;
  focus(): void;
  /** Whether the key meant something to it. */
  press(key: string): boolean;
}
