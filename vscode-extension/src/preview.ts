// Shows a fix as a diff, and applies it on request.

import * as vscode from "vscode";
import { CodeAction, CodeActionRequest, CodeActionResolveRequest, Command } from "vscode-languageclient";
import { TextDocument } from "vscode-languageserver-textdocument";
import { activeEditor } from "./documents";
import { Fixes } from "./fixes";
import { Server } from "./server";

const SCHEME = "fuselens-preview";
const PICKING = { title: "Preview a Fix", matchOnDetail: true };
const PROMISES = {
  "quickfix.": "Quick fix: keeps the results, and gains something",
  "refactor.rewrite.": "Refactoring: keeps the results",
  "refactor.assume.": "Right only if the assumption in its title holds",
};

interface Shown {
  document: vscode.TextDocument;
  version: number;
  fix: unknown;
  after: string;
}

export class Previews implements vscode.Disposable {
  private readonly shown = new Map<string, Shown>();
  private count = 0;
  private readonly resources = vscode.Disposable.from(
    vscode.workspace.registerTextDocumentContentProvider(SCHEME, {
      provideTextDocumentContent: (uri) => this.shown.get(uri.toString())?.after,
    }),
    vscode.workspace.onDidCloseTextDocument(({ uri }) => {
      // A change of language closes the document too, though its tab stays.
      if (!tabsOf(uri).length) this.shown.delete(uri.toString());
    }),
    vscode.commands.registerCommand("fuselens.previewFix", () => this.choose()),
    vscode.commands.registerCommand("fuselens.applyPreview", (uri?: vscode.Uri) =>
      this.apply(uri ?? vscode.window.activeTextEditor?.document.uri),
    ),
  );

  constructor(
    private readonly server: Server,
    private readonly fixes: Fixes,
  ) {}

  dispose(): void {
    this.resources.dispose();
  }

  /** Offers the actions at the cursor or, if there are none, those of the whole file. */
  private async choose(): Promise<void> {
    const editor = activeEditor();
    if (!editor) return;
    const { document, selection } = editor;
    let actions = await this.actionsIn(document, selection);
    if (!actions.length) actions = await this.actionsIn(document, new vscode.Range(0, 0, document.lineCount, 0));
    if (!actions.length) return void vscode.window.showInformationMessage("Fuselens has no fix for this file.");
    const entries = actions.map((action) => ({
      action,
      label: action.title,
      detail: `${placeOf(action)} · ${promiseOf(action)}`,
    }));
    const choice = entries.length > 1 ? await vscode.window.showQuickPick(entries, PICKING) : entries[0];
    if (choice) await this.show(document, choice.action);
  }

  private async actionsIn(document: vscode.TextDocument, range: vscode.Range): Promise<CodeAction[]> {
    const client = await this.server.require();
    const found = await client.sendRequest(CodeActionRequest.type, {
      textDocument: client.code2ProtocolConverter.asTextDocumentIdentifier(document),
      range: client.code2ProtocolConverter.asRange(range),
      context: { diagnostics: [] },
    });
    return (found ?? []).filter((action): action is CodeAction => !Command.is(action) && !action.disabled);
  }

  async show(document: vscode.TextDocument, action: CodeAction): Promise<void> {
    const client = await this.server.require();
    const { uri, version } = document;
    const before = TextDocument.create(uri.toString(), document.languageId, version, document.getText());
    const resolved = await client.sendRequest(CodeActionResolveRequest.type, action);
    const edit = await client.protocol2CodeConverter.asWorkspaceEdit(resolved.edit ?? {});
    const after = TextDocument.applyEdits(before, edit.get(uri));
    const preview = uri.with({ scheme: SCHEME, query: String(++this.count) });
    this.shown.set(preview.toString(), { document, version, fix: action.data, after });
    await vscode.commands.executeCommand("vscode.diff", uri, preview, `Preview: ${action.title}`);
  }

  private async apply(preview?: vscode.Uri): Promise<void> {
    const shown = preview && this.shown.get(preview.toString());
    if (!shown) return;
    const { document, version, fix } = shown;
    await this.fixes.click(document, preview.toString(), async () => {
      if (document.isClosed || document.version !== version) {
        return void vscode.window.showWarningMessage("The file has changed since this preview. Preview the fix again.");
      }
      await this.fixes.apply(fix);
      if (document.version === version) return; // The server has said why.
      await vscode.window.showTextDocument(document, { preview: false });
      await vscode.window.tabGroups.close(tabsOf(preview));
    });
  }
}

function placeOf(action: CodeAction): string {
  const [first, last] = (action.data as { lines: [number, number] }).lines;
  return first === last ? `line ${first}` : `lines ${first}–${last}`;
}

function promiseOf(action: CodeAction): string {
  return Object.entries(PROMISES).find(([kind]) => action.kind?.startsWith(kind))?.[1] ?? "";
}

function tabsOf(preview: vscode.Uri): vscode.Tab[] {
  return vscode.window.tabGroups.all
    .flatMap((group) => group.tabs)
    .filter(
      ({ input }) => input instanceof vscode.TabInputTextDiff && input.modified.toString() === preview.toString(),
    );
}
