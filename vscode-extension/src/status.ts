// The status bar's item, and the list of findings and commands behind it.

import * as vscode from "vscode";
import { activeEditor } from "./documents";
import { Entry, findingEntries, problemsIn } from "./findings";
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
    const problems = problemsIn(document);
    const [icon, tooltip] = appearance(server, problems, files.get(document.uri.toString()));
    item.text = `$(${icon}) Fuselens${problems ? `: ${problems}` : ""}`;
    item.tooltip = tooltip;
    item.show();
  }

  async function showMenu(): Promise<void> {
    const entries = manifest.contributes.commands
      .filter(({ command }) => command !== "fuselens.applyPreview")
      .map(({ command, title }) => ({ command, label: title }));
    const isNeeded = ({ command }: { command: string }) => server.state === "missing" && command === "fuselens.install";
    entries.sort((one, other) => Number(isNeeded(other)) - Number(isNeeded(one)));
    const commands = entries.map(({ command, label }) => ({
      label,
      run: () => vscode.commands.executeCommand(command),
    }));
    // A server that is busy or stuck must not keep the commands from the user.
    const editor = activeEditor();
    const isIdle = editor && files.get(editor.document.uri.toString())?.state === "idle";
    const [problems, hints] = await findingEntries(server, isIdle ? editor : undefined);
    const sections = { "in Problems, best gain first": problems, commands, "minor, not in Problems": hints };
    const options = { title: "Fuselens", placeHolder: "Go to a finding, or run a command", matchOnDetail: true };
    const choice = await vscode.window.showQuickPick(Object.entries(sections).flatMap(section), options);
    await choice?.run?.();
  }

  return vscode.Disposable.from(
    item,
    vscode.commands.registerCommand("fuselens.showMenu", showMenu),
    vscode.window.onDidChangeActiveTextEditor(update),
    vscode.workspace.onDidOpenTextDocument(update),
    vscode.languages.onDidChangeDiagnostics(update),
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

function section([label, entries]: [string, Entry[]]): Entry[] {
  return entries.length ? [{ label, kind: vscode.QuickPickItemKind.Separator }, ...entries] : [];
}

function appearance(server: Server, problems: number, file?: FileStatus): [icon: string, tooltip: string] {
  if (server.state === "missing") return ["warning", "No server was found. Click to install it."];
  if (server.state === "stopped") return ["warning", "The server is not running. Click to restart it or read the log."];
  if (server.state === "starting") return ["sync~spin", "Starting"];
  if (!file) return ["check", "Ready"];
  if (file.state === "busy") return ["sync~spin", "Analysing"];
  if (file.skipped) return ["circle-slash", `This file is not analysed: ${file.skipped}.`];
  const found = problems ? `Findings in Problems: ${problems}. Click to list them.` : "No findings in Problems.";
  const counts = `${found}\nFunctions analysed: ${file.analysed} of ${file.functions}.`;
  const icon = problems ? "lightbulb" : "check";
  if (!file.target) return [icon, counts];
  const { triple, reason } = file.target;
  const caveat = triple ? "" : " Fixes hold for every common build.";
  return [icon, `${counts}\nTarget: ${triple || "unknown"}, because ${reason}.${caveat}`];
}
