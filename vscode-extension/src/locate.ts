// Finds the server's executable.

import { accessSync, constants, statSync } from "node:fs";
import { homedir } from "node:os";
import * as path from "node:path";
import * as vscode from "vscode";

interface PythonApi {
  environments: { getActiveEnvironmentPath(folder: vscode.Uri): { path: string } };
}

/** The path setting is returned even if nothing is there, so that a mistake in it is reported. */
export async function locateServer(ownCopy: string): Promise<string | undefined> {
  // VS Code itself hides an untrusted workspace's value of this setting.
  const setting = vscode.workspace.getConfiguration("fuselens").get<string>("path")?.trim();
  if (setting?.includes("/")) return expand(setting);
  if (setting) {
    // A bare name means what it means to a shell, and only then a file in the folder.
    const folders = [
      ...pathFolders(),
      ...(await searchFolders()),
      ...trustedFolders()
        .slice(0, 1)
        .map((each) => each.fsPath),
    ];
    return folders.map((folder) => path.join(folder, setting)).find(isExecutable) ?? setting;
  }
  return [...(await searchFolders()).map((folder) => path.join(folder, "fuselens")), ownCopy].find(isExecutable);
}

/** The folders of the Python environments, then those of PATH. */
export async function searchFolders(): Promise<string[]> {
  const { VIRTUAL_ENV, CONDA_PREFIX } = process.env;
  const activated = [VIRTUAL_ENV, CONDA_PREFIX].flatMap((prefix) => (prefix ? [path.join(prefix, "bin")] : []));
  return [...(await workspaceEnvironments()), ...activated.filter((each) => path.isAbsolute(each)), ...pathFolders()];
}

function pathFolders(): string[] {
  return (process.env.PATH ?? "").split(path.delimiter).filter((folder) => path.isAbsolute(folder));
}

export function isExecutable(file: string): boolean {
  try {
    accessSync(file, constants.X_OK);
    return statSync(file).isFile();
  } catch {
    return false;
  }
}

function trustedFolders(): vscode.Uri[] {
  return vscode.workspace.isTrusted ? (vscode.workspace.workspaceFolders ?? []).map((folder) => folder.uri) : [];
}

function expand(setting: string): string {
  const base = trustedFolders()[0]?.fsPath ?? homedir();
  const expanded = setting.replace(/^~(?=\/)/, homedir).replace("${workspaceFolder}", () => base);
  return path.resolve(base, expanded);
}

async function workspaceEnvironments(): Promise<string[]> {
  const folders = trustedFolders();
  const extension = folders.length ? vscode.extensions.getExtension<PythonApi>("ms-python.python") : undefined;
  const python = await extension?.activate().then(undefined, () => undefined);
  return folders.flatMap((folder) => {
    // The Python extension gives either an interpreter or an environment's folder.
    const chosen = python?.environments.getActiveEnvironmentPath(folder).path;
    const selected = chosen && path.isAbsolute(chosen) ? [path.dirname(chosen), path.join(chosen, "bin")] : [];
    return [...selected, path.join(folder.fsPath, ".venv", "bin")];
  });
}
