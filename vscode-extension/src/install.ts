// The extension's own copy of the server, installed from the wheel that ships inside the extension.

import { execFile } from "node:child_process";
import { createHash } from "node:crypto";
import { mkdirSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { homedir } from "node:os";
import * as path from "node:path";
import { promisify } from "node:util";
import * as vscode from "vscode";
import { isExecutable, searchFolders } from "./locate";

const PYTHONS = ["python3", "python3.14", "python3.13", "python3.12", "python3.11"];
const SUITABLE = "import sys, ensurepip; assert sys.version_info >= (3, 11)";

/** Runs a program outside the workspace, and logs what it prints. */
export async function run(log: vscode.LogOutputChannel, file: string, args: string[], signal?: AbortSignal) {
  log.info([file, ...args].join(" "));
  const running = promisify(execFile)(file, args, { cwd: homedir(), signal });
  for (const stream of [running.child.stdout, running.child.stderr]) {
    stream?.on("data", (text: string) => log.info(text.trimEnd()));
  }
  return (await running).stdout;
}

export class OwnCopy {
  readonly executable: string;
  private readonly wheel: string;
  private readonly copies: string;
  private readonly environment: string;

  constructor(
    context: vscode.ExtensionContext,
    private readonly log: vscode.LogOutputChannel,
  ) {
    const dist = context.asAbsolutePath("dist");
    const wheel = readdirSync(dist).find((name) => name.endsWith(".whl"));
    this.wheel = path.join(dist, wheel ?? "missing.whl");
    // Named after the wheel's contents, so that an updated extension never runs an older server.
    const contents = wheel ? readFileSync(this.wheel) : "";
    this.copies = path.join(context.globalStorageUri.fsPath, "server");
    this.environment = path.join(this.copies, createHash("sha256").update(contents).digest("hex").slice(0, 12));
    this.executable = path.join(this.environment, "bin", "fuselens");
  }

  /** Rejects with a message that says what to do. */
  install(): Thenable<void> {
    const options = { location: vscode.ProgressLocation.Notification, title: "Installing Fuselens", cancellable: true };
    return vscode.window.withProgress(options, async (_, token) => {
      const abort = new AbortController();
      token.onCancellationRequested(() => abort.abort());
      const python = await this.findPython();
      rmSync(this.copies, { recursive: true, force: true });
      mkdirSync(this.copies, { recursive: true });
      try {
        await run(this.log, python, ["-I", "-m", "venv", this.environment], abort.signal);
        await run(this.log, path.join(this.environment, "bin", "pip"), ["install", this.wheel], abort.signal);
      } catch (cause) {
        rmSync(this.environment, { recursive: true, force: true });
        const failure = "pip could not install the server. Read its message in the log, then run “Install Server”.";
        throw new Error(abort.signal.aborted ? "The installation was cancelled." : failure, { cause });
      }
    });
  }

  private async findPython(): Promise<string> {
    const candidates = (await searchFolders()).flatMap((folder) => PYTHONS.map((name) => path.join(folder, name)));
    for (const python of candidates.filter(isExecutable)) {
      try {
        await run(this.log, python, ["-I", "-c", SUITABLE]);
        return python;
      } catch {
        continue;
      }
    }
    throw new Error("Install Python 3.11 or later with its venv module (python3-venv), then run “Install Server”.");
  }
}
