// Saves or copies what the panel shows.

import { homedir } from "node:os";
import * as vscode from "vscode";
import { Export } from "./messages";
import { ViewParams, viewRequest } from "./protocol";
import { Server } from "./server";

/** The picture in the panel. */
export interface Shown {
  params: ViewParams;
  source: vscode.Uri;
  /** The function's. */
  name: string;
}

const NOTE_MS = 4000;

export async function exportPicture(server: Server, shown: Shown, { action, format, content }: Export): Promise<void> {
  const text = content ?? (await written(server, shown, format));
  if (action === "copy") {
    await vscode.env.clipboard.writeText(text);
    return noteCopied(format);
  }
  // The dialog asks before it lets a file be replaced. It gets no filters, since some systems then add an extension to
  // the name after they have asked.
  const target = await vscode.window.showSaveDialog({
    defaultUri: await freeName(shown, format),
    title: "Save Picture",
  });
  if (!target) return;
  await vscode.workspace.fs.writeFile(target, Buffer.from(text, format === "png" ? "base64" : "utf8"));
  vscode.window.setStatusBarMessage(`Saved ${vscode.workspace.asRelativePath(target)}`, NOTE_MS);
}

export function noteCopied(format: string): void {
  vscode.window.setStatusBarMessage(`Copied as ${format.toUpperCase()}`, NOTE_MS);
}

async function written(server: Server, shown: Shown, format: string): Promise<string> {
  const client = await server.require();
  const result = await client.sendRequest(viewRequest, { ...shown.params, format });
  if (result.refusal) throw new Error(result.refusal);
  return result.text ?? `${JSON.stringify({ function: result.function, ...result.data })}\n`;
}

/** A name beside the source that no file has yet, such as `kernel-graph-2.png`. */
async function freeName({ source, name, params }: Shown, format: string): Promise<vscode.Uri> {
  const fallback = vscode.workspace.workspaceFolders?.[0]?.uri ?? vscode.Uri.file(homedir());
  const folder = source.scheme === "untitled" ? fallback : vscode.Uri.joinPath(source, "..");
  const parts = [name.replace(/[^\p{L}\p{N}_]+/gu, "-"), params.view, params.view === "matrix" && params.kind];
  for (let number = 1; ; number++) {
    const stem = [...parts, number > 1 && number].filter(Boolean).join("-");
    const candidate = vscode.Uri.joinPath(folder, `${stem}.${format === "text" ? "txt" : format}`);
    try {
      await vscode.workspace.fs.stat(candidate);
    } catch {
      return candidate;
    }
  }
}
