// Real VS Code for a test: code-server on loopback, with the built .vsix installed, in headless Chromium.

import { execFileSync, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import fs from "node:fs";
import { createRequire } from "node:module";
import os from "node:os";
import path from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";

export const repository = fileURLToPath(new URL("../..", import.meta.url));
export const serverProgram = process.env.FUSELENS ?? path.join(repository, ".venv/bin/fuselens");

const extension = path.join(repository, "vscode-extension");
const require = createRequire(path.join(extension, "package.json"));
const editorFolder = path.join(repository, ".editors/code-server/bin");
const codeServer = path.join(editorFolder, "code-server");
const pathFolders = process.env.PATH.split(path.delimiter);

const PATIENCE_MS = 120_000;
const CHROMIUM_FLAGS = [
  "--disable-gpu",
  "--disable-quic",
  "--no-first-run",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
];
const USER_SETTINGS = {
  "chat.disableAIFeatures": true,
  "editor.cursorBlinking": "solid",
  "editor.minimap.enabled": false,
  "extensions.autoCheckUpdates": false,
  "extensions.ignoreRecommendations": true,
  "files.autoSave": "off",
  "git.enabled": false,
  "json.schemaDownload.enable": false,
  "remote.autoForwardPorts": false,
  "security.workspace.trust.enabled": false,
  "security.workspace.trust.startupPrompt": "never",
  "telemetry.telemetryLevel": "off",
  "workbench.reduceMotion": "on",
  "workbench.secondarySideBar.defaultVisibility": "hidden",
  "workbench.startupEditor": "none",
};

export function example(name) {
  return fs.readFileSync(path.join(repository, "examples", name), "utf8");
}

export function fixture(name) {
  return fs.readFileSync(path.join(repository, "tests/editors/files", name), "utf8");
}

export class Workbench {
  home = fs.mkdtempSync(path.join(os.tmpdir(), "fuselens-vscode-"));
  project = path.join(this.home, "project");
  /** Requests that the page made to anywhere but the editor itself. */
  foreignRequests = [];
  policyViolations = [];

  /** `files` go into the project's folder; one named *.code-workspace is opened in place of that folder. */
  async start({ files, server, settings = {}, viewport = { width: 1400, height: 860 } }) {
    for (const [name, text] of Object.entries(files)) this.write(path.join("project", name), text);
    this.write("data/User/settings.json", JSON.stringify({ ...USER_SETTINGS, ...settings }));
    // A remote window, which this is, takes a machine's paths only from that machine's settings.
    this.write("data/Machine/settings.json", JSON.stringify({ "fuselens.path": server }));
    const password = randomUUID();
    const address = await this.startServer(password);

    const executablePath = pathFolders.map((folder) => path.join(folder, "chromium")).find(fs.existsSync);
    this.browser = await require("playwright-core").chromium.launch({ executablePath, args: CHROMIUM_FLAGS });
    const context = await this.browser.newContext({ viewport });
    context.setDefaultTimeout(PATIENCE_MS);
    await context.request.post(`${address}login`, { form: { password } });
    this.page = await context.newPage();
    this.page.on("request", (request) => {
      // A webview's own files have such an address, and never leave the browser's service worker.
      const local = request.url().startsWith(address) || /^blob:|^data:|\.vscode-resource\./.test(request.url());
      if (!local) this.foreignRequests.push(request.url());
    });
    this.page.on("console", (message) => {
      if (/Content Security Policy.*nonce-/s.test(message.text())) this.policyViolations.push(message.text());
    });
    const workspace = Object.keys(files).find((name) => name.endsWith(".code-workspace"));
    const target = workspace ? `workspace=${path.join(this.project, workspace)}` : `folder=${this.project}`;
    await this.page.goto(`${address}?${target}`);
    await this.page.locator(".explorer-item").first().waitFor();
  }

  async startServer(password) {
    const withoutServer = pathFolders.filter((folder) => !fs.existsSync(path.join(folder, "fuselens")));
    const env = {
      ...process.env,
      // Each test decides whether there is a server to find.
      PATH: [editorFolder, path.join(this.home, "bin"), ...withoutServer].join(":"),
      VSCODE_CLI: "1", // Otherwise a login shell's PATH takes its place.
      VIRTUAL_ENV: "",
      CONDA_PREFIX: "",
      XDG_DATA_HOME: this.home,
      EXTENSIONS_GALLERY: "{}",
      PASSWORD: password,
    };
    const folders = { config: "config.yaml", "user-data-dir": "data", "extensions-dir": "extensions" };
    const flags = Object.entries(folders).map(([flag, name]) => `--${flag}=${path.join(this.home, name)}`);
    flags.push("--disable-telemetry", "--disable-update-check", "--disable-proxy");
    this.addClangd();
    execFileSync(codeServer, [...flags, "--install-extension", path.join(extension, "fuselens.vsix")], { env });
    const options = { env, detached: true, stdio: ["ignore", "pipe", "ignore"] };
    this.server = spawn(codeServer, [...flags, "--bind-addr=127.0.0.1:0"], options);
    for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => this.stop().finally(() => process.exit(1)));
    return new Promise((resolve, reject) => {
      this.server.on("exit", () => reject(new Error("code-server ended before it listened")));
      createInterface({ input: this.server.stdout }).on("line", (line) => {
        const address = /listening on (http:\S+)/.exec(line)?.[1];
        if (address) resolve(address);
      });
    });
  }

  addClangd() {
    const source = path.join(repository, "tests/editors/clangd-extension");
    const target = path.join(this.home, "extensions/fuselens.clangd-beside-0.0.0");
    require("esbuild").buildSync({
      entryPoints: [path.join(source, "extension.js")],
      nodePaths: [path.join(extension, "node_modules")],
      outdir: target,
      bundle: true,
      platform: "node",
      external: ["vscode"],
    });
    fs.copyFileSync(path.join(source, "package.json"), path.join(target, "package.json"));
  }

  async stop() {
    await this.browser?.close();
    if (this.server?.exitCode === null) {
      process.kill(-this.server.pid, "SIGKILL");
      await once(this.server, "exit");
    }
    const logs = path.join(this.home, "data/logs");
    if (fs.existsSync(logs)) fs.cpSync(logs, path.join(repository, "build/vscode-logs"), { recursive: true });
    fs.rmSync(this.home, { recursive: true, force: true, maxRetries: 5 });
  }

  /** Kept in build/screenshots, to show what a test saw last. */
  async screenshot(name) {
    await this.page?.screenshot({
      path: path.join(repository, "build/screenshots", `${name.replace(/\W+/g, "-")}.png`),
    });
  }

  write(name, text) {
    const file = path.join(this.home, name);
    fs.mkdirSync(path.dirname(file), { recursive: true });
    fs.writeFileSync(file, text, { mode: text.startsWith("#!") ? 0o755 : 0o644 });
  }

  /** The source editor of the first column. */
  get editor() {
    return this.page.locator(".editor-group-container").first().locator(".editor-instance > .monaco-editor");
  }

  get panel() {
    return this.page.frameLocator("iframe.webview").frameLocator("#active-frame");
  }

  /** A rendered line, with its hints. */
  line(text) {
    return this.editor.locator(".view-line", { hasText: text }).first();
  }

  lens(title) {
    return this.editor.locator(".codelens-decoration a", { hasText: title }).first();
  }

  notification(text) {
    return this.page.locator(".notification-toast", { hasText: text });
  }

  async open(name) {
    await this.page
      .locator(".editor-group-container")
      .first()
      .click({ position: { x: 300, y: 480 } });
    await this.page.locator(".explorer-item", { hasText: name }).dblclick();
    await this.editor.and(this.page.locator(`[data-uri$="/${name}"]`)).waitFor();
  }

  async run(command) {
    await this.quickInput(`>${command}`);
    await this.page
      .locator(".quick-input-list .label-name", { hasText: new RegExp(`(^|: )${command}$`) })
      .first()
      .click();
  }

  async revert() {
    await this.run("File: Revert File");
    await this.page.locator(".tab.active.dirty").waitFor({ state: "detached" });
  }

  /** Saves the active file, which has changes, and gives its text. */
  async saved(name) {
    await this.page.locator(".tab.active.dirty").waitFor();
    await this.run("File: Save");
    await this.page.locator(".tab.active.dirty").waitFor({ state: "detached" });
    return fs.readFileSync(path.join(this.project, name), "utf8");
  }

  /** The mouse stays where it is, whatever the first click does. */
  async clickTwice(target, gapMs) {
    await target.hover();
    const { mouse } = this.page;
    await Promise.all([mouse.down(), mouse.up()]);
    await this.page.waitForTimeout(gapMs);
    await Promise.all([mouse.down({ clickCount: 2 }), mouse.up({ clickCount: 2 })]);
  }

  async goTo(line, column = 1) {
    await this.page.locator(".editor-group-container").first().locator(".tab.active .label-name").click();
    await this.quickInput(`:${line}:${column}`);
    // Enter does nothing until the list has its entry, and keys reach the editor only once the list has gone.
    await this.page.locator(".quick-input-list .focused", { hasText: new RegExp(`line ${line}\\b`) }).waitFor();
    await this.page.keyboard.press("Enter");
    await this.editor.and(this.page.locator(".focused")).waitFor();
    await this.cursorAt(line);
  }

  async quickInput(text) {
    await this.page.locator(".command-center-center").click();
    await this.page.locator(".quick-input-box input").fill(text);
  }

  async cursorAt(line) {
    await this.page.locator("[id='status.editor.selection']", { hasText: `Ln ${line},` }).waitFor();
  }
}
