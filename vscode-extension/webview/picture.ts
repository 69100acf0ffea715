// Shows a picture at its own size: its answer above, its key below, and between them the drawing, which scrolls.

const head = document.getElementById("head") as HTMLElement;
export const drawing = document.getElementById("picture") as HTMLElement;
export const key = document.getElementById("key") as HTMLDetailsElement;

/** The picture's style sheet holds only its colours for dark paper. Without it, it has those for light paper. */
export function unstyled(svg: string): string {
  return svg.replace(/<style>.*?<\/style>/s, "");
}

export function parse(svg: string): HTMLElement {
  return new DOMParser().parseFromString(unstyled(svg), "image/svg+xml").documentElement;
}

/** A picture that `continues` the last one stays where it was scrolled to, as long as its focus is in sight. */
export function showPicture(svg: string, continues: boolean): void {
  const root = parse(svg);
  const part = (name: string) => [...root.querySelectorAll(`[data-part=${name}]`)];
  for (const item of root.querySelectorAll("[data-line]")) {
    item.setAttribute("tabindex", "0");
    item.setAttribute("role", "link");
  }
  [...part("body"), ...part("head")][0]?.setAttribute("aria-label", root.getAttribute("aria-label") ?? "");
  const [left, top] = continues ? [drawing.scrollLeft, drawing.scrollTop] : [0, 0];
  fill(part("head"), part("body"), part("key"));
  drawing.scrollTo(left, top);
  holdHeadings();
  showFocus();
  holdHeadings();
}

/** Names stand between backticks in the server's sentences. */
export function showNotice(text: string): void {
  const sentence = text.replace(/^./, (first) => first.toUpperCase()).replace(/[^.?…]$/, "$&.");
  const paragraph = document.createElement("p");
  for (const [index, textContent] of sentence.split("`").entries()) {
    paragraph.append(index % 2 ? Object.assign(document.createElement("code"), { textContent }) : textContent);
  }
  fill([], [paragraph], []);
}

function fill(answer: Element[], body: Element[], explanation: Element[]): void {
  head.replaceChildren(...answer);
  drawing.replaceChildren(...body);
  key.lastElementChild?.replaceChildren(...explanation);
  key.hidden = !explanation.length;
}

function holdHeadings(): void {
  for (const group of drawing.querySelectorAll<SVGElement>("[data-pin]")) {
    const axes = group.dataset.pin ?? "";
    const [x, y] = [axes.includes("x") ? drawing.scrollLeft : 0, axes.includes("y") ? drawing.scrollTop : 0];
    group.setAttribute("transform", `translate(${x} ${y})`);
  }
}

function showFocus(): void {
  const box = (selector: string) => drawing.querySelector(selector)?.getBoundingClientRect();
  const focus = box("[data-focus]") ?? box("[data-current]");
  if (!focus) return;
  const frame = drawing.getBoundingClientRect();
  const [left, top] = [box("[data-pin=x]")?.right ?? frame.left, box("[data-pin=y]")?.bottom ?? frame.top];
  drawing.scrollBy(
    shift(focus.left, focus.right, left, frame.left + drawing.clientWidth),
    shift(focus.top, focus.bottom, top, frame.top + drawing.clientHeight),
  );
}

/** How far to scroll to centre what is not wholly in sight, or to reach the start of what is too large for that. */
function shift(start: number, end: number, first: number, last: number): number {
  if (first <= start && end <= last) return 0;
  return Math.min(start - first, (start + end - first - last) / 2);
}

drawing.addEventListener("scroll", holdHeadings);
