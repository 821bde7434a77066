// Upstream's simplest screen components, drawn as plain lines.

import { stripVTControlCharacters } from "node:util";
import type { Callback, Component, Fields } from "./types.ts";

const COLUMNS = 78;

const unstyled = (...args: unknown[]) => args.at(-1);
/** The members of a theme that do not take their text last. */
const THEME: Fields = {
  name: "plain",
  appearance: "dark",
  style: (text: string) => text,
  getFgAnsi: () => "",
  getBgAnsi: () => "",
  getColorMode: () => "256color",
  getThinkingBorderColor: () => unstyled,
  getBashModeBorderColor: () => unstyled,
};

/** Every style leaves its text as it is. It has no `then`, or it would be taken for a promise. */
export const theme: Fields = new Proxy(THEME, {
  get: (own, name) => Reflect.get(own, name) ?? (name === "then" ? undefined : unstyled),
});

/** The components that take keys, as `ctx.ui.custom` finds them after calling its factory. */
export const built: (BorderedLoader | SelectList | SettingsList)[] = [];

/** The keys that a component has asked about. Keys never reach it, so only `pressed` matches. */
export const keyboard = { asked: new Set<string>(), pressed: "" };

export function matchesKey(_data: string, key: string): boolean {
  keyboard.asked.add(key);
  return key === keyboard.pressed;
}

export function linesOf(component: Component): string[] {
  const lines = component.render(COLUMNS).map((line) => stripVTControlCharacters(line).trimEnd());
  return lines.slice(Math.max(lines.findIndex(Boolean), 0), lines.findLastIndex(Boolean) + 1);
}

export class Blank {
  render(_width: number): string[] {
    return [];
  }
  invalidate(): void {}
  handleInput(): void {}
}

export class Text extends Blank {
  text: string;
  constructor(text = "") {
    super();
    this.text = text;
  }
  setText(text: string): void {
    this.text = text;
  }
  override render(): string[] {
    return this.text.split("\n");
  }
}

export class Spacer extends Blank {
  override render(): string[] {
    return [""];
  }
}

export class Container extends Blank {
  children: Component[] = [];
  addChild(child: Component): void {
    this.children.push(child);
  }
  removeChild(child: Component): void {
    this.children = this.children.filter((each) => each !== child);
  }
  clear(): void {
    this.children = [];
  }
  override render(width: number): string[] {
    return this.children.flatMap((child) => child.render(width));
  }
}

export class BorderedLoader extends Blank {
  readonly message: string;
  readonly #controller = new AbortController();
  readonly signal = this.#controller.signal;
  onAbort?: Callback;
  constructor(_screen: unknown, _theme: unknown, message: string) {
    super();
    this.message = message;
    built.push(this);
  }
  abort(): void {
    this.#controller.abort();
    this.onAbort?.();
  }
}

export class SelectList extends Blank {
  readonly items: Fields[];
  onSelect?: Callback;
  onCancel?: Callback;
  constructor(items: Fields[]) {
    super();
    this.items = items;
    built.push(this);
  }
  setSelectedIndex(): void {}
}

export class SettingsList extends Blank {
  readonly items: Fields[];
  readonly onChange: Callback;
  readonly onCancel: Callback;
  constructor(items: Fields[], _rows: number, _theme: unknown, onChange: Callback, onCancel: Callback) {
    super();
    this.items = items;
    this.onChange = onChange;
    this.onCancel = onCancel;
    built.push(this);
  }
}
