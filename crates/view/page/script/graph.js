// The control-flow graph, with zoom.

import { button, make, shape } from "./dom.js";

const MARGIN = 10;
/** A graph opens whole, unless its labels would be smaller than this share of their size. */
const READABLE = 0.8;

export class Graph {
  element = make("section", "graph");
  pane = make("div", "canvas");
  svg = /** @type {SVGSVGElement} */ (shape("svg", { role: "img", "aria-label": "Control-flow graph" }));
  scale = 1;
  width = 1;
  height = 1;

  /** @param {ExplorerData} data @param {(block: Block) => void} onClick */
  constructor({ blocks, drawing, spillCode }, onClick) {
    const [width, height] = drawing.size;
    const head = { id: "head", viewBox: "0 0 8 8", refX: 8, refY: 4, markerWidth: 6, markerHeight: 6 };
    this.svg.appendChild(shape("marker", { ...head, orient: "auto-start-reverse" })).append(shape("path", { d: "M0 0L8 4L0 8z" }));
    for (const { path, reversed } of drawing.edges) {
      this.svg.append(shape("path", { class: "edge", d: path, [reversed ? "marker-start" : "marker-end"]: "url(#head)" }));
    }
    const spilling = new Set(spillCode.blocks.filter((it) => it.spills + it.reloads).map((it) => it.block));
    this.nodes = blocks.map((block, index) => {
      const [x, y] = drawing.centres[index];
      const node = this.svg.appendChild(shape("g", { class: block.depth ? "node loop" : "node" }));
      node.append(shape("rect", { x: x - width / 2, y: y - height / 2, width, height, rx: 4 }), shape("text", { x, y: y + 4 }, block.name));
      if (spilling.has(block.name)) node.append(shape("circle", { cx: x + width / 2, cy: y - height / 2 + 2, r: 4 }));
      if (block.depth) node.append(shape("title", {}, `loop depth ${block.depth}`));
      node.addEventListener("click", () => onClick(block));
      return node;
    });
    const tools = [button("+", () => this.zoom(1.25)), button("−", () => this.zoom(0.8)), button("Fit", () => this.fit())];
    const note = drawing.layered || !blocks.length ? "" : "In file order: too large to lay out";
    this.pane.append(this.svg);
    this.element.append(make("div", "tools", ...tools, note), this.pane);
    this.listen();
  }

  listen() {
    const onWheel = (/** @type {WheelEvent} */ event) => {
      if (!event.ctrlKey && !event.metaKey) return;
      event.preventDefault();
      this.zoom(event.deltaY < 0 ? 1.1 : 1 / 1.1);
    };
    this.pane.addEventListener("wheel", onWheel, { passive: false });
    this.svg.addEventListener("mousemove", (event) => {
      if (event.buttons === 1) this.pane.scrollBy(-event.movementX, -event.movementY);
    });
  }

  /** Sizes the drawing, once it is in the page. */
  open() {
    const box = this.svg.getBBox();
    [this.width, this.height] = [box.width + 2 * MARGIN, box.height + 2 * MARGIN];
    this.svg.setAttribute("viewBox", `${box.x - MARGIN} ${box.y - MARGIN} ${this.width} ${this.height}`);
    // A wide graph may take room from the code.
    this.element.style.width = `${this.width + 4}px`;
    this.fit();
    if (this.scale < READABLE) this.zoom(READABLE / this.scale);
  }

  fit() {
    const [across, down] = [this.pane.offsetWidth - 2, this.pane.offsetHeight - 2];
    this.zoom(Math.min(1.25, across / this.width, down / this.height) / this.scale);
  }

  /** What is in the middle of the pane stays there. @param {number} factor */
  zoom(factor) {
    const { pane } = this;
    const [x, y] = [(pane.scrollLeft + pane.clientWidth / 2) / pane.scrollWidth, (pane.scrollTop + pane.clientHeight / 2) / pane.scrollHeight];
    this.scale = Math.max(1e-4, Math.min(4, this.scale * factor));
    this.svg.setAttribute("width", `${this.width * this.scale}`);
    this.svg.setAttribute("height", `${this.height * this.scale}`);
    pane.scrollTo(x * pane.scrollWidth - pane.clientWidth / 2, y * pane.scrollHeight - pane.clientHeight / 2);
  }

  /** @param {number} block */
  point(block) {
    this.svg.querySelector(".current")?.classList.remove("current");
    this.nodes[block]?.classList.add("current");
    this.nodes[block]?.scrollIntoView({ block: "nearest", inline: "nearest" });
  }

  /** @param {Set<number>} blocks */
  markLive(blocks) {
    this.nodes.forEach((node, index) => node.classList.toggle("live", blocks.has(index)));
  }
}
