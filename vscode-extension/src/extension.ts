// Puts the parts together.

import * as vscode from "vscode";
import { activeEditor } from "./documents";
import { Fixes } from "./fixes";
import { OwnCopy } from "./install";
import { registerLenses } from "./lenses";
import { Panel } from "./panel";
import { Previews } from "./preview";
import { Server } from "./server";
import { toggle } from "./settings";
import { Manifest, registerStatus } from "./status";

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
    registerLenses(server, panel, fixes, previews),
    registerStatus(server, context.extension.packageJSON as Manifest),
    vscode.commands.registerCommand("fuselens.fixFile", () => fixFile(fixes)),
    vscode.commands.registerCommand("fuselens.toggleHints", () => toggle("hints")),
    vscode.commands.registerCommand("fuselens.toggleLenses", () => toggle("lenses")),
    vscode.commands.registerCommand("fuselens.restart", () => server.restart()),
    vscode.commands.registerCommand("fuselens.showLog", () => log.show()),
    vscode.workspace.onDidGrantWorkspaceTrust(() => server.restart()),
    vscode.workspace.onDidChangeConfiguration(async (change) => {
      if (change.affectsConfiguration("fuselens.path")) await server.restart();
      else if (change.affectsConfiguration("fuselens")) await server.settingsChanged();
    }),
  );
  void server.restart();
}

export async function deactivate(): Promise<void> {
  await running?.stop();
}

async function fixFile(fixes: Fixes): Promise<void> {
  const document = activeEditor()?.document;
  if (document) await fixes.applyAll(document);
}
