import * as vscode from "vscode";

export const selector = [
  ...["c", "pseudocode"].flatMap((language) => ["file", "untitled"].map((scheme) => ({ language, scheme }))),
  // VS Code takes a header for C++. The server tells by its text whether it is.
  { language: "cpp", scheme: "file", pattern: "**/*.h" },
];

export function isServed(document: vscode.TextDocument): boolean {
  return vscode.languages.match(selector, document) > 0;
}

export function activeEditor(): vscode.TextEditor | undefined {
  const editor = vscode.window.activeTextEditor;
  return editor && isServed(editor.document) ? editor : undefined;
}

export function describe(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** Notifications turn `[label](address)` into a link, which text from a project's files must not become. */
export function withoutLinks(message: string): string {
  return message.replaceAll("](", "] (");
}
