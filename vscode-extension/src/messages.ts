// What the panel's page and the extension say to each other.

export interface Choice {
  view: string;
  kind: string;
  workers: number;
}

export type ToExtension = { type: "choose"; choice: Choice } | { type: "reveal"; line: number; file?: string };

export type ToPage =
  { type: "select"; view: string } | { type: "show"; subject: string; svg?: string; text?: string; notice?: string };
