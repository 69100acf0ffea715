// VS Code outdents a line of pseudocode as soon as it reads `end`. This puts it back if that grows into `endpoint`.

import * as vscode from "vscode";
import { indentationRules } from "../language/configuration.json";

const { pattern, flags } = indentationRules.decreaseIndentPattern;
const closer = new RegExp(pattern, flags);

export function registerIndentation(): vscode.Disposable {
  let outdented: { document: vscode.TextDocument; line: number; removed: string } | undefined;

  return vscode.workspace.onDidChangeTextDocument(({ document, contentChanges: [change, ...others], reason }) => {
    const editor = vscode.window.activeTextEditor;
    if (!change || document.languageId !== "pseudocode" || editor?.document !== document) return;
    const { line, character } = change.range.start;
    const isTyped = !reason && !others.length && change.range.isSingleLine && !change.text.includes("\n");
    const isSameLine = outdented?.document === document && outdented.line === line;
    if (isTyped && character === 0) {
      // The editor replaces the start of the line by less indentation, the same letters, and the one that was typed.
      const count = change.rangeLength - (change.text.length - 1);
      const removed = (editor.options.insertSpaces ? " " : "\t").repeat(Math.max(0, count));
      outdented = removed && closer.test(change.text) ? { document, line, removed } : undefined;
    } else if (!isTyped || !isSameLine) {
      outdented = undefined;
    } else if (outdented && change.text && !closer.test(document.lineAt(line).text)) {
      // An edit that the next key overtakes is dropped, and that key tries again.
      const { removed } = outdented;
      const start = new vscode.Position(line, 0);
      void editor.edit((edit) => edit.insert(start, removed), { undoStopBefore: false, undoStopAfter: false });
    }
  });
}
