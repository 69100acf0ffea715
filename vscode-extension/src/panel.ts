// The panel of pictures, which follows the cursor and the edits.

import * as vscode from "vscode";
import { activeEditor, describe, isServed, withoutLinks } from "./documents";
import { exportPicture, noteCopied, Shown } from "./exports";
import { Choice, Content, Spot, ToExtension, ToPage } from "./messages";
import { page } from "./page";
import { viewRequest, viewsRequest } from "./protocol";
import { Server } from "./server";

const VIEW_TYPE = "fuselens.panel";
const PAUSE_MS = 150;

interface Place {
  document: vscode.TextDocument;
  position: vscode.Position;
}

export class Panel implements vscode.Disposable {
  private panel?: vscode.WebviewPanel;
  /** Unset until the page has loaded. */
  private choice?: Choice;
  private requestedView?: string;
  private place?: Place;
  private shown?: Shown;
  private views?: { name: string; formats: string[] }[];
  private timer?: NodeJS.Timeout;
  private request?: vscode.CancellationTokenSource;
  private readonly resources: vscode.Disposable;

  constructor(
    private readonly server: Server,
    private readonly root: vscode.Uri,
  ) {
    this.resources = vscode.Disposable.from(
      vscode.commands.registerCommand("fuselens.openPanel", () => this.open()),
      vscode.window.registerWebviewPanelSerializer(VIEW_TYPE, {
        deserializeWebviewPanel: (panel) => Promise.resolve(this.adopt(panel)),
      }),
      vscode.window.onDidChangeActiveTextEditor(() => this.follow(activeEditor())),
      vscode.window.onDidChangeTextEditorSelection(() => this.follow(activeEditor())),
      // A document outlives its last tab, often by minutes.
      vscode.window.tabGroups.onDidChangeTabs(() => this.leaveIfClosed()),
      vscode.window.onDidChangeVisibleTextEditors(() => this.leaveIfClosed()),
      vscode.workspace.onDidCloseTextDocument(() => this.leaveIfClosed()),
      server.onState(() => {
        this.views = undefined;
        this.refreshSoon();
      }),
      server.onFileStatus(({ state }) => state === "idle" && this.refreshSoon()),
    );
  }

  open(view?: string, position?: vscode.Position): void {
    this.requestedView = view;
    const editor = activeEditor();
    if (this.panel) {
      this.panel.reveal(this.wouldCover(editor) ? vscode.ViewColumn.Beside : undefined, true);
    } else {
      const where = { viewColumn: vscode.ViewColumn.Beside, preserveFocus: true };
      this.adopt(vscode.window.createWebviewPanel(VIEW_TYPE, "Fuselens", where));
    }
    this.follow(editor, position);
  }

  dispose(): void {
    clearTimeout(this.timer);
    this.resources.dispose();
  }

  private adopt(panel: vscode.WebviewPanel): void {
    this.follow(someEditor());
    this.panel = panel;
    const localResourceRoots = ["dist", "media"].map((folder) => vscode.Uri.joinPath(this.root, folder));
    panel.webview.options = { enableScripts: true, localResourceRoots };
    panel.webview.html = page(panel.webview, this.root);
    panel.webview.onDidReceiveMessage((message: ToExtension) => this.receive(message).catch(complain));
    panel.onDidChangeViewState(() => {
      // A hidden page is thrown away, and reports its choice again when it comes back.
      if (!panel.visible) this.choice = undefined;
    });
    panel.onDidDispose(() => (this.panel = this.choice = undefined));
  }

  private async receive(message: ToExtension): Promise<void> {
    switch (message.type) {
      case "choose":
        this.choice = message.choice;
        return this.refresh();
      case "reveal":
        return this.reveal(message);
      case "export":
        return this.shown && exportPicture(this.server, this.shown, message);
      case "failed":
        return complain(message.cause);
      case "copied":
        return noteCopied("png");
    }
  }

  private async reveal({ line: number, column, file }: Spot): Promise<void> {
    if (!this.place) return;
    const viewColumn = columnOf(this.place.document);
    const document = file ? await vscode.workspace.openTextDocument(file) : this.place.document;
    const line = document.lineAt(Math.min(number, document.lineCount) - 1);
    // The server's columns count characters, and the editor's count UTF-16 units.
    const before = column === undefined ? undefined : [...line.text].slice(0, column - 1).join("");
    const start = line.range.start.with({ character: before?.length ?? line.firstNonWhitespaceCharacterIndex });
    await vscode.window.showTextDocument(document, { viewColumn, selection: new vscode.Range(start, start) });
  }

  /** Stays on the last source file while the focus is elsewhere. */
  private follow(editor?: vscode.TextEditor, position?: vscode.Position): void {
    if (!editor) return;
    // Once the last file has closed, the panel's group is the only one, and the next file opens on top of it.
    if (!this.place && this.wouldCover(editor)) this.panel?.reveal(vscode.ViewColumn.Beside, true);
    this.place = { document: editor.document, position: position ?? editor.selection.active };
    this.refreshSoon();
  }

  private wouldCover(editor?: vscode.TextEditor): boolean {
    return editor?.viewColumn !== undefined && editor.viewColumn === this.panel?.viewColumn;
  }

  private leaveIfClosed(): void {
    const document = this.place?.document;
    if (!document || (!document.isClosed && isServed(document) && columnOf(document))) return;
    this.place = undefined;
    this.follow(someEditor());
    this.refreshSoon();
  }

  private refreshSoon(): void {
    clearTimeout(this.timer);
    if (this.choice) this.timer = setTimeout(() => void this.refresh(), PAUSE_MS);
  }

  private async refresh(): Promise<void> {
    this.request?.cancel();
    if (!this.choice) return;
    if (this.requestedView) {
      this.post({ type: "select", view: this.requestedView });
      this.requestedView = undefined;
      return;
    }
    const { choice } = this;
    const { token } = (this.request = new vscode.CancellationTokenSource());
    const answer = await this.ask(choice, token);
    if (!answer || token.isCancellationRequested) return;
    const { shown, ...content } = answer;
    this.shown = shown;
    this.post({ type: "show", view: choice.view, ...content });
  }

  private async ask(
    choice: Choice,
    token: vscode.CancellationToken,
  ): Promise<(Content & { shown?: Shown }) | undefined> {
    const { client, state } = this.server;
    if (!client) return { subject: "", notice: state === "starting" ? "Starting…" : "The server is not running." };
    if (!this.place) return { subject: "", notice: "Open a C or pseudocode file." };
    const { document, position } = this.place;
    const { version } = document;
    const file = document.uri.path.split("/").at(-1) ?? "";
    const place = client.code2ProtocolConverter.asTextDocumentPositionParams(document, position);
    const params = { ...place, ...choice, format: "svg" };
    try {
      const result = await client.sendRequest(viewRequest, params, token);
      const subject = result.function ? `${result.function} in ${file}` : file;
      if (result.refusal) return { subject, notice: result.refusal };
      this.views ??= await client.sendRequest(viewsRequest, token);
      const formats = this.views.find(({ name }) => name === choice.view)?.formats;
      return {
        subject,
        svg: result.text,
        formats,
        shown: { params, source: document.uri, name: result.function ?? "" },
      };
    } catch (error) {
      // A newer edit ends the request, and its own analysis brings the next picture.
      return document.version === version ? { subject: file, notice: describe(error) } : undefined;
    }
  }

  private post(message: ToPage): void {
    void this.panel?.webview.postMessage(message);
  }
}

function someEditor(): vscode.TextEditor | undefined {
  return activeEditor() ?? vscode.window.visibleTextEditors.find((editor) => isServed(editor.document));
}

/** Where the document is open now. Columns are renumbered whenever a group closes. */
function columnOf(document: vscode.TextDocument): vscode.ViewColumn | undefined {
  const holds = ({ input }: vscode.Tab) =>
    input instanceof vscode.TabInputText && input.uri.toString() === document.uri.toString();
  const editor = [vscode.window.activeTextEditor, ...vscode.window.visibleTextEditors].find(
    (one) => one?.document === document,
  );
  if (editor) return editor.viewColumn ?? vscode.ViewColumn.One;
  return vscode.window.tabGroups.all.find((group) => group.tabs.some(holds))?.viewColumn;
}

function complain(error: unknown): void {
  void vscode.window.showErrorMessage(withoutLinks(`Fuselens: ${describe(error)}`));
}
