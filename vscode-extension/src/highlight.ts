// Marks the statements that a lens points to, until the text changes or the cursor moves.

import * as vscode from "vscode";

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
    vscode.workspace.onDidChangeTextDocument(({ document, contentChanges }) => {
      if (contentChanges.length) this.clear(document);
    }),
  );

  show(document: vscode.TextDocument, ranges: vscode.Range[]): void {
    this.editor?.setDecorations(this.decoration, []);
    const { activeTextEditor, visibleTextEditors } = vscode.window;
    this.editor = [activeTextEditor, ...visibleTextEditors].find((editor) => editor?.document === document);
    this.editor?.setDecorations(this.decoration, ranges);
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
