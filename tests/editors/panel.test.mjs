// The panel of pictures: reading it, moving in it, and keeping what it shows.

import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { after, afterEach, before, describe, it } from "node:test";
import { example, serverProgram, Workbench } from "./workbench.mjs";

const GONE = { state: "detached" };
const PNG_SIGNATURE = "89504e470d0a1a0a";

const LONG = [
  "void kernel(int n, int *x, float *restrict y) {",
  ...Array.from({ length: 30 }, (_, k) => `  int v${k} = x[${k}];\n  while (x[n] > v${k})\n    y[n--] += v${k};`),
  "}\n",
].join("\n");

describe("the panel", () => {
  const code = new Workbench();
  before(async () => {
    await code.start({
      server: serverProgram,
      files: {
        "share.c": example("share_arrays.c"),
        "long.c": LONG,
        "fork.pseudo": "graph fork\n  1.1 -> 2, 3\n  1.2 -> 4\nend graph\n",
        "kernel-matrix-S.csv": "mine\n",
      },
    });
    await code.page.context().grantPermissions(["clipboard-read", "clipboard-write"]);
  });
  afterEach((test) => code.screenshot(test.name));
  after(() => code.stop());

  const tab = (name) => code.panel.getByRole("tab", { name });
  // By keyboard, since a dialog leaves the mouse where a tooltip then covers the tabs.
  const choose = (name) => tab(name).press("Enter");
  const drawing = (name) => code.panel.locator(`svg[aria-label='${name}']`);
  const status = (text) => code.page.locator(".statusbar-item", { hasText: text }).waitFor();
  const file = (name) => fs.readFileSync(path.join(code.project, name));
  const dialog = () => code.page.locator(".quick-input-widget");

  async function press(button, format) {
    await code.panel.getByLabel("Format").selectOption(format);
    await code.panel.getByRole("button", { name: button }).click();
  }

  /** Waits until the dialog has listed its folder, and gives the name that it suggests. */
  async function startSaving(format) {
    await press("Save", format);
    await dialog().getByText("..", { exact: true }).waitFor();
    return path.basename(await dialog().locator("input[type=text]").inputValue());
  }

  async function save(format) {
    const name = await startSaving(format);
    await dialog().getByRole("button", { name: "OK" }).click();
    await status(`Saved ${name}`);
    return name;
  }

  it("moves between its tabs with the arrow keys", async () => {
    await code.open("share.c");
    await code.goTo(13, 5);
    await code.run("Fuselens: Open Panel");
    await drawing("Dependence graph").waitFor();
    await tab("Dependences").click();
    for (const [key, name] of [
      ["ArrowLeft", "Chain"],
      ["Home", "Dependences"],
      ["ArrowRight", "Iterations"],
    ]) {
      await code.page.keyboard.press(key);
      await tab(name).and(code.panel.locator("[aria-selected=true]:focus")).waitFor();
    }
    await drawing("Iterations").waitFor();
  });

  it("saves a PNG and an SVG that stand alone", async () => {
    await choose("Traffic");
    await drawing("Memory traffic").getByText("256").first().waitFor();
    assert.equal(await save("PNG"), "kernel-traffic.png");
    assert.equal(await save("SVG"), "kernel-traffic.svg");
    const [png, svg] = [file("kernel-traffic.png"), file("kernel-traffic.svg").toString()];
    assert.equal(png.toString("hex", 0, 8), PNG_SIGNATURE);
    assert.equal(png.readUInt32BE(16), 2 * Number(/ width="(\d+)"/.exec(svg)[1]));
    assert.match(svg, /kernel in share\.c.*calls are not.*Array reads.*Energy is/s);
  });

  it("replaces no file unasked", async () => {
    await choose("Matrices");
    await drawing("Matrix S").waitFor();
    assert.equal(await startSaving("CSV"), "kernel-matrix-S-2.csv");
    await dialog().locator("input[type=text]").fill(path.join(code.project, "kernel-matrix-S.csv"));
    await dialog().getByRole("button", { name: "OK" }).click();
    await dialog().getByText("already exists").first().waitFor();
    await dialog().getByRole("button", { name: "Cancel" }).click();
    await dialog().getByText("already exists").first().waitFor({ state: "hidden" });
    await dialog().locator("input[type=text]").press("Escape");
    await dialog().waitFor({ state: "hidden" });
    assert.match(file(await save("CSV")).toString(), /^S,1,2,3,4,5,6\n/);
    assert.equal(file("kernel-matrix-S.csv").toString(), "mine\n");
  });

  it("copies DOT, and a picture on white paper", async () => {
    await choose("Dependences");
    await drawing("Dependence graph").waitFor();
    await press("Copy", "DOT");
    await status("Copied as DOT");
    assert.match(await code.page.evaluate(() => navigator.clipboard.readText()), /^digraph.*kernel in share\.c/s);
    await press("Copy", "PNG");
    await status("Copied as PNG");
    const [corner, darkest] = await code.page.evaluate(async () => {
      const [item] = await navigator.clipboard.read();
      const image = await createImageBitmap(await item.getType("image/png"));
      const context = new OffscreenCanvas(image.width, image.height).getContext("2d");
      context.drawImage(image, 0, 0);
      const { data } = context.getImageData(0, 0, image.width, image.height);
      return [[...data.slice(0, 4)], data.reduce((least, value) => Math.min(least, value))];
    });
    assert.deepEqual(corner, [255, 255, 255, 255]);
    assert.ok(darkest < 50);
    assert.deepEqual([...code.foreignRequests, ...code.policyViolations], []);
  });

  it("opens a large picture at its focus, at full size, with its caveats in sight", async () => {
    await code.open("long.c");
    await code.goTo(76, 5);
    await code.panel.locator("[data-line='76'][data-current]").first().waitFor();
    for (const [name, picture] of [
      ["Control flow", "Control-flow graph"],
      ["Matrices", "Matrix S"],
      ["Lifetimes", "Lifetimes"],
      ["Subtasks", "Subtasks"],
      ["Tree", "Syntax tree"],
    ]) {
      await choose(name);
      const seen = await drawing(picture).evaluate((svg) => {
        const [frame, focus] = [svg.parentElement, svg.querySelector("[data-focus]")].map((one) =>
          one.getBoundingClientRect(),
        );
        const [x, y] = [focus.x + focus.width / 2, focus.y + focus.height / 2];
        return {
          scale: svg.getScreenCTM().a,
          isLarge: svg.clientHeight > frame.height,
          showsFocus: frame.left < x && x < frame.right && frame.top < y && y < frame.bottom,
          showsHead: document.querySelector("#head text").getBoundingClientRect().top > 0,
        };
      });
      assert.deepEqual(seen, { scale: 1, isLarge: true, showsFocus: true, showsHead: true }, name);
    }
  });

  it("wraps long formulas, and takes values for sizes", async () => {
    await choose("Traffic");
    await code.panel.getByText("trips2: the most iterations").waitFor();
    assert.ok(await code.panel.locator("#picture").evaluate((frame) => frame.scrollWidth <= frame.clientWidth));
    await code.panel.getByLabel("Sizes").fill("n=6");
    await code.panel.getByLabel("Sizes").press("Enter");
    await code.panel.getByText("With n = 6.").waitFor();
  });

  it("shows a notice for a syntax error, and the picture once it is mended", async () => {
    await choose("Dependences");
    await code.goTo(2, 12);
    await code.page.keyboard.insertText("/ ");
    await code.panel.getByText("has a syntax error near line 2").waitFor();
    assert.ok(await code.panel.getByRole("button", { name: "Save" }).isDisabled());
    await code.revert();
    await drawing("Dependence graph").waitFor();
  });

  it("selects the operator that was clicked in a graph block", async () => {
    await code.open("fork.pseudo");
    await code.panel.getByText("fork in fork.pseudo").waitFor();
    const third = code.panel.locator("[data-line='2'][data-column='13']");
    await third.click();
    await status("Ln 2, Col 13");
    await third.and(code.panel.locator("[data-current]")).waitFor();
  });

  it("clears after the last file closes, and goes beside the next one", async () => {
    await code.run("View: Close All Editors in Group");
    await code.panel.getByText("Open a C or pseudocode file.").waitFor();
    await drawing("Dependence graph").waitFor(GONE);
    await code.page.locator(".explorer-item", { hasText: "share.c" }).dblclick();
    await code.page.locator(".editor-group-container").nth(1).locator(".tab", { hasText: "Fuselens" }).waitFor();
    await code.panel.getByText("kernel in share.c").waitFor();
    await code.line("unsigned first").waitFor();
  });
});
