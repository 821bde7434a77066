// `ctx.ui`: dialogs and displays, which pi's front end draws.

import { execFileSync } from "node:child_process";
import { stripVTControlCharacters as plain } from "node:util";
import { notify, request } from "./channel.ts";
import { BorderedLoader, built, keyboard, linesOf, SelectList, type SettingsList, theme } from "./components.ts";
import { degrade, degradeOnScreen } from "./gaps.ts";
import { setLook, setWorkingIndicator } from "./look.ts";
import { greeting, live, offerAgain, report } from "./registry.ts";
import type { Callback, Component, Fields, Loose } from "./types.ts";

/** The methods that have no effect, and what each returns. */
const INERT: Fields = {
  setEditorComponent: undefined,
  addAutocompleteProvider: undefined,
  setWorkingVisible: undefined,
  setToolsExpanded: undefined,
  onTerminalInput: () => {},
  getEditorText: "",
  getAllThemes: [],
  getTheme: undefined,
};

const CLOSING_KEYS = new Set(["escape", "enter", "return", "ctrl+c", "q"]);

const statuses = new Map<string, string>();
const screen = { requestRender: redraw, terminal: { columns: 80, rows: 24 } };
const footerData = { getGitBranch, getExtensionStatuses: () => statuses, onBranchChange: () => () => {} };

function getGitBranch(): string | null {
  try {
    return execFileSync("git", ["branch", "--show-current"], { encoding: "utf8", stdio: "pipe" }).trim() || "detached";
  } catch {
    return null;
  }
}

function display(method: string, fields: Fields): void {
  notify("ui/display", { method, ...fields });
}

export function show(message: string, notifyType = "info"): void {
  display("notify", {
    message: plain(String(message)),
    notifyType: /^(warning|error)$/.test(notifyType) ? notifyType : "info",
  });
}

export function redraw(): void {
  for (const { draw } of live.values()) draw();
}

function setWidget(widgetKey: string, content?: string[] | Callback, { placement }: Fields = {}): void {
  const put = (lines?: string[]) =>
    display("setWidget", { widgetKey, widgetLines: lines?.map(plain), widgetPlacement: placement });
  live.get(widgetKey)?.component.dispose?.();
  const wasLive = live.delete(widgetKey);
  if (typeof content !== "function") put(content);
  else if (greeting.mode === "tui") {
    const component = content(screen, theme, footerData);
    const draw = () => {
      try {
        put(linesOf(component));
      } catch (error) {
        live.delete(widgetKey);
        report("render", error);
      }
    };
    live.set(widgetKey, { component, draw });
    if (!wasLive) offerAgain();
    draw();
  }
}

async function changeSettings(list: SettingsList, select: Callback): Promise<void> {
  for (;;) {
    const labels = list.items.map((item) => `${item.label}: ${item.currentValue}`);
    const item = list.items[labels.indexOf(await select("Choose one to change it", labels))];
    if (!item) return list.onCancel();
    item.currentValue = item.values?.[(item.values.indexOf(item.currentValue) + 1) % item.values.length];
    list.onChange(item.id, item.currentValue);
  }
}

/** Whether it takes no keys but those that close it. */
function isOnlyRead(component: Component): boolean {
  keyboard.asked.clear();
  component.handleInput?.("");
  return keyboard.asked.has("escape") && [...keyboard.asked].every((key) => CLOSING_KEYS.has(key));
}

function showAndClose(component: Component): void {
  const isAboutKeys = (line: string) => /\besc(ape)?\b.* to close\W*$/i.test(line);
  const lines = linesOf(component).filter((line, at, all) => at < all.length - 1 || !isAboutKeys(line));
  show(lines.join("\n").trimEnd());
  keyboard.pressed = "escape";
  try {
    component.handleInput?.("\x1b");
  } finally {
    keyboard.pressed = "";
  }
}

/** A screen of an extension's own cannot be drawn, but one that is only a text, a list or a wait has a stand-in. */
async function custom(factory: Callback, select: Callback, signal?: AbortSignal): Promise<unknown> {
  if (greeting.mode !== "tui") return undefined;
  const { promise: result, resolve: done } = Promise.withResolvers();
  built.length = 0;
  const component = await factory(screen, theme, { matches: () => false }, done);
  const [only, ...others] = built.splice(0);
  try {
    if (only === undefined ? !isOnlyRead(component) : others.length > 0) return degrade("a screen of its own");
    if (only === undefined) {
      showAndClose(component);
      done(undefined);
    } else if (only instanceof BorderedLoader) {
      display("setStatus", { statusKey: "loader", statusText: plain(only.message) });
      signal?.addEventListener("abort", () => only.abort());
    } else if (only instanceof SelectList) {
      const labels = only.items.map((item) => [item.label ?? item.value, item.description].filter(Boolean).join(": "));
      const item = only.items[labels.indexOf(await select(linesOf(component)[0] ?? "Choose", labels))];
      item ? only.onSelect?.(item) : only.onCancel?.();
      done(undefined);
    } else {
      await changeSettings(only, select);
      done(undefined);
    }
    return await result;
  } finally {
    if (only instanceof BorderedLoader) display("setStatus", { statusKey: "loader" });
    component?.dispose?.();
  }
}

/** A dialog closes when what it was opened for is cancelled. */
export function createUi(occasion?: AbortSignal): Fields {
  const dialog = (method: string, title: string, fields: Fields, { timeout, signal }: Fields = {}): Promise<Loose> => {
    const closing = AbortSignal.any([signal, occasion].filter(Boolean));
    return request(
      "ui/dialog",
      { method, title: plain(title), timeout: Math.ceil(timeout) || undefined, ...fields },
      closing,
    );
  };
  const select = async (title: string, options: string[], limits?: Fields) => {
    const shown = options.map(plain);
    return options[shown.indexOf(await dialog("select", title, { options: shown }, limits))];
  };
  const setEditorText = (text: string) => display("set_editor_text", { text });
  const inert = (name: string) => () => {
    degradeOnScreen(`ctx.ui.${name}()`);
    return INERT[name];
  };
  return {
    ...Object.fromEntries(Object.keys(INERT).map((name) => [name, inert(name)])),
    theme,
    select,
    confirm: async (title: string, message = "", limits?: Fields) =>
      (await dialog("confirm", title, { message: plain(message) }, limits)) === true,
    input: (title: string, placeholder?: string, limits?: Fields) => dialog("input", title, { placeholder }, limits),
    editor: (title: string, prefill?: string, limits?: Fields) => dialog("editor", title, { prefill }, limits),
    custom: (factory: Callback) => custom(factory, select, occasion),
    notify: show,
    setStatus(statusKey: string, text?: string) {
      text ? statuses.set(statusKey, text) : statuses.delete(statusKey);
      display("setStatus", { statusKey, statusText: text ? plain(text) : undefined });
    },
    setWidget,
    setFooter: (factory?: Callback) => setWidget("footer", factory, { placement: "belowEditor" }),
    setHeader: (factory?: Callback) =>
      greeting.mode === "tui" && factory && show(linesOf(factory(screen, theme)).join("\n")),
    setTitle: (title: string) => display("setTitle", { title }),
    setEditorText,
    pasteToEditor(text: string) {
      degradeOnScreen("pasting beside the editor's text");
      setEditorText(text);
    },
    getEditorComponent: () => undefined,
    getToolsExpanded: () => false,
    setWorkingMessage: (text?: string) => setLook("workingMessage", text),
    setWorkingIndicator(options?: Fields) {
      setWorkingIndicator(options);
      offerAgain();
    },
    setHiddenThinkingLabel: (text?: string) => setLook("thinkingLabel", text),
    setTheme(name: unknown) {
      if (greeting.mode !== "tui" || typeof name !== "string")
        return { success: false, error: "a theme is chosen by its name, and only on the screen" };
      setLook("theme", name);
      return { success: true };
    },
  };
}
