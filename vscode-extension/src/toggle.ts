// Switches hints or lenses, starting from what is in force: fuselens.toml decides until the user has set one.

import * as vscode from "vscode";
import { activeEditor } from "./documents";
import { ProjectSettings, projectSettingsRequest } from "./protocol";
import { Server } from "./server";

const { Global, Workspace, WorkspaceFolder } = vscode.ConfigurationTarget;

export async function toggle(server: Server, key: keyof ProjectSettings): Promise<void> {
  const document = activeEditor()?.document;
  const inProject = document ? (await projectSettings(server, document))[key] : true;
  const settings = vscode.workspace.getConfiguration("fuselens", document?.uri ?? null);
  const values = settings.inspect<boolean>(key);
  const inFolder = document !== undefined && vscode.workspace.getWorkspaceFolder(document.uri) !== undefined;
  // The narrowest first. A lone folder's settings are the workspace's.
  const scopes = [
    {
      target: WorkspaceFolder,
      value: values?.workspaceFolderValue,
      exists: inFolder && vscode.workspace.workspaceFile,
    },
    { target: Workspace, value: values?.workspaceValue, exists: vscode.workspace.workspaceFolders },
    { target: Global, value: values?.globalValue, exists: true },
  ].filter(({ exists }) => exists);
  const inForce = (from: number) => scopes.slice(from).find(({ value }) => value !== undefined)?.value ?? inProject;

  const wanted = !inForce(0);
  // Overruling one project's file must not overrule those of all others.
  const overrules = wanted && !inProject;
  const at = overrules ? 0 : scopes.findIndex(({ target, value }) => value !== undefined || target === Global);
  await settings.update(key, inForce(at + 1) === wanted ? undefined : wanted, scopes[at]?.target);
}

async function projectSettings(server: Server, document: vscode.TextDocument): Promise<ProjectSettings> {
  const client = await server.require();
  const textDocument = client.code2ProtocolConverter.asTextDocumentIdentifier(document);
  return client.sendRequest(projectSettingsRequest, { textDocument });
}
