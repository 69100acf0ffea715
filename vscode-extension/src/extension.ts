// Puts the parts together.

import * as vscode from "vscode";
import { ExecuteCommandRequest } from "vscode-languageclient";
import { activeEditor } from "./documents";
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
  const previews = new Previews(server);

  context.subscriptions.push(
    log,
    panel,
    previews,
    registerLenses(server, panel, previews),
    registerStatus(server, context.extension.packageJSON as Manifest),
    vscode.commands.registerCommand("fuselens.fixFile", () => fixFile(server)),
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

async function fixFile(server: Server): Promise<void> {
  const document = activeEditor()?.document;
  if (!document) return;
  const client = await server.require();
  const uri = client.code2ProtocolConverter.asUri(document.uri);
  await client.sendRequest(ExecuteCommandRequest.type, { command: "fuselens.fixAll", arguments: [{ uri }] });
}
