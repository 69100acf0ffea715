// Marks the statements that a lens points to, until the text changes or the cursor moves.

import * as vscode from "vscode";
import { HighlightArgument } from "./protocol";

export class Highlighter implements vscode.Disposable {
  private editor?: vscode.TextEditor;
  private readonly decoration = vscode.window.createTextEditorDecorationType({
    backgroundColor: new vscode.ThemeColor("editor.findMatchHighlightBackground"),
    outline: "1px dotted",
    outlineColor: new vscode.ThemeColor("editor.findMatchHighlightBorder"),
    overviewRulerColor: new vscode.ThemeColor("editorOverviewRuler.findMatchForeground"),
  });
  private readonly resources = vscode.Disposable.from(
    this.decoration,
    vscode.window.onDidChangeTextEditorSelection(({ textEditor }) => this.clear(textEditor.document)),
    vscode.workspace.onDidChangeTextDocument(({ document }) => this.clear(document)),
  );

  show({ ranges }: HighlightArgument): void {
    this.editor?.setDecorations(this.decoration, []);
    this.editor = vscode.window.activeTextEditor;
    const marked = ranges.map(
      ({ start, end }) => new vscode.Range(start.line, start.character, end.line, end.character),
    );
    this.editor?.setDecorations(this.decoration, marked);
  }

  dispose(): void {
    this.resources.dispose();
  }

  private clear(document: vscode.TextDocument): void {
    if (this.editor?.document !== document) return;
    this.editor.setDecorations(this.decoration, []);
    this.editor = undefined;
  }
}
