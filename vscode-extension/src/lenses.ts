// What a click on a lens does.
//
// After an edit or a change of settings, VS Code leaves the old lenses clickable for a while, and their places and
// fixes are then out of date. So a lens keeps only what identifies it, and a click asks the server for it anew.

import * as vscode from "vscode";
import { CodeLensRequest, Command } from "vscode-languageclient";
import { APPLY_FIX, Fixes } from "./fixes";
import { Highlighter } from "./highlight";
import { Panel } from "./panel";
import { Previews } from "./preview";
import { HighlightArgument, ShowViewArgument } from "./protocol";
import { Server } from "./server";

const RUN = "fuselens.runLens";
const APPLY = "fuselens.applyLens";
const PREVIEW = "fuselens.previewLens";

interface Identity {
  document: vscode.TextDocument;
  title: string;
  /** The server's name for it, which has no line numbers. */
  name: string;
  /** Its place among the lenses of this name, and their number. */
  rank: number;
  count: number;
}

export function registerLenses(server: Server, panel: Panel, fixes: Fixes, previews: Previews): vscode.Disposable {
  const highlighter = new Highlighter();

  server.middleware.provideCodeLenses = async (document, token, next) =>
    identified(document, (await next(document, token)) ?? []);

  async function current({ document, name, rank, count }: Identity): Promise<Command | undefined> {
    const client = await server.require();
    const { version } = document;
    const textDocument = client.code2ProtocolConverter.asTextDocumentIdentifier(document);
    const lenses = (await client.sendRequest(CodeLensRequest.type, { textDocument })) ?? [];
    const alike = lenses.filter((lens) => nameOf(lens) === name);
    if (alike.length === count && document.version === version) return alike[rank]?.command;
    void vscode.window.showWarningMessage("The file has changed since this lens was drawn.");
    return undefined;
  }

  async function run(lens: Identity): Promise<void> {
    const found = await current(lens);
    if (!found) return;
    const client = await server.require();
    const argument: unknown = found.arguments?.[0];
    if (found.command === "fuselens.highlight") {
      const { ranges } = argument as HighlightArgument;
      highlighter.show(lens.document, await client.protocol2CodeConverter.asRanges(ranges));
    } else if (found.command === "fuselens.showView") {
      const { view, position } = argument as ShowViewArgument;
      panel.open(view, client.protocol2CodeConverter.asPosition(position));
    }
  }

  function withFix(lens: Identity, purpose: string, use: (fix: unknown) => Promise<void>): Promise<void> {
    return fixes.click(lens.document, `${purpose} ${lens.rank} ${lens.name}`, async () => {
      const found = await current(lens);
      if (found) await use(found.arguments?.[0]);
    });
  }

  return vscode.Disposable.from(
    highlighter,
    vscode.commands.registerCommand(RUN, run),
    vscode.commands.registerCommand(APPLY, (lens: Identity) => withFix(lens, APPLY, (fix) => fixes.apply(fix))),
    vscode.commands.registerCommand(PREVIEW, (lens: Identity) =>
      withFix(lens, PREVIEW, (data) => previews.show(lens.document, { title: lens.title, data })),
    ),
  );
}

/** The client library keeps the protocol's `data` on the lenses that it converts. */
function nameOf(lens: object): string {
  return (lens as { data?: { name?: string } }).data?.name ?? "";
}

/** A lens that applies a fix gets "Preview" after it. */
function identified(document: vscode.TextDocument, lenses: vscode.CodeLens[]): vscode.CodeLens[] {
  const counts = new Map<string, number>();
  const ranked = lenses.flatMap((lens) => {
    if (!lens.command) return [];
    const name = nameOf(lens);
    const rank = counts.get(name) ?? 0;
    counts.set(name, rank + 1);
    return [{ range: lens.range, name, rank, ...lens.command }];
  });
  return ranked.flatMap(({ range, name, rank, title, tooltip, command }) => {
    const identity: Identity = { document, title, name, rank, count: counts.get(name) ?? 0 };
    const lens = (shown: vscode.Command) => new vscode.CodeLens(range, { ...shown, arguments: [identity] });
    if (command !== APPLY_FIX) return [lens({ title, tooltip, command: RUN })];
    return [
      lens({ title, tooltip, command: APPLY }),
      lens({ title: "Preview", tooltip: "Show this change as a diff, without applying it.", command: PREVIEW }),
    ];
  });
}
