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
  const policy = `default-src 'none'; base-uri 'none'; form-action 'none'; style-src 'nonce-${nonce}'; script-src 'nonce-${nonce}'`;
  const tabs = Object.entries(TABS).map(([view, name]) => `<button role="tab" data-view="${view}">${name}</button>`);
  return `<!DOCTYPE html>
<html lang="en">
<head>
  <meta charset="utf-8">
  <meta http-equiv="Content-Security-Policy" content="${policy}">
  <link rel="stylesheet" nonce="${nonce}" href="${address("media/panel.css")}">
  <title>Fuselens</title>
</head>
<body>
  <nav role="tablist">${tabs.join("")}</nav>
  <header>
    <span id="subject"></span>
    <label data-for="matrix">Matrix
      <select id="kind">
        <option value="S">S: arcs</option>
        <option value="SR">S_R: weights</option>
        <option value="ST">S_T: paths</option>
        <option value="L">L: incompatible</option>
      </select>
    </label>
    <label data-for="tasks">Workers <input id="workers" type="number" min="1" max="64" required></label>
    <label><input id="fit" type="checkbox"> Fit</label>
  </header>
  <main id="picture" role="tabpanel"></main>
  <script nonce="${nonce}" src="${address("dist/panel.js")}"></script>
</body>
</html>`;
}
