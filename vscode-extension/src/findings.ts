// The active file's findings, as the status item counts and lists them.

import * as vscode from "vscode";
import { DiagnosticSeverity } from "vscode-languageclient";
import { Finding, findingsRequest } from "./protocol";
import { Server } from "./server";

export interface Entry extends vscode.QuickPickItem {
  run?: () => Thenable<unknown>;
}

const ICONS = ["", "error", "warning", "info", "ellipsis"];

/** Counts what the Problems view shows, which leaves out hints. */
export function problemsIn(document: vscode.TextDocument): number {
  return vscode.languages
    .getDiagnostics(document.uri)
    .filter(({ source, severity }) => source === "fuselens" && severity !== vscode.DiagnosticSeverity.Hint).length;
}

/** Those in Problems and the others, each in the server's order. */
export async function findingEntries(server: Server, editor?: vscode.TextEditor): Promise<[Entry[], Entry[]]> {
  const { client } = server;
  if (!client || !editor) return [[], []];
  const textDocument = client.code2ProtocolConverter.asTextDocumentIdentifier(editor.document);
  const findings = await client.sendRequest(findingsRequest, { textDocument });
  const entries = (hints: boolean) =>
    findings
      .filter(({ severity }) => (severity === DiagnosticSeverity.Hint) === hints)
      .map((finding) => entryFor(finding, editor));
  return [entries(false), entries(true)];
}

function entryFor({ range, message, severity, function: name }: Finding, editor: vscode.TextEditor): Entry {
  const start = new vscode.Position(range.start.line, range.start.character);
  const text = typeof message === "string" ? message : message.value;
  return {
    label: `$(${ICONS[severity ?? 0]}) Line ${start.line + 1}${name ? `, in ${withoutIcons(name)}` : ""}`,
    detail: withoutIcons(text.replaceAll("`", "")),
    run: () =>
      vscode.window.showTextDocument(editor.document, {
        viewColumn: editor.viewColumn,
        selection: new vscode.Range(start, start),
      }),
  };
}

function withoutIcons(text: string): string {
  return text.replaceAll("$(", "\\$(");
}
