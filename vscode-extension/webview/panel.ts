// Runs inside the panel: shows the server's pictures, and reports choices and clicks.

import type { Choice, ToExtension, ToPage } from "../src/messages";

type State = Choice & { fit: boolean };

declare function acquireVsCodeApi(): {
  postMessage(message: ToExtension): void;
  getState(): State | undefined;
  setState(state: State): void;
};

const host = acquireVsCodeApi();
const state = host.getState() ?? { view: "graph", kind: "S", workers: 2, fit: true };
const tabs = document.querySelectorAll<HTMLElement>("[role=tab]");
const subject = document.getElementById("subject") as HTMLElement;
const picture = document.getElementById("picture") as HTMLElement;
const kind = document.getElementById("kind") as HTMLSelectElement;
const workers = document.getElementById("workers") as HTMLInputElement;
const fit = document.getElementById("fit") as HTMLInputElement;
let shownSvg: string | undefined;

function choose(change: Partial<State>): void {
  host.setState(Object.assign(state, change));
  for (const tab of tabs) tab.ariaSelected = String(tab.dataset.view === state.view);
  for (const option of document.querySelectorAll<HTMLElement>("[data-for]")) {
    option.hidden = option.dataset.for !== state.view;
  }
  kind.value = state.kind;
  workers.valueAsNumber = state.workers;
  fit.checked = state.fit;
  picture.classList.toggle("fit", state.fit);
  host.postMessage({ type: "choose", choice: { view: state.view, kind: state.kind, workers: state.workers } });
}

function showPicture(svg: string): void {
  // The picture's own style sheet holds only its colours; panel.css has the theme's.
  const unstyled = svg.replace(/<style>.*?<\/style>/s, "");
  const root = new DOMParser().parseFromString(unstyled, "image/svg+xml").documentElement;
  for (const item of root.querySelectorAll("[data-line]")) {
    item.setAttribute("tabindex", "0");
    item.setAttribute("role", "link");
  }
  picture.replaceChildren(root);
  // Fitting stops where the text would become too small to read.
  root.style.minWidth = `${Number(root.getAttribute("width")) * 0.6}px`;
  root.querySelector("[data-current]")?.scrollIntoView({ block: "nearest", inline: "nearest" });
}

function showText(tag: "p" | "pre", text: string): void {
  picture.replaceChildren(Object.assign(document.createElement(tag), { textContent: text }));
}

function reveal(target: EventTarget | null): void {
  const { line, file } = (target as Element).closest<SVGElement>("[data-line]")?.dataset ?? {};
  if (line) host.postMessage({ type: "reveal", line: Number(line), file });
}

for (const tab of tabs) tab.addEventListener("click", () => choose({ view: tab.dataset.view }));
kind.addEventListener("change", () => choose({ kind: kind.value }));
workers.addEventListener("change", () => choose(workers.validity.valid ? { workers: workers.valueAsNumber } : {}));
fit.addEventListener("change", () => choose({ fit: fit.checked }));
picture.addEventListener("click", (event) => reveal(event.target));
picture.addEventListener("keydown", (event) => event.key === "Enter" && reveal(event.target));

window.addEventListener("message", ({ data }: MessageEvent<ToPage>) => {
  if (data.type === "select") return choose({ view: data.view });
  subject.textContent = data.subject;
  if (!data.svg) showText(data.text ? "pre" : "p", data.text ?? data.notice ?? "");
  else if (data.svg !== shownSvg) showPicture(data.svg);
  shownSvg = data.svg;
});

choose({});
