// Headers, settings and finding the server, in one window that starts without a server.

import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { after, afterEach, before, describe, it } from "node:test";
import { fixture, serverProgram, Workbench } from "./workbench.mjs";

const GONE = { state: "detached" };

describe("headers, settings and start-up", () => {
  const code = new Workbench();
  const guarded = (text) => `#ifdef __cplusplus\nextern "C" {\n#endif\n${text}#ifdef __cplusplus\n}\n#endif\n`;
  const files = {
    "fuselens.toml": "hints = false\n",
    "main.cpp": "int main() {}\n",
    "real.h": "template <class T> T twice(T x) { return x + x; }\n",
    "smooth.h": guarded(fixture("smooth.c")),
  };
  const status = () => code.page.locator(".statusbar-item", { hasText: "Fuselens" });
  const written = (name) => JSON.parse(fs.readFileSync(path.join(code.home, name), "utf8"));
  const setPath = (name) => code.write("data/Machine/settings.json", JSON.stringify({ "fuselens.path": name }));

  before(async () => {
    code.write("bin/fuselens-dev", `#!/bin/sh\nexec '${serverProgram}' "$@"\n`);
    await code.start({ files });
  });
  afterEach((test) => code.screenshot(test.name));
  after(() => code.stop());

  it("says that C++ is not analysed, and asks for no server", async () => {
    await code.open("main.cpp");
    await code.notification("does not analyse C++").waitFor();
    assert.equal(await code.notification("needs its server").count(), 0);
  });

  it("keeps Install in the status menu after its offer has gone", async () => {
    await code.open("smooth.h");
    await code.notification("needs its server").waitFor();
    await code.run("Notifications: Clear All Notifications");
    await code.notification("needs its server").waitFor(GONE);
    await status().click();
    await code.page.locator(".quick-input-list .focused", { hasText: "Install Server" }).waitFor();
    await code.page.keyboard.press("Escape");
  });

  it("looks for a bare path on PATH, and serves a header that is C", async () => {
    setPath("fuselens-gone");
    await code.notification("no program named fuselens-gone on PATH").waitFor();
    setPath("fuselens-dev");
    await code.lens("Fuse 2 loops").waitFor();
  });

  it("toggles hints from what fuselens.toml says, and leaves no setting behind", async () => {
    assert.equal(await code.line("parallel").count(), 0);
    await code.run("Fuselens: Toggle Hints");
    await code.line("parallel").waitFor();
    assert.deepEqual(written("project/.vscode/settings.json"), { "fuselens.hints": true });
    await code.run("Fuselens: Toggle Hints");
    await code.line("parallel").waitFor(GONE);
    assert.deepEqual(written("project/.vscode/settings.json"), {});
    assert.equal(written("data/User/settings.json")["fuselens.hints"], undefined);
  });

  it("says of a header that is C++ that it is not analysed", async () => {
    await code.run("Notifications: Clear All Notifications");
    await code.open("real.h");
    await status().locator(".codicon-circle-slash").waitFor();
    await status().hover();
    await code.page.locator(".monaco-hover", { hasText: "it is C++ (line 1" }).waitFor();
    assert.equal(await code.editor.locator(".squiggly-error").count(), 0);
  });

  it("lists the codes under Levels", async () => {
    await code.run("Preferences: Open User Settings");
    await code.page.locator(".settings-header .monaco-editor.focused").waitFor();
    await code.page.keyboard.insertText("@id:fuselens.levels");
    await code.page.locator(".setting-item-description", { hasText: /fusable-loops.*slow-loop-nest/ }).waitFor();
  });
});
