// What the panel's page and the extension say to each other.

export interface Choice {
  view: string;
  kind: string;
  workers: number;
  sizes: Record<string, number>;
  /** The pixels that a picture has. */
  width: number;
}

/** Lines and columns count from 1. */
export interface Spot {
  line: number;
  column?: number;
  file?: string;
}

export interface Export {
  action: "save" | "copy";
  format: string;
  /** What the page has made itself: an SVG as text, or a PNG in base 64. */
  content?: string;
}

export interface Content {
  subject: string;
  svg?: string;
  /** Those that the server can write the view in. */
  formats?: string[];
  notice?: string;
}

export type ToExtension =
  | { type: "choose"; choice: Choice }
  | ({ type: "reveal" } & Spot)
  | ({ type: "export" } & Export)
  | { type: "copied" }
  | { type: "failed"; cause: string };

export type ToPage = { type: "select"; view: string } | ({ type: "show"; view: string } & Content);
