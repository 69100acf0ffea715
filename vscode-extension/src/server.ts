// Starts and stops the one server that all folders share.

import { homedir } from "node:os";
import { isAbsolute } from "node:path";
import { createInterface } from "node:readline";
import { Readable } from "node:stream";
import * as vscode from "vscode";
import {
  DidChangeConfigurationNotification,
  LanguageClient,
  Middleware,
  RevealOutputChannelOn,
  State,
} from "vscode-languageclient/node";
import { describe, selector, withoutLinks } from "./documents";
import { OwnCopy, run } from "./install";
import { isExecutable, locateServer } from "./locate";
import { FileStatus, statusNotification } from "./protocol";
import { explicitSettings } from "./settings";

export type ServerState = "starting" | "running" | "stopped" | "missing";

export class Server {
  state: ServerState = "starting";
  /** A window that holds only C++ needs no server. */
  isWanted = false;
  private current?: LanguageClient;
  private queue = Promise.resolve();
  private readonly stateChanged = new vscode.EventEmitter<void>();
  private readonly fileChanged = new vscode.EventEmitter<FileStatus>();
  readonly onState = this.stateChanged.event;
  readonly onFileStatus = this.fileChanged.event;
  /** Filled in by the features, before the first start. */
  readonly middleware: Middleware = {
    workspace: { configuration: ({ items }) => items.map((item) => explicitSettings(item.scopeUri)) },
  };

  constructor(
    private readonly ownCopy: OwnCopy,
    private readonly log: vscode.LogOutputChannel,
  ) {}

  get client(): LanguageClient | undefined {
    return this.state === "running" ? this.current : undefined;
  }

  /** The client, for a command that cannot do without it. A start that is under way is waited for. */
  async require(): Promise<LanguageClient> {
    this.want();
    await this.queue;
    if (this.state === "missing") throw new Error("Fuselens has no server. Run “Fuselens: Install Server”.");
    if (!this.client) throw new Error("The Fuselens server is not running. Run “Fuselens: Restart Server”.");
    return this.client;
  }

  want(): void {
    if (!this.isWanted) void this.restart();
  }

  restart(): Promise<void> {
    this.isWanted = true;
    return this.enqueue(() => this.start());
  }

  install(): Promise<void> {
    this.isWanted = true;
    return this.enqueue(async () => {
      this.setState("starting");
      await this.stop();
      // A server that ran before a failed installation runs again.
      await this.ownCopy.install().then(undefined, (error) => void this.report(describe(error)));
      await this.start({ offersInstall: false });
    });
  }

  async stop(): Promise<void> {
    const client = this.current;
    this.current = undefined;
    await client?.dispose().catch((error) => this.log.warn(describe(error)));
  }

  async settingsChanged(): Promise<void> {
    await this.client?.sendNotification(DidChangeConfigurationNotification.type, { settings: null });
  }

  /** One start or installation at a time. */
  private enqueue(step: () => Promise<void>): Promise<void> {
    this.queue = this.queue.then(step).catch((error) => {
      this.setState("stopped");
      void this.report(describe(error));
    });
    return this.queue;
  }

  private async start({ offersInstall } = { offersInstall: true }): Promise<void> {
    this.setState("starting");
    await this.stop();
    if (process.platform === "win32") throw new Error("On Windows, reopen the folder in WSL to use Fuselens.");
    const command = await locateServer(this.ownCopy.executable);
    if (!command) {
      this.setState("missing");
      if (offersInstall) void this.offerInstall();
      return;
    }
    await this.check(command);
    this.current = this.createClient(command);
    await this.current.start();
  }

  private async check(command: string): Promise<void> {
    if (!isAbsolute(command) || !isExecutable(command)) {
      const place = isAbsolute(command) ? `at ${command}` : `named ${command} on PATH`;
      throw new Error(`There is no program ${place}. Correct or clear fuselens.path.`);
    }
    const version = await run(this.log, command, ["--version"], AbortSignal.timeout(60_000)).catch(() => "");
    if (!version.startsWith("fuselens ")) {
      throw new Error(`${command} is not a working Fuselens server. Reinstall it, or set fuselens.path to another.`);
    }
  }

  private createClient(command: string): LanguageClient {
    const forward = (input: Readable) => void createInterface({ input }).on("line", (line) => this.log.info(line));
    const client = new LanguageClient(
      "fuselens",
      "Fuselens",
      // Python imports from the current folder, so that must not be the project's.
      { command, args: ["server", "--stdio"], options: { cwd: homedir() } },
      {
        documentSelector: selector,
        initializationOptions: { statusNotifications: true },
        middleware: this.middleware,
        outputChannel: this.log,
        revealOutputChannelOn: RevealOutputChannelOn.Never,
        stdioOptions: { stdout: forward, stderr: forward },
      },
    );
    client.onNotification(statusNotification, (status) => this.fileChanged.fire(status));
    client.onDidChangeState(({ newState }) => {
      if (client !== this.current) return;
      this.setState(newState === State.Running ? "running" : newState === State.Starting ? "starting" : "stopped");
    });
    return client;
  }

  private async offerInstall(): Promise<void> {
    const choice = await vscode.window.showInformationMessage(
      "Fuselens needs its server. Install the copy that came with the extension? pip will download its dependencies.",
      "Install",
      "Set Path",
    );
    if (choice === "Set Path") await openPathSetting();
    // The offer may outlive the need for it.
    if (choice === "Install" && this.state === "missing") await this.install();
  }

  private async report(message: string): Promise<void> {
    this.log.error(message);
    const choice = await vscode.window.showErrorMessage(withoutLinks(message), "Show Log", "Set Path");
    if (choice === "Show Log") this.log.show();
    if (choice === "Set Path") await openPathSetting();
  }

  private setState(state: ServerState): void {
    this.state = state;
    this.stateChanged.fire();
  }
}

function openPathSetting(): Thenable<unknown> {
  return vscode.commands.executeCommand("workbench.action.openSettings", "fuselens.path");
}
