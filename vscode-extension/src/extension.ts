// Puts the parts together.

import * as vscode from "vscode";
import { activeEditor, isServed } from "./documents";
import { Fixes } from "./fixes";
import { registerIndentation } from "./indent";
import { OwnCopy } from "./install";
import { registerLenses } from "./lenses";
import { Panel } from "./panel";
import { Previews } from "./preview";
import { Server } from "./server";
import { Manifest, registerStatus } from "./status";
import { toggle } from "./toggle";

let running: Server | undefined;

export function activate(context: vscode.ExtensionContext): void {
  const log = vscode.window.createOutputChannel("Fuselens", { log: true });
  const server = (running = new Server(new OwnCopy(context, log), log));
  const panel = new Panel(server, context.extensionUri);
  const fixes = new Fixes(server);
  const previews = new Previews(server, fixes);

  context.subscriptions.push(
    log,
    panel,
    previews,
    registerIndentation(),
    registerLenses(server, panel, fixes, previews),
    registerStatus(server, context.extension.packageJSON as Manifest),
    vscode.commands.registerCommand("fuselens.fixFile", () => fixFile(fixes)),
    vscode.commands.registerCommand("fuselens.toggleHints", () => toggle(server, "hints")),
    vscode.commands.registerCommand("fuselens.toggleLenses", () => toggle(server, "lenses")),
    vscode.commands.registerCommand("fuselens.restart", () => server.restart()),
    vscode.commands.registerCommand("fuselens.install", () => server.install()),
    vscode.commands.registerCommand("fuselens.showLog", () => log.show()),
    vscode.workspace.onDidOpenTextDocument(opened),
    vscode.workspace.onDidGrantWorkspaceTrust(() => server.isWanted && server.restart()),
    vscode.workspace.onDidChangeConfiguration(async (change) => {
      if (change.affectsConfiguration("fuselens.path") && server.isWanted) await server.restart();
      else if (change.affectsConfiguration("fuselens")) await server.settingsChanged();
    }),
  );
  vscode.workspace.textDocuments.forEach(opened);

  function opened(document: vscode.TextDocument): void {
    if (isServed(document)) server.want();
    else if (document.languageId === "cpp" && document.uri.scheme === "file") explainCPlusPlus(context.globalState);
  }
}

export async function deactivate(): Promise<void> {
  await running?.stop();
}

/** Once, and not again in later sessions. */
function explainCPlusPlus(state: vscode.Memento): void {
  if (state.get("explainedCPlusPlus")) return;
  void state.update("explainedCPlusPlus", true);
  void vscode.window.showInformationMessage("Fuselens does not analyse C++, only C, its headers and pseudocode.");
}

async function fixFile(fixes: Fixes): Promise<void> {
  const document = activeEditor()?.document;
  if (document) await fixes.applyAll(document);
}
