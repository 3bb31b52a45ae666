// Opens the function that the address names, and keeps the address up to date.

import { badge, button, byId, make, say } from "./dom.js";
import { Explorer } from "./explorer.js";
import { FunctionList } from "./functions.js";
import { Track } from "./track.js";

/** Browsers refuse an address that changes as fast as a key repeats. */
const ADDRESS_DELAY = 100;

class Page {
  blocks = Object.fromEntries(["index", "texts", "data"].map((kind) => [kind, document.querySelectorAll(`script.${kind}`)]));
  /** @type {Index} */
  index = JSON.parse(this.blocks.index[0].textContent);
  /** @type {string[]} */
  texts = [];
  /** @type {View | undefined} */
  view;
  timer = 0;

  constructor() {
    const textsOf = (/** @type {number} */ it) => (this.texts[it] ??= this.blocks.texts[it].textContent);
    this.list = new FunctionList(this.index.functions, textsOf, (index, isInCode, step) => {
      this.flush();
      if (index !== this.list.current) this.open(index)?.go(new URLSearchParams());
      this.view?.find(this.list.pattern, isInCode);
      this.record(step);
    });
    this.sumUp();
    addEventListener("popstate", () => this.restore());
    document.addEventListener("keydown", (event) => this.press(event));
    this.restore();
  }

  /** Counts the verdicts, and offers the command's whole report. */
  sumUp() {
    const { functions, report } = this.index;
    for (const verdict of /** @type {const} */ (["differs", "undecided", "equivalent"])) {
      const count = functions.filter((it) => it.verdict === verdict).length;
      if (count) byId("verdicts").append(make("span", "", ...badge(verdict), ` ${count}`));
    }
    if (!report) return;
    const open = () => {
      this.flush();
      this.open(-1);
      this.record("jump");
    };
    byId("answer").append(button("Report", open), make("span", "", report.split("\n")[0]));
  }

  /** Without a function, it shows the report. @param {number} index */
  open(index) {
    const [entry, { report }] = [this.index.functions[index], this.index];
    this.list.point(index);
    byId("name").replaceChildren(entry?.demangled ?? entry?.name ?? (report ? "Report" : "No function"));
    byId("symbol").replaceChildren(entry?.demangled ? entry.name : "");
    if (!entry) {
      byId("summary").replaceChildren();
      byId("main").replaceChildren(make("pre", "report", report ?? ""));
      say();
      return (this.view = undefined);
    }
    /** @type {[ExplorerData | TrackData, string[]]} */
    const [data, texts] = [JSON.parse(this.blocks.data[index].textContent), JSON.parse(this.blocks.texts[index].textContent)];
    const onStep = (/** @type {Step} */ step) => this.record(step);
    return (this.view = "columns" in data ? new Track(data, texts, onStep) : new Explorer(data, texts, onStep));
  }

  restore() {
    this.pending = undefined;
    const place = new URLSearchParams(location.hash.slice(1));
    const named = this.index.functions.findIndex((it) => it.name === place.get("function"));
    const index = place.has("report") ? -1 : Math.max(0, named);
    if (index !== this.list.current || !this.view) this.open(index);
    this.view?.go(named < 0 ? new URLSearchParams() : place);
    this.view?.focus();
  }

  /** The address that is yet to replace the present one. @type {string | undefined} */
  pending;

  /** @param {Step} step */
  record(step) {
    const name = this.index.functions[this.list.current]?.name;
    const address = name === undefined ? "#report" : `#${new URLSearchParams({ function: name, ...this.view?.place() })}`;
    if (step === "move") {
      this.pending = address;
      clearTimeout(this.timer);
      this.timer = setTimeout(() => this.flush(), ADDRESS_DELAY);
      return;
    }
    this.flush();
    if (address !== location.hash) this.write("pushState", address);
  }

  flush() {
    if (this.pending) this.write("replaceState", this.pending);
    this.pending = undefined;
  }

  /** @param {"pushState" | "replaceState"} method @param {string} address */
  write(method, address) {
    try {
      history[method](null, "", address);
    } catch (error) {
      // The next change brings the address up to date.
      if (!(error instanceof DOMException)) throw error;
    }
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    const { search, element } = this.list;
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.key === "Enter" && (event.target === search || event.target === element)) return this.view?.focus();
    if (event.target === search) return;
    if (event.key === "/") {
      search.focus();
      search.select();
    } else if (event.key === "t") {
      switchTheme();
    } else if (!this.view?.press(event.key)) {
      return;
    }
    event.preventDefault();
  }
}

function switchTheme() {
  const { style } = document.documentElement;
  const isDark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = isDark ? "light" : "dark";
}

addEventListener("error", ({ message }) => (byId("error").textContent = `This page has failed: ${message}`));
byId("theme").addEventListener("click", switchTheme);
new Page();
