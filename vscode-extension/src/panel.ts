// The panel of pictures, which follows the cursor and the edits.

import * as vscode from "vscode";
import { activeEditor, describe, isServed } from "./documents";
import { Choice, ToExtension, ToPage } from "./messages";
import { page } from "./page";
import { viewRequest } from "./protocol";
import { Server } from "./server";

const VIEW_TYPE = "fuselens.panel";
const PAUSE_MS = 150;

interface Place {
  document: vscode.TextDocument;
  position: vscode.Position;
  column?: vscode.ViewColumn;
}

export class Panel implements vscode.Disposable {
  private panel?: vscode.WebviewPanel;
  /** Unset until the page has loaded. */
  private choice?: Choice;
  private requestedView?: string;
  private place?: Place;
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
      server.onState(() => this.refreshSoon()),
      server.onFileStatus(({ state }) => state === "idle" && this.refreshSoon()),
    );
  }

  open(view?: string, position?: vscode.Position): void {
    this.requestedView = view;
    if (this.panel) {
      this.panel.reveal(undefined, true);
    } else {
      const where = { viewColumn: vscode.ViewColumn.Beside, preserveFocus: true };
      this.adopt(vscode.window.createWebviewPanel(VIEW_TYPE, "Fuselens", where));
    }
    this.follow(activeEditor(), position);
  }

  dispose(): void {
    clearTimeout(this.timer);
    this.resources.dispose();
  }

  private adopt(panel: vscode.WebviewPanel): void {
    this.panel = panel;
    const localResourceRoots = ["dist", "media"].map((folder) => vscode.Uri.joinPath(this.root, folder));
    panel.webview.options = { enableScripts: true, localResourceRoots };
    panel.webview.html = page(panel.webview, this.root);
    panel.webview.onDidReceiveMessage((message: ToExtension) => this.receive(message));
    panel.onDidChangeViewState(() => {
      // A hidden page is thrown away, and reports its choice again when it comes back.
      if (!panel.visible) this.choice = undefined;
    });
    panel.onDidDispose(() => (this.panel = this.choice = undefined));
    this.follow(activeEditor() ?? vscode.window.visibleTextEditors.find((editor) => isServed(editor.document)));
  }

  private async receive(message: ToExtension): Promise<void> {
    if (message.type === "choose") {
      this.choice = message.choice;
      await this.refresh();
    } else if (this.place) {
      const { column } = this.place;
      const document = message.file ? await vscode.workspace.openTextDocument(message.file) : this.place.document;
      const line = document.lineAt(Math.min(message.line, document.lineCount) - 1);
      const start = line.range.start.with({ character: line.firstNonWhitespaceCharacterIndex });
      await vscode.window.showTextDocument(document, { viewColumn: column, selection: new vscode.Range(start, start) });
    }
  }

  /** Stays on the last source file while the focus is elsewhere. */
  private follow(editor?: vscode.TextEditor, position?: vscode.Position): void {
    if (!editor) return;
    this.place = {
      document: editor.document,
      position: position ?? editor.selection.active,
      column: editor.viewColumn,
    };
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
    const { token } = (this.request = new vscode.CancellationTokenSource());
    const content = await this.content(this.choice, token);
    if (content && !token.isCancellationRequested) this.post({ type: "show", ...content });
  }

  private async content(choice: Choice, token: vscode.CancellationToken) {
    const { client, state } = this.server;
    if (!client) return { subject: "", notice: state === "starting" ? "Starting…" : "The server is not running." };
    if (!this.place || this.place.document.isClosed) return { subject: "", notice: "Open a C or pseudocode file." };
    const { document, position } = this.place;
    const { version } = document;
    const file = document.uri.path.split("/").at(-1) ?? "";
    const place = client.code2ProtocolConverter.asTextDocumentPositionParams(document, position);
    const format = choice.view === "chain" ? "text" : "svg";
    try {
      const result = await client.sendRequest(viewRequest, { ...place, ...choice, format }, token);
      const subject = result.function ? `${result.function} in ${file}` : file;
      return {
        subject,
        [format]: result.text,
        notice: result.refusal?.replace(/^./, (first) => first.toUpperCase()).concat("."),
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
