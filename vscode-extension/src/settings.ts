import * as vscode from "vscode";

/** Only what the user has set: a default sent to the server would override the project's fuselens.toml. */
export function explicitSettings(scopeUri?: string): object {
  const settings = vscode.workspace.getConfiguration("fuselens", scopeUri ? vscode.Uri.parse(scopeUri) : null);
  const explicit = (key: string) => {
    const { globalValue, workspaceValue, workspaceFolderValue } = settings.inspect(key) ?? {};
    const chosen = workspaceFolderValue ?? workspaceValue ?? globalValue;
    return chosen === undefined || chosen === "" ? null : settings.get(key);
  };
  const keys = ["hints", "lenses", "levels", "includePaths", "defines", "target", "compileCommands", "timeLimit"];
  return {
    ...Object.fromEntries(keys.map((key) => [key, explicit(key)])),
    lensKinds: explicit("lensKinds"),
    energy: { read: explicit("energy.read"), write: explicit("energy.write") },
  };
}
