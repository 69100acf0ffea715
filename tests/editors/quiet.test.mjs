// What VS Code shows without being asked.

import assert from "node:assert/strict";
import { after, afterEach, before, describe, it } from "node:test";
import { fixture, serverProgram, Workbench } from "./workbench.mjs";

const GONE = { state: "detached" };

describe("a file with two things worth doing", () => {
  const code = new Workbench();
  before(() => code.start({ server: serverProgram, files: { "mixed.c": fixture("mixed.c") } }));
  afterEach((test) => code.screenshot(test.name));
  after(() => code.stop());

  const status = (text) => code.page.locator(".statusbar-item", { hasText: text });
  const entry = (text) => code.page.locator(".quick-input-list-entry", { hasText: text }).first();

  it("has lenses only for its fixes, and they explain themselves", async () => {
    await code.open("mixed.c");
    assert.match(await code.lens("Fuse 2 loops").getAttribute("title"), /one loop of those on lines 4–5/);
    await code.lens("Optimise the nest").waitFor();
    assert.equal(await code.editor.locator(".codelens-decoration a").count(), 4);
  });

  it("counts what Problems shows, and lists the best gain first", async () => {
    await status(/Fuselens: 2/).locator(".codicon-lightbulb").click();
    await entry("Line 4, in scale").waitFor();
    assert.match(await entry("Line").innerText(), /Line 9, in columns[^]*times as fast/);
    await code.screenshot("the list of findings");
    await entry("Line 9").click();
    await code.cursorAt(9);
    await code.page.locator("[id='status.problems']").click();
    const problems = code.page.locator(".markers-panel .monaco-list-row", { hasText: "fuselens" });
    await problems.nth(1).waitFor();
    assert.equal(await problems.count(), 2);
    await code.page.keyboard.press("Control+j");
  });

  it("previews a loop's actions from the end of its line, by their lines", async () => {
    await code.goTo(9, 99);
    await code.run("Fuselens: Preview a Fix");
    assert.match(await entry("with OpenMP").innerText(), /line 9 · /);
    assert.doesNotMatch(await code.page.locator(".quick-input-list").innerText(), /fuselens\./);
    await code.screenshot("the list of previews");
    await code.page.keyboard.press("Escape");
  });

  it("shows a statement's matrix rows without scrolling", async () => {
    await code.goTo(18, 9);
    await code.run("Show or Focus Hover");
    const hover = code.page.locator(".monaco-hover:visible", { hasText: "Depends on line 18" });
    const [row, frame] = await Promise.all([hover.getByText("S_T").boundingBox(), hover.boundingBox()]);
    assert.ok(row.y + row.height <= frame.y + frame.height);
  });

  it("keeps a hint while a line is half typed", async () => {
    await code.page.keyboard.press("Escape");
    await code.line("«reduction into sum»").waitFor();
    const faded = code.editor.locator(".squiggly-inline-unnecessary").first();
    await faded.waitFor();
    await code.goTo(18, 99);
    await code.page.keyboard.insertText("\n    b[k] = +");
    // The faded store loses its finding once the server has seen the broken line.
    await faded.waitFor(GONE);
    await code.line("«reduction into sum»").waitFor();
    await code.page.keyboard.insertText("sum;");
    await code.line("«not parallel because of sum»").waitFor();
    await code.revert();
  });

  it("silences a finding from its quick fixes, and the lens and the count follow", async () => {
    await code.lens("Fuse 2 loops").waitFor();
    await code.goTo(4, 5);
    await code.run("Quick Fix...");
    const action = code.page.locator(".action-widget .monaco-list-row", { hasText: "Silence fusable-if-disjoint" });
    // The menu ignores the mouse until it has moved.
    await action.hover({ force: true });
    await action.click();
    await code.line("/* fuselens: ignore[fusable-if-disjoint] */").waitFor();
    await code.lens("Fuse 2 loops").waitFor(GONE);
    await status(/Fuselens: 1/).waitFor();
  });
});
