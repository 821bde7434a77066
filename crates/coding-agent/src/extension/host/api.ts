// The `pi` object that an extension's factory is given.

import { isBuiltIn, isUnchangedBuiltIn } from "./built-in-tools.ts";
import { request } from "./channel.ts";
import { linesOf, theme } from "./components.ts";
import { KNOWN_EVENTS } from "./events.ts";
import { exec } from "./exec.ts";
import { degrade, degradeOnScreen, unavailable } from "./gaps.ts";
import { act, ask, extensions, greeting, isLoading, offerAgain, report } from "./registry.ts";
import type { Callback, Extension, Fields } from "./types.ts";
import { show } from "./ui.ts";

/** Methods that an extension can do without. Those that upstream has for reading give an empty list. */
const INERT = `appendUsage registerMarkdownTransformer registerToolRenderer registerPendingNamespace
  getPendingNamespaces registerMcpServer unregisterMcpServer getMcpServers registerVirtualModel
  unregisterVirtualModel`.split(/\s+/);
/** The parts of a provider that are code. */
const PROVIDER_CODE = ["oauth", "refreshModels", "getDefaultModelId", "images", "classifiers"];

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

/** Shows a message or an entry as its extension draws it, in plain text. Says whether it did. */
function showRendered(kind: string, item: Fields): boolean {
  const render = extensions.map((each) => each.renderers.get(`${kind}:${item.customType}`)).find(Boolean);
  const component = greeting.mode === "tui" && render?.(item, { expanded: false, outputPad: 0 }, theme);
  if (component) show(linesOf(component).join("\n"));
  return Boolean(component);
}

function registerProvider(extension: Extension, name: string, config: Fields): void {
  if (typeof name !== "string" || config.streamSimple) degrade("a provider with code of its own for streaming");
  else if (!isLoading()) degrade("pi.registerProvider() after loading");
  else {
    for (const part of PROVIDER_CODE.filter((part) => config[part])) degrade(`a provider's own \`${part}\``);
    const data = Object.entries(config).filter(([part]) => !PROVIDER_CODE.includes(part));
    extension.providers.set(name, Object.fromEntries(data));
  }
}

function registerTool(extension: Extension, tool: Fields): void {
  if (tool.renderCall || tool.renderResult) degradeOnScreen("its own drawing of tool calls");
  if (tool.prepareLoadout) degrade("a tool's `prepareLoadout`");
  if (tool.exposure === "hidden") {
    if (isBuiltIn(tool.name)) degrade(`hiding the built-in tool ${tool.name}`);
    extension.tools.delete(tool.name);
  } else if (!isUnchangedBuiltIn(tool)) {
    if (tool.defaultActive === false || /^(codemode|deferred)$/.test(tool.exposure))
      degrade("tools that start inactive");
    extension.tools.set(tool.name, tool);
  }
  offerAgain();
}

function describeTool(tool: Fields): Fields {
  const extension = extensions.find((each) => each.tools.has(tool.name));
  const { annotations, promptGuidelines } = extension?.tools.get(tool.name) ?? {};
  const sourceInfo = extension
    ? { source: "local", path: extension.path }
    : { source: "builtin", path: `builtin:${tool.name}` };
  return { ...tool, exposure: "direct", annotations, promptGuidelines, sourceInfo };
}

function inert(name: string): () => [] | undefined {
  return () => {
    degrade(`pi.${name}()`);
    return name.startsWith("get") ? [] : undefined;
  };
}

export function createApi(extension: Extension): Fields {
  const register = (into: Map<string, Fields>, name: string, what: Fields) => {
    into.set(name, what);
    offerAgain();
  };
  const api: Fields = {
    ...Object.fromEntries(INERT.map((name) => [name, inert(name)])),
    getSettings: unavailable("pi.getSettings"),
    events: bus,
    exec,
    on(event: string, handler: Callback) {
      if (!KNOWN_EVENTS.has(event)) degrade(`the event ${event}`);
      const others = () => (extension.handlers.get(event) ?? []).filter((each) => each !== handler);
      register(extension.handlers, event, [...others(), handler]);
      return () => void extension.handlers.set(event, others());
    },
    registerTool: (tool: Fields) => registerTool(extension, tool),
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
    unregisterProvider(name: string) {
      if (isLoading()) extension.providers.delete(name);
      else degrade("pi.unregisterProvider() after loading");
    },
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
    getAllTools: () => ask("session/tools").map(describeTool),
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
  // For extensions that were written for a later upstream.
  const unknown = (name: string | symbol) =>
    typeof name === "string" && /^(un)?register/.test(name) ? inert(name) : undefined;
  return new Proxy(api, { get: (target, name) => Reflect.get(target, name) ?? unknown(name) });
}
