// What the server adds to the language server protocol.

import { Diagnostic, NotificationType, Position, Range, RequestType, RequestType0 } from "vscode-languageclient";

export interface ViewParams {
  textDocument: { uri: string };
  position: Position;
  view: string;
  format: string;
  kind: string;
  workers: number;
  sizes: Record<string, number>;
  width: number;
}

export interface ViewResult {
  function: string | null;
  text?: string;
  data?: object;
  refusal?: string;
}

export interface FileStatus {
  state: "idle" | "busy";
  uri: string;
  functions: number;
  analysed: number;
  findings: number;
  /** Why the whole file was not analysed, such as that it is C++. */
  skipped?: string;
  /** For C. The triple is empty if the target is not known. */
  target?: { triple: string; reason: string };
}

export interface Finding extends Diagnostic {
  function: string | null;
}

/** What a document's fuselens.toml says, or else the defaults. */
export interface ProjectSettings {
  hints: boolean;
  lenses: boolean;
}

export interface HighlightArgument {
  ranges: Range[];
}

export interface ShowViewArgument {
  position: Position;
  view: string;
}

export const viewRequest = new RequestType<ViewParams, ViewResult, void>("fuselens/view");
export const findingsRequest = new RequestType<{ textDocument: { uri: string } }, Finding[], void>("fuselens/findings");
export const projectSettingsRequest = new RequestType<{ textDocument: { uri: string } }, ProjectSettings, void>(
  "fuselens/projectSettings",
);
export const viewsRequest = new RequestType0<{ name: string; formats: string[] }[], void>("fuselens/views");
export const statusNotification = new NotificationType<FileStatus>("fuselens/status");
