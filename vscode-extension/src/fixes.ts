// Has the server apply fixes, one at a time, so that each is built for the text that the one before left.

import * as vscode from "vscode";
import { ExecuteCommandRequest } from "vscode-languageclient";
import { Server } from "./server";

export const APPLY_FIX = "fuselens.applyFix";
const DOUBLE_CLICK_MS = 500;

export class Fixes {
  private queue: Promise<unknown> = Promise.resolve();
  private last?: { document: vscode.TextDocument; button: string; version: number; ended: number };

  constructor(private readonly server: Server) {}

  /**
   * Runs `step` in its turn, unless this is the second half of a double-click on `button`. By then, a fix may have
   * put another lens of the same title in the place of the first.
   */
  click(document: vscode.TextDocument, button: string, step: () => Promise<unknown>): Promise<void> {
    const clicked = performance.now();
    const turn = this.queue.then(async () => {
      const { last } = this;
      const same = last?.document === document && last.button === button && last.version === document.version;
      if (same && clicked < last.ended + DOUBLE_CLICK_MS) return;
      await step();
      this.last = { document, button, version: document.version, ended: performance.now() };
    });
    this.queue = turn.catch(() => undefined);
    return turn;
  }

  async apply(fix: unknown): Promise<void> {
    const client = await this.server.require();
    await client.sendRequest(ExecuteCommandRequest.type, { command: APPLY_FIX, arguments: [fix] });
  }

  applyAll(document: vscode.TextDocument): Promise<void> {
    return this.click(document, "all", async () => {
      const client = await this.server.require();
      const uri = client.code2ProtocolConverter.asUri(document.uri);
      await client.sendRequest(ExecuteCommandRequest.type, { command: "fuselens.fixAll", arguments: [{ uri }] });
    });
  }
}
