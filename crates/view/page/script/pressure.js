// Draws register pressure: a chart of the whole function, and a bar beside each line.

import { button, make, shape } from "./dom.js";

/** A chart has no more steps than this. Each shows the most that its lines have. */
const STEPS = 600;

/** What a full bar stands for. @param {RegisterFile} file */
const fullScale = ({ peak, limit }) => Math.max(peak, limit) * 1.05;

/** @param {HTMLElement} element @param {number} index */
function tinted(element, index) {
  element.style.setProperty("--file", `hsl(${[205, 150, 275, 35][index % 4]} 60% 58%)`);
  return element;
}

/** @param {RegisterFile[]} files @param {number} line */
export function bars(files, line) {
  return files.map((file, index) => {
    const [count, share] = [file.counts[line], (/** @type {number} */ it) => `${(100 * it) / fullScale(file)}%`];
    const bar = tinted(make("span", count > file.limit ? "bar over" : "bar"), index);
    bar.style.setProperty("--fill", share(count));
    bar.style.setProperty("--limit", share(file.limit));
    bar.dataset.count = `${count}`;
    bar.title = `${file.name}: ${count} of ${file.limit}`;
    return bar;
  });
}

export class Chart {
  /** @param {RegisterFile} file @param {number} index @param {(line: number) => void} onJump */
  constructor(file, index, onJump) {
    const { name, counts, peak, limit } = file;
    const [step, top] = [Math.ceil(counts.length / STEPS), fullScale(file)];
    const highestFrom = (/** @type {number} */ start) => {
      const own = counts.slice(start, start + step);
      return start + own.indexOf(Math.max(...own));
    };
    let outline = `M0 ${top}`;
    for (let at = 0; at < counts.length; at += step) outline += `V${top - counts[highestFrom(at)]}H${Math.min(at + step, counts.length)}`;
    const svg = shape("svg", { viewBox: `0 0 ${counts.length} ${top}`, preserveAspectRatio: "none", role: "img", "aria-label": `${name} pressure` });
    this.cursor = shape("line", { class: "here", y2: top });
    svg.append(shape("path", { d: `${outline}V${top}z` }), shape("line", { class: "limit", x2: counts.length, y1: top - limit, y2: top - limit }), this.cursor);
    svg.addEventListener("click", (event) => {
      const box = svg.getBoundingClientRect();
      const line = Math.max(0, Math.min(counts.length - 1, ((event.clientX - box.left) / box.width) * counts.length));
      onJump(highestFrom(Math.floor(line / step) * step));
    });
    const jump = button(`${name} peak ${peak} of ${limit}`, () => onJump(file.line), peak > limit ? "over" : "");
    jump.title = "Go to the peak (m)";
    this.element = tinted(make("div", "chart", jump, svg), index);
  }

  /** @param {number} line */
  point(line) {
    for (const end of ["x1", "x2"]) this.cursor.setAttribute(end, `${line + 0.5}`);
  }
}
