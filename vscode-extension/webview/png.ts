// Turns a picture into pixels. It is drawn on white paper, whatever the editor's theme.

import { parse, unstyled } from "./picture";

const SCALE = 2;
// Browsers give up on a larger canvas, or need gigabytes for it.
const LONGEST_SIDE = 32_000;
const MOST_PIXELS = 64_000_000;

export async function rasterise(svg: string): Promise<HTMLCanvasElement> {
  const root = parse(svg);
  const [width, height] = [Number(root.getAttribute("width")), Number(root.getAttribute("height"))];
  const scale = Math.min(SCALE, LONGEST_SIDE / Math.max(width, height), Math.sqrt(MOST_PIXELS / (width * height)));
  if (scale < 1) throw new Error("This picture is too large for a PNG that can be read. Choose SVG instead.");
  const image = new Image();
  image.src = `data:image/svg+xml;charset=utf-8,${encodeURIComponent(unstyled(svg))}`;
  await image.decode();
  const canvas = Object.assign(document.createElement("canvas"), { width: width * scale, height: height * scale });
  canvas.getContext("2d")?.drawImage(image, 0, 0, canvas.width, canvas.height);
  return canvas;
}

export async function copyPng(svg: string): Promise<void> {
  const canvas = await rasterise(svg);
  const blob = await new Promise<Blob | null>((resolve) => canvas.toBlob(resolve));
  if (!blob) throw new Error("The PNG could not be made. Choose SVG instead.");
  await navigator.clipboard.write([new ClipboardItem({ [blob.type]: blob })]);
}
