import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { after, afterEach, before, describe, it } from "node:test";
import { example, fixture, serverProgram, Workbench } from "./workbench.mjs";

const GONE = { state: "detached" };

function workbench(options) {
  const code = new Workbench();
  before(() => code.start(options));
  afterEach((test) => code.screenshot(test.name));
  after(() => code.stop());
  return code;
}

describe("everyday work, in a workspace of two folders", () => {
  const code = workbench({
    server: serverProgram,
    files: {
      "two.code-workspace": JSON.stringify({ folders: [{ path: "first" }, { path: "second" }] }),
      "first/smooth.c": fixture("smooth.c"),
      "first/smooth.pseudo": fixture("smooth.pseudo"),
      "first/chain.pseudo": example("chain.pseudo"),
      "first/stack_chain.c": example("stack_chain.c"),
      "first/empty.pseudo": "",
      "first/markup.c": 'void f(const char **p) {\n  p[0] = "<img src=x>&lt;";\n}\n',
      "first/fuselens.toml": "[lens-kinds]\nbranches = true\n",
      "second/fuselens.toml": "hints = false\n",
      "second/plain.c": example("fuse_plain.c"),
    },
  });
  const fusion = () => code.lens("Fuse 2 loops");
  const finding = () => code.editor.locator(".squiggly-info").first();
  const secondLoop = (header) => code.editor.locator(".view-line", { hasText: header }).nth(1);

  for (const { name, loop, line, column, read, reversed } of [
    { name: "smooth.c", loop: "for (", line: 9, column: 29, read: "scaled[i + 1];", reversed: "scaled[n - 1 - i];" },
    { name: "smooth.pseudo", loop: "for i", line: 6, column: 10, read: "b[i] + 1", reversed: "b[n - i]" },
  ]) {
    it(`${name}: shows the diagnostic, the lens, the hint and a matrix row`, async () => {
      await code.open(name);
      await finding().waitFor();
      await fusion().waitFor();
      await code.line("parallel").waitFor();
      await code.goTo(line, column);
      await code.run("Show or Focus Hover");
      await code.page.locator(".monaco-hover:visible", { hasText: "S_T" }).waitFor();
    });

    it(`${name}: fuses from the lens, and undoes in one step`, async () => {
      await code.page.keyboard.press("Escape");
      await fusion().click();
      await secondLoop(loop).waitFor(GONE);
      await fusion().waitFor(GONE);
      await code.run("Undo");
      await fusion().waitFor();
      await code.page.locator(".tab.dirty").waitFor(GONE);
    });

    it(`${name}: changes the finding as one types`, async () => {
      await code.goTo(line, column);
      await code.page.keyboard.press("Shift+End");
      await code.page.keyboard.insertText(reversed);
      await finding().waitFor(GONE);
      await fusion().waitFor(GONE);
      await code.revert();
      await code.line(read).waitFor();
      await fusion().waitFor();
    });
  }

  it("leaves to a folder's fuselens.toml what the user has not set", async () => {
    await code.open("plain.c");
    await fusion().waitFor();
    // VS Code draws the hints of all servers at once, so clangd's shows that Fuselens has answered.
    await code.line("kernel(n:").waitFor();
    assert.equal(await code.line("parallel").count(), 0);
  });

  it("shows clangd's hint and error beside its own, and switches its hints", async () => {
    await code.open("smooth.c");
    await code.editor.locator(".squiggly-error").waitFor();
    await code.line("clamp(x:").waitFor();
    await code.line("parallel").waitFor();
    await code.run("Fuselens: Toggle Hints");
    await code.line("parallel").waitFor(GONE);
    await code.run("Fuselens: Toggle Hints");
    await code.line("parallel").waitFor();
  });

  it("previews a fix as a diff, and applies it from there", async () => {
    await code.lens("Preview").click();
    await code.page.locator(".monaco-diff-editor .line-insert").first().waitFor();
    assert.equal(await code.page.locator(".tab.dirty").count(), 0);
    await code.page.getByRole("button", { name: "Apply This Fix" }).click();
    await code.page.locator(".monaco-diff-editor").waitFor(GONE);
    await code.page.locator(".tab.dirty").waitFor();
    await code.line("for (").waitFor();
    await secondLoop("for (").waitFor(GONE);
    await code.revert();
    await fusion().waitFor();
  });

  async function highlightsBothBranches() {
    await code.lens("never both").click();
    const marks = code.editor.locator(".view-overlays [class*=TextEditorDecorationType]");
    for (const [index, text] of ["y = '<'", "y = x + 1"].entries()) {
      await marks.nth(index).waitFor();
      assert.equal((await marks.nth(index).boundingBox()).y, (await code.line(text).boundingBox()).y);
    }
  }

  it("highlights the statements of a branch's lens", highlightsBothBranches);

  it("highlights the right statements from a lens that is older than the text", async () => {
    await code.goTo(2);
    await code.page.keyboard.insertText("\n");
    await highlightsBothBranches();
    await code.revert();
  });

  it("draws each picture, and a click goes to the source", async () => {
    await code.goTo(7, 5);
    await code.run("Fuselens: Open Panel");
    await code.panel.locator("[data-line='9']").click();
    await code.cursorAt(9);
    await code.panel.locator("[data-line='9'][data-current]").waitFor();
    await code.goTo(16, 5);
    await code.panel.getByText("clamp in smooth.c").waitFor();
    for (const [tab, picture] of [
      ["Matrices", "Matrix S"],
      ["Lifetimes", "Lifetimes"],
      ["Stack", "Stack"],
      ["Control flow", "Control-flow graph"],
      ["Subtasks", "Subtasks"],
      ["Tree", "Syntax tree"],
    ]) {
      await code.panel.getByRole("tab", { name: tab }).click();
      await code.panel.locator(`svg[aria-label='${picture}']`).waitFor();
    }
    await code.goTo(7, 5);
    await code.panel.getByRole("tab", { name: "Traffic" }).click();
    await code.panel.getByText("Array reads", { exact: true }).waitFor();
    await code.panel.getByRole("tab", { name: "Iterations" }).click();
    await code.panel.getByText("After the shift").waitFor();
  });

  it("draws the stack, and a click on an array goes to its declaration", async () => {
    await code.open("stack_chain.c");
    await code.goTo(19, 3);
    await code.panel.getByRole("tab", { name: "Stack" }).click();
    await code.panel.getByText("outer needs about 8,2").waitFor();
    await code.panel.locator("[data-line='11'] text").first().click();
    await code.cursorAt(11);
  });

  it("redraws after an edit, and shows source text as text", async () => {
    await code.panel.getByRole("tab", { name: "Dependences" }).click();
    await code.open("markup.c");
    await code.panel.locator("text", { hasText: '"<img src=x>&lt;"' }).waitFor();
    await code.goTo(2, 99);
    await code.page.keyboard.insertText(" p[1] = p[0];");
    await code.panel.getByText("2 statements").waitFor();
    assert.deepEqual([...code.foreignRequests, ...code.policyViolations], []);
  });

  it("opens the panel from a lens", async () => {
    await code.open("chain.pseudo");
    await code.lens("Chain:").click();
    await code.panel.getByText("F1(1,2)").waitFor();
  });

  it("indents pseudocode as it is typed", async () => {
    await code.open("empty.pseudo");
    await code.goTo(1);
    await code.page.keyboard.type("WHILE x > 0 \nif x = 3 break \nx = x + i");
    await code.run("Trigger Suggest");
    await code.page.locator(".suggest-widget.visible .monaco-list-row").first().waitFor();
    await code.page.keyboard.type("\ny = 7 \n8");
    // VS Code outdents only once it has coloured the lines above. Text without a colour has the class mtk1.
    await code.line("8").locator("[class^=mtk]:not(.mtk1)", { hasText: "8" }).waitFor();
    await code.page.keyboard.press("Backspace");
    await code.page.keyboard.type("endpoint");
    await code.page.locator(".view-line", { hasText: /^\s\sendpoint/ }).waitFor();
    await code.page.keyboard.type(" = 7 \n8");
    await code.line("8").locator("[class^=mtk]:not(.mtk1)", { hasText: "8" }).waitFor();
    await code.page.keyboard.press("Backspace");
    await code.page.keyboard.type("end");
    const saved = await code.saved("first/empty.pseudo");
    assert.deepEqual(
      saved.split("\n").map((line) => line.trimEnd()),
      ["WHILE x > 0", "  if x = 3 break", "  x = x + i", "  y = 7", "  endpoint = 7", "end"],
    );
  });

  it("fixes a whole file of the second folder, while the server restarts", async () => {
    await code.open("plain.c");
    await secondLoop("for (int i").waitFor();
    await code.run("Fuselens: Restart Server");
    await code.run("Fuselens: Apply All Quick Fixes in File");
    await code.page.locator(".tab.active.dirty").waitFor();
    await secondLoop("for (int i").waitFor(GONE);
  });
});

describe("hasty clicks, in a file of 1,200 lines", () => {
  const stage = (number, loops) =>
    [
      `void stage${number}(int n, const int *restrict x, int *restrict y) {`,
      ...Array(loops).fill(`  for (int i = 0; i < n; i++)\n    y[i] += x[i] * ${number};`),
      "}\n",
    ].join("\n");
  const original = Array.from({ length: 170 }, (_, number) => stage(number, Math.max(2, 4 - number))).join("\n");
  const code = workbench({
    server: serverProgram,
    files: { "long.c": original, "fuselens.toml": 'target = "aarch64-linux-gnu"\n' },
  });
  const loopsIn = (text) => text.split("for (").length - 1;
  const statementsIn = (text) => text.match(/y\[i\].*/g);

  /** The file must have lost just so many loops, and as many undo steps as there were fixes must restore it. */
  async function expectFixes(fixes, lostLoops) {
    await code.page.locator(".tab.active.dirty").waitFor();
    await code.page.waitForTimeout(2000); // A second edit, which must not come, gives nothing to wait for.
    const fixed = await code.saved("long.c");
    assert.deepEqual(statementsIn(fixed), statementsIn(original));
    assert.equal(loopsIn(original) - loopsIn(fixed), lostLoops);
    for (let step = 0; step < fixes; step++) await code.run("Undo");
    assert.equal(await code.saved("long.c"), original);
    await code.goTo(1);
    await code.lens("Fuse 4 loops").waitFor();
  }

  for (const gap of [0, 90, 180]) {
    it(`applies a fix once for two clicks ${gap} ms apart, and again after an undo`, async () => {
      await code.open("long.c");
      await code.clickTwice(code.lens("Fuse 4 loops"), gap);
      await expectFixes(1, 3);
    });
  }

  it("applies both of two lenses that are clicked in quick succession", async () => {
    // The lower one goes first, since its fix does not move the other.
    const { x, y } = await code.lens("Fuse 4 loops").boundingBox();
    await code.lens("Fuse 3 loops").click();
    await code.page.mouse.click(x + 5, y + 5);
    await expectFixes(2, 5);
  });

  it("opens one preview for two clicks, and applies it once for two more", async () => {
    await code.clickTwice(code.lens("Fuse 4 loops").locator("..").getByText("Preview"), 0);
    await code.page.locator(".monaco-diff-editor .line-insert").first().waitFor();
    await code.clickTwice(code.page.getByRole("button", { name: "Apply This Fix" }), 0);
    await code.page.locator(".monaco-diff-editor").waitFor(GONE);
    await expectFixes(1, 3);
  });

  it("names the target, and why it was taken", async () => {
    await code.page.locator(".statusbar-item", { hasText: "Fuselens" }).hover();
    await code.page.locator(".monaco-hover", { hasText: /Target: aarch64.*because.*fuselens\.toml/ }).waitFor();
  });
});

describe("the first run, in an untrusted folder that names a server of its own", () => {
  const marker = '#!/bin/sh\ntouch "$0.ran"\n';
  const code = workbench({
    settings: { "security.workspace.trust.enabled": true },
    files: {
      "smooth.pseudo": fixture("smooth.pseudo"),
      ".vscode/settings.json": JSON.stringify({ "fuselens.path": "${workspaceFolder}/.venv/bin/fuselens" }),
      ".venv/bin/fuselens": marker,
      ".venv/bin/python3": marker,
    },
  });

  it("installs the bundled server, and runs nothing from the folder", async () => {
    await code.open("smooth.pseudo");
    await code.notification("needs its server").getByRole("button", { name: "Install" }).click();
    await code.lens("Fuse 2 loops").waitFor({ timeout: 240_000 });
    await code.run("Fuselens: Open Panel");
    await code.panel.getByText("2 statements").waitFor();
    assert.deepEqual(fs.readdirSync(path.join(code.project, ".venv/bin")), ["fuselens", "python3"]);
  });

  it("obeys the folder once it is trusted, and says what to do about a wrong path", async () => {
    await code.run("Manage Workspace Trust");
    await code.page
      .getByRole("button", { name: /^Trust\b/ })
      .first()
      .click();
    await code.notification("is not a working Fuselens server").waitFor();
  });
});
