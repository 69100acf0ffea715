// The panel's page. It holds no text of the user's: pictures arrive as messages.

import { randomUUID } from "node:crypto";
import * as vscode from "vscode";

const TABS = {
  graph: "Dependences",
  iterations: "Iterations",
  matrix: "Matrices",
  storage: "Lifetimes",
  stack: "Stack",
  traffic: "Traffic",
  flow: "Control flow",
  tasks: "Subtasks",
  tree: "Tree",
  chain: "Chain",
};

export function page(webview: vscode.Webview, root: vscode.Uri): string {
  const nonce = randomUUID();
  const address = (file: string) => webview.asWebviewUri(vscode.Uri.joinPath(root, file)).toString();
  const policy = `default-src 'none'; base-uri 'none'; form-action 'none'; img-src data:; style-src 'nonce-${nonce}'; script-src 'nonce-${nonce}'`;
  const tabs = Object.entries(TABS).map(
    ([view, name]) => `<button role="tab" aria-controls="picture" data-view="${view}">${name}</button>`,
  );
  return `<!DOCTYPE html>
<html lang="en">
<head>
  <meta charset="utf-8">
  <meta http-equiv="Content-Security-Policy" content="${policy}">
  <link rel="stylesheet" nonce="${nonce}" href="${address("media/panel.css")}">
  <title>Fuselens</title>
</head>
<body>
  <nav role="tablist" aria-label="Pictures">${tabs.join("")}</nav>
  <header>
    <span id="subject"></span>
    <label data-for="matrix">Matrix
      <select id="kind">
        <option value="S">S: direct dependences</option>
        <option value="SR">S_R: with weights</option>
        <option value="ST">S_T: indirect ones too</option>
        <option value="L">L: never both run</option>
      </select>
    </label>
    <label data-for="tasks">Workers <input id="workers" type="number" min="1" max="64" required></label>
    <label data-for="iterations storage stack traffic" title="Values for sizes, such as n=100, m=8">
      Sizes <input id="sizes" placeholder="n=100" spellcheck="false">
    </label>
    <fieldset id="export" disabled>
      <select id="format" aria-label="Format"></select>
      <button id="save">Save…</button>
      <button id="copy">Copy</button>
    </fieldset>
  </header>
  <div id="head"></div>
  <main id="picture" role="tabpanel"></main>
  <details id="key" hidden><summary>How to read this</summary><div></div></details>
  <script nonce="${nonce}" src="${address("dist/panel.js")}"></script>
</body>
</html>`;
}
