// What extensions import from upstream's packages. One table serves them all, since no name is used twice.

import { randomUUID } from "node:crypto";
import { resolve } from "node:path";
import { factories } from "./built-in-tools.ts";
import {
  Blank,
  BorderedLoader,
  Container,
  matchesKey,
  SelectList,
  SettingsList,
  Spacer,
  Text,
  theme,
} from "./components.ts";
import { complete, modelRegistry } from "./context.ts";
import { degrade, unavailable } from "./gaps.ts";
import { greeting } from "./registry.ts";
import * as text from "./text.ts";
import { StringEnum, Type } from "./typebox.ts";
import type { Callback, Fields } from "./types.ts";

const mutations = new Map<string, Promise<unknown>>();

function withFileMutationQueue(path: string, change: Callback): Promise<unknown> {
  const file = resolve(path);
  const done = (mutations.get(file) ?? Promise.resolve()).then(change, change);
  const forget = () => mutations.get(file) === done && mutations.delete(file);
  mutations.set(file, done);
  done.then(forget, forget);
  return done;
}

function uuidv7(): string {
  const time = Date.now().toString(16).padStart(12, "0");
  return `${time.slice(0, 8)}-${time.slice(8)}-7${randomUUID().slice(15)}`;
}

function convertToLlm(messages: Fields[]): Fields[] {
  return messages.map((message) =>
    /^(user|assistant|toolResult)$/.test(message.role)
      ? message
      : { role: "user", content: message.content ?? message.summary ?? "", timestamp: message.timestamp },
  );
}

function serializeConversation(messages: Fields[]): string {
  const spell = (part: Fields) =>
    part.type === "toolCall" ? `${part.name}(${JSON.stringify(part.arguments)})` : part.text;
  const said = (content: string | Fields[]) =>
    typeof content === "string" ? content : content.map(spell).filter(Boolean).join("\n");
  return messages.map(({ role, content }) => `[${role}]: ${said(content)}`).join("\n\n");
}

/** Keys are only ever named here: `Key.escape`, or `Key.ctrl("p")`. */
const Key = new Proxy(
  {},
  {
    get: (_, name: string) => (/^(ctrl|alt|shift|super)/.test(name) ? (key: string) => `${name}+${key}` : name),
  },
);

export const library: Fields = {
  ...text,
  ...factories,
  ...Object.fromEntries(
    ["Bash", "Read", "Edit", "Write", "Grep", "Find", "Ls"].map((tool) => [
      `is${tool}ToolResult`,
      (event: Fields) => event.toolName === tool.toLowerCase(),
    ]),
  ),
  isToolCallEventType: (name: string, event: Fields) => event.toolName === name,
  defineTool: (tool: Fields) => tool,
  getAgentDir: () => greeting.agentDir,
  CONFIG_DIR_NAME: ".pi",
  get VERSION() {
    return greeting.version;
  },
  withFileMutationQueue,
  uuidv7,
  convertToLlm,
  serializeConversation,
  complete,
  completeSimple: complete,
  getModel: modelRegistry.find,
  Type,
  StringEnum,
  Key,
  matchesKey,
  getMarkdownTheme: () => theme,
  getSelectListTheme: () => theme,
  getSettingsListTheme: () => theme,
  Text,
  Markdown: Text,
  TruncatedText: Text,
  Spacer,
  Container,
  Box: Container,
  DynamicBorder: Blank,
  BorderedLoader,
  SelectList,
  SettingsList,
};

/** A name that the table lacks can be imported and extended. Using it tells the user. */
export function exported(name: string): unknown {
  if (name === "default") return Type;
  if (name in library) return library[name];
  const construct: ProxyHandler<typeof Blank>["construct"] = (target, args, kind) => {
    degrade(`upstream's component ${name}`);
    return Reflect.construct(target, args, kind);
  };
  // As in `SessionManager.create()`. Names that probe what kind of thing it is must find nothing.
  const get: ProxyHandler<typeof Blank>["get"] = (target, key) =>
    typeof key === "symbol" || key in target || /^(then|default|toJSON|__.*)$/.test(key)
      ? Reflect.get(target, key)
      : unavailable(`${name}.${key}`);
  return new Proxy(Blank, { apply: unavailable(name), construct, get });
}
