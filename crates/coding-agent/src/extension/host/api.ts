// The `pi` object that an extension's factory is given.

import { execFile } from "node:child_process";
import { isUnchangedBuiltIn } from "./built-in-tools.ts";
import { request } from "./channel.ts";
import { linesOf, theme } from "./components.ts";
import { KNOWN_EVENTS } from "./events.ts";
import { act, ask, degrade, degradeOnScreen, extensions, greeting, offerAgain, report } from "./registry.ts";
import type { Callback, Extension, Fields } from "./types.ts";
import { show } from "./ui.ts";

const MAX_OUTPUT_BYTES = 64 << 20;

const channels = new Map<string, Set<Callback>>();
const bus = {
  on(channel: string, listener: Callback): () => void {
    const listeners = channels.get(channel) ?? new Set();
    channels.set(channel, listeners.add(listener));
    return () => void listeners.delete(listener);
  },
  emit(channel: string, data: unknown): void {
    for (const listener of channels.get(channel) ?? []) {
      (async () => listener(data))().catch((error) => report(channel, error));
    }
  },
};

function exec(
  command: string,
  args: string[] = [],
  { cwd = greeting.cwd, timeout, signal }: Fields = {},
): Promise<Fields> {
  return new Promise((resolve) => {
    const child = execFile(
      command,
      args,
      { cwd, timeout, signal, maxBuffer: MAX_OUTPUT_BYTES },
      (error, stdout, stderr) => {
        const code = typeof error?.code === "number" ? error.code : Number(error !== null);
        resolve({ stdout, stderr, code, killed: child.killed });
      },
    );
    child.stdin?.end();
  });
}

/** Shows a message or an entry as its extension draws it, in plain text. Says whether it did. */
function showRendered(kind: string, item: Fields): boolean {
  const render = extensions.map((each) => each.renderers.get(`${kind}:${item.customType}`)).find(Boolean);
  const component = greeting.mode === "tui" && render?.(item, { expanded: false, outputPad: 0 }, theme);
  if (component) show(linesOf(component).join("\n"));
  return Boolean(component);
}

function registerProvider(extension: Extension, name: string, config: Fields): void {
  if (typeof name !== "string" || config.streamSimple) degrade("a provider with code of its own for streaming");
  else {
    if (config.oauth) degrade("a provider's own login");
    extension.providers.set(name, { ...config, oauth: undefined });
  }
}

export function createApi(extension: Extension): Fields {
  const register = (into: Map<string, Fields>, name: string, what: Fields) => {
    into.set(name, what);
    offerAgain();
  };
  const api: Fields = {
    events: bus,
    exec,
    on(event: string, handler: Callback) {
      if (!KNOWN_EVENTS.has(event)) degrade(`the event ${event}`);
      const others = () => (extension.handlers.get(event) ?? []).filter((each) => each !== handler);
      register(extension.handlers, event, [...others(), handler]);
      return () => void extension.handlers.set(event, others());
    },
    registerTool(tool: Fields) {
      if (tool.renderCall || tool.renderResult) degradeOnScreen("its own drawing of tool calls");
      if (!isUnchangedBuiltIn(tool)) register(extension.tools, tool.name, tool);
    },
    registerCommand: (name: string, command: Fields) => register(extension.commands, name, command),
    registerFlag: (name: string, flag: Fields) => register(extension.flags, name, flag),
    getFlag(name: string) {
      const [flag, given] = [extension.flags.get(name), greeting.flags[name]];
      if (given === undefined) return flag?.default;
      return flag?.type === "boolean" ? given !== "false" : given;
    },
    registerShortcut: () => degradeOnScreen("a key of its own"),
    registerMessageRenderer: (type: string, render: Callback) =>
      void extension.renderers.set(`message:${type}`, render),
    registerEntryRenderer: (type: string, render: Callback) => void extension.renderers.set(`entry:${type}`, render),
    registerProvider: (name: string, config: Fields) => registerProvider(extension, name, config),
    unregisterProvider: (name: string) => void extension.providers.delete(name),
    sendMessage(message: Fields, options: Fields = {}) {
      const display = Boolean(message.display) && !showRendered("message", message);
      act("session/sendMessage", { ...options, message: { ...message, display } });
    },
    sendUserMessage: (content: unknown, options: Fields = {}) => act("session/prompt", { ...options, content }),
    appendEntry(customType: string, data: unknown) {
      act("session/appendEntry", { customType, data });
      showRendered("entry", { type: "custom", customType, data });
    },
    setSessionName: (name: string) => act("session/setName", { name }),
    getSessionName: () => ask("session/state").name ?? undefined,
    setLabel: (entryId: string, label?: string) => act("session/setLabel", { entryId, label }),
    getActiveTools: () => ask("session/state").activeTools,
    getAllTools: () => ask("session/tools"),
    setActiveTools: (names: string[]) => act("session/setActiveTools", { names }),
    getCommands: () =>
      ask("session/commands").map(({ path, ...command }: Fields) => ({ ...command, sourceInfo: { path } })),
    setModel: ({ provider, id }: Fields) =>
      request("session/setModel", { provider, id }).then(
        () => true,
        () => false,
      ),
    getThinkingLevel: () => ask("session/state").thinkingLevel,
    setThinkingLevel: (level: string) => act("session/setThinkingLevel", { level }),
  };
  const unknown = (name: string | symbol) =>
    typeof name === "string" && /^(un)?register/.test(name) ? () => degrade(`pi.${name}()`) : undefined;
  return new Proxy(api, { get: (target, name) => Reflect.get(target, name) ?? unknown(name) });
}
