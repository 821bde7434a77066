// The parts of pi's own screen that an extension may change, and notices for the desktop.

import { stripVTControlCharacters as plain } from "node:util";
import { notify } from "./channel.ts";
import { greeting } from "./registry.ts";
import type { Fields, Loose } from "./types.ts";

const FRAME_MS = 80;

let indicator = { frames: [] as string[], intervalMs: FRAME_MS };
let animation: NodeJS.Timeout | undefined;

function onScreen(method: string, fields: Fields): void {
  if (greeting.mode === "tui") notify("ui/display", { method, ...fields });
}

export function setLook(part: string, text?: string): void {
  onScreen("setLook", { part, text: text ? plain(text) : undefined });
}

export function setWorkingIndicator({ frames = [], intervalMs = FRAME_MS }: Fields = {}): void {
  indicator = { frames: greeting.mode === "tui" ? frames : [], intervalMs: Math.max(intervalMs, FRAME_MS) };
  setLook("workingIndicator", frames[0]);
  animate(animation !== undefined);
}

export function isAnimated(): boolean {
  return indicator.frames.length > 1;
}

export function animate(isRunning: boolean): void {
  const { frames, intervalMs } = indicator;
  let shown = 0;
  clearInterval(animation);
  const advance = () => setLook("workingIndicator", frames[++shown % frames.length]);
  animation = isRunning && isAnimated() ? setInterval(advance, intervalMs) : undefined;
}

/** What extensions print goes to the log. A notice for the desktop in it (OSC 777, or kitty's 99) is passed on as text. */
export function divertOutput(): void {
  const write = process.stderr.write.bind(process.stderr);
  let kittyTitle = "";
  Object.defineProperty(process, "stdout", { get: () => process.stderr });
  process.stderr.write = (chunk: Loose, ...rest: Loose[]) => {
    const command = typeof chunk === "string" && chunk.startsWith("\x1b]") ? chunk.slice(2) : "";
    const [code, options = "", ...words] = command.replace(/\p{Cc}\\?$/u, "").split(";");
    if (code === "777" && options === "notify") onScreen("alert", { title: words[0], body: words.slice(1).join(";") });
    else if (code === "99" && options.includes("d=0")) kittyTitle = words.join(";");
    else if (code === "99") onScreen("alert", { title: kittyTitle, body: words.join(";") });
    return write(chunk, ...rest);
  };
}
