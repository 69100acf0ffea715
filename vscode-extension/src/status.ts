// The status bar's item, and the menu behind it.

import * as vscode from "vscode";
import { activeEditor } from "./documents";
import { FileStatus } from "./protocol";
import { Server } from "./server";

export interface Manifest {
  contributes: { commands: { command: string; title: string }[] };
}

export function registerStatus(server: Server, manifest: Manifest): vscode.Disposable {
  const item = vscode.window.createStatusBarItem("fuselens.status", vscode.StatusBarAlignment.Right);
  item.name = "Fuselens";
  item.command = "fuselens.showMenu";
  const files = new Map<string, FileStatus>();

  function update(): void {
    const document = activeEditor()?.document;
    if (!document) return item.hide();
    const [icon, tooltip] = appearance(server, files.get(document.uri.toString()));
    item.text = `$(${icon}) Fuselens`;
    item.tooltip = tooltip;
    item.show();
  }

  async function showMenu(): Promise<void> {
    const entries = manifest.contributes.commands
      .filter(({ command }) => command !== "fuselens.applyPreview")
      .map(({ command, title }) => ({ command, label: title }));
    const choice = await vscode.window.showQuickPick(entries, { title: "Fuselens" });
    if (choice) await vscode.commands.executeCommand(choice.command);
  }

  return vscode.Disposable.from(
    item,
    vscode.commands.registerCommand("fuselens.showMenu", showMenu),
    vscode.window.onDidChangeActiveTextEditor(update),
    vscode.workspace.onDidOpenTextDocument(update),
    vscode.workspace.onDidCloseTextDocument((document) => files.delete(document.uri.toString())),
    server.onState(() => {
      files.clear();
      update();
    }),
    server.onFileStatus((status) => {
      files.set(vscode.Uri.parse(status.uri).toString(), status);
      update();
    }),
  );
}

function appearance(server: Server, file?: FileStatus): [icon: string, tooltip: string] {
  if (server.state === "stopped") return ["warning", "The server is not running. Click to restart it or read the log."];
  if (server.state === "starting") return ["sync~spin", "Starting"];
  if (!file) return ["check", "Ready"];
  if (file.state === "busy") return ["sync~spin", "Analysing"];
  const counts = `Functions analysed: ${file.analysed} of ${file.functions}. Findings: ${file.findings}.`;
  if (!file.target) return ["check", counts];
  const { triple, reason } = file.target;
  const caveat = triple ? "" : " Fixes hold for every common build.";
  return ["check", `${counts}\nTarget: ${triple || "unknown"}, because ${reason}.${caveat}`];
}
