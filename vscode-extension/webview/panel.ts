// Runs inside the panel: reports choices and clicks, and shows what comes back.

import type { Content, Export, ToExtension, ToPage } from "../src/messages";
import { drawing, key, showNotice, showPicture } from "./picture";
import { copyPng, rasterise } from "./png";

const DEFAULTS = { view: "graph", kind: "S", workers: 2, sizes: "", format: "png", keyIsOpen: true };
const FORMATS = { png: "PNG", svg: "SVG", dot: "DOT", csv: "CSV", text: "Text", json: "JSON" };
const SCROLLBAR = 16;
const RESIZE_PAUSE_MS = 150;

type State = typeof DEFAULTS;

declare function acquireVsCodeApi(): {
  postMessage(message: ToExtension): void;
  getState(): Partial<State> | undefined;
  setState(state: State): void;
};

const host = acquireVsCodeApi();
const state = { ...DEFAULTS, ...host.getState() };
const tabs = [...document.querySelectorAll<HTMLElement>("[role=tab]")];
const subject = document.getElementById("subject") as HTMLElement;
const kind = document.getElementById("kind") as HTMLSelectElement;
const workers = document.getElementById("workers") as HTMLInputElement;
const sizes = document.getElementById("sizes") as HTMLInputElement;
const exporting = document.getElementById("export") as HTMLFieldSetElement;
const format = document.getElementById("format") as HTMLSelectElement;
let shown: Content | undefined;
let width = 0;
let resizing: number | undefined;

function remember(change: Partial<State>): void {
  host.setState(Object.assign(state, change));
}

function choose(change: Partial<State>): void {
  // The old picture must not be read, or saved, under another tab's name.
  const isOther = (change.view ?? state.view) !== state.view || (change.kind ?? state.kind) !== state.kind;
  if (isOther) show({ subject: subject.textContent, notice: "Drawing…" });
  remember(change);
  for (const tab of tabs) {
    tab.ariaSelected = String(tab.dataset.view === state.view);
    tab.tabIndex = tab.dataset.view === state.view ? 0 : -1;
  }
  for (const option of document.querySelectorAll<HTMLElement>("[data-for]")) {
    option.hidden = !option.dataset.for?.split(" ").includes(state.view);
  }
  kind.value = state.kind;
  workers.valueAsNumber = state.workers;
  width = document.body.clientWidth;
  const given = sizes.parentElement?.hidden ? undefined : sizesIn(state.sizes);
  const choice = { view: state.view, kind: state.kind, workers: state.workers, sizes: given ?? {} };
  host.postMessage({ type: "choose", choice: { ...choice, width: Math.max(1, width - SCROLLBAR) } });
}

/** Reads `n=100, m=8`. */
function sizesIn(text: string): Record<string, number> | undefined {
  const pair = /([^\s,=]+)\s*=\s*(\d{1,15})(?![^\s,])/g;
  if (/[^\s,]/.test(text.replace(pair, ""))) return undefined;
  return Object.fromEntries([...text.matchAll(pair)].map(([, name = "", value]) => [name, Number(value)] as const));
}

function show(content: Content): void {
  subject.textContent = content.subject;
  if (!content.svg) showNotice(content.notice ?? "");
  else if (content.svg !== shown?.svg)
    showPicture(content.svg, Boolean(shown?.svg) && content.subject === shown?.subject);
  exporting.disabled = !content.svg;
  const offered = Object.entries(FORMATS).filter(([name]) => name === "png" || content.formats?.includes(name));
  if (String(content.formats) !== String(shown?.formats) || !format.length) {
    format.replaceChildren(...offered.map(([name, label]) => new Option(label, name, false, name === state.format)));
  }
  shown = content;
}

async function send(action: Export["action"]): Promise<void> {
  const [svg, chosen] = [shown?.svg, format.value];
  if (!svg) return;
  try {
    if (chosen === "png" && action === "copy") {
      await copyPng(svg); // The extension's clipboard takes only text.
      return host.postMessage({ type: "copied" });
    }
    const png = chosen === "png" ? (await rasterise(svg)).toDataURL().split(",")[1] : undefined;
    host.postMessage({ type: "export", action, format: chosen, content: chosen === "svg" ? svg : png });
  } catch (error) {
    host.postMessage({ type: "failed", cause: error instanceof Error ? error.message : String(error) });
  }
}

function reveal(target: EventTarget | null): void {
  const { line, column, file } = (target as Element).closest<SVGElement>("[data-line]")?.dataset ?? {};
  if (line) host.postMessage({ type: "reveal", line: Number(line), column: column ? Number(column) : undefined, file });
}

function moveAmongTabs(event: KeyboardEvent, from: number): void {
  const to = { ArrowLeft: from - 1, ArrowRight: from + 1, Home: 0, End: -1 }[event.key];
  if (to === undefined || event.altKey || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  const tab = tabs.at(to % tabs.length);
  tab?.focus();
  tab?.click();
}

for (const [index, tab] of tabs.entries()) {
  tab.addEventListener("click", () => choose({ view: tab.dataset.view }));
  tab.addEventListener("keydown", (event) => moveAmongTabs(event, index));
}
kind.addEventListener("change", () => choose({ kind: kind.value }));
workers.addEventListener("change", () => choose(workers.validity.valid ? { workers: workers.valueAsNumber } : {}));
sizes.addEventListener("change", () => {
  sizes.setCustomValidity(sizesIn(sizes.value) ? "" : "Write names and whole numbers, such as n=100, m=8.");
  if (sizes.reportValidity()) choose({ sizes: sizes.value });
});
format.addEventListener("change", () => remember({ format: format.value }));
key.addEventListener("toggle", () => remember({ keyIsOpen: key.open }));
for (const action of ["save", "copy"] as const) {
  document.getElementById(action)?.addEventListener("click", () => void send(action));
}
drawing.addEventListener("click", (event) => reveal(event.target));
drawing.addEventListener("keydown", (event) => event.key === "Enter" && reveal(event.target));

window.addEventListener("resize", () => {
  clearTimeout(resizing);
  resizing = setTimeout(() => document.body.clientWidth !== width && choose({}), RESIZE_PAUSE_MS);
});
window.addEventListener("message", ({ data }: MessageEvent<ToPage>) => {
  if (data.type === "select") choose({ view: data.view });
  else if (data.view === state.view) show(data);
});

sizes.value = state.sizes;
key.open = state.keyIsOpen;
show({ subject: "", notice: "Drawing…" });
choose({});
