// The `ctx` that handlers, tools and commands are given.

import { request } from "./channel.ts";
import { act, ask, degrade, greeting } from "./registry.ts";
import type { Fields } from "./types.ts";
import { createUi } from "./ui.ts";

/** Entries never change, so each is fetched once. */
const entries: Fields[] = [];
const byId = new Map<string, Fields>();

function allEntries(): Fields[] {
  for (const entry of ask("session/entries", { from: entries.length })) {
    const { message, ...rest } = entry;
    const known = message?.role === "custom" ? { ...message, ...rest, type: "custom_message" } : entry;
    entries.push(known);
    byId.set(known.id, known);
  }
  return [...entries];
}

const sessionManager = {
  getEntries: allEntries,
  getEntry: (id: string) => allEntries() && byId.get(id),
  getLeafEntry: () => allEntries().at(-1),
  getLeafId: () => allEntries().at(-1)?.id ?? null,
  getBranch(from?: string): Fields[] {
    const [leaf, branch] = [allEntries().at(-1), [] as Fields[]];
    for (let entry = from ? byId.get(from) : leaf; entry; entry = byId.get(entry.parentId)) branch.push(entry);
    return branch.reverse();
  },
  getLabel: (id: string) => allEntries().findLast((entry) => entry.type === "label" && entry.targetId === id)?.label,
  getCwd: () => greeting.cwd,
  getSessionId: () => ask("session/state").id,
  getSessionName: () => ask("session/state").name ?? undefined,
  // Sessions are rows of a database here.
  getSessionFile: () => undefined,
};

export async function complete(
  model: Fields,
  { systemPrompt, messages }: Fields,
  options: Fields = {},
): Promise<Fields> {
  const answer = request(
    "models/complete",
    { provider: model.provider, id: model.id, systemPrompt, messages },
    options.signal,
  );
  return (await answer) ?? { role: "assistant", content: [], stopReason: "aborted" };
}

export const modelRegistry = {
  find: (provider: string, id: string) => ask("models/find", { provider, id }),
  getAvailable: () => ask("models/list"),
  getAll: () => ask("models/list"),
  hasConfiguredAuth: ({ provider, id }: Fields) => ask("models/find", { provider, id })?.hasCredentials === true,
  complete,
};

function compact({ customInstructions, onComplete, onError }: Fields = {}): void {
  const latest = () => allEntries().findLast((entry) => entry.type === "compaction");
  const before = latest();
  const done = () => (latest() === before ? onError?.(new Error("nothing was compacted")) : onComplete?.(latest()));
  act("session/compact", { customInstructions });
  request("session/waitForIdle").then(done, onError);
}

export function createContext(signal?: AbortSignal): Fields {
  return {
    ui: createUi(signal),
    cwd: greeting.cwd,
    mode: greeting.mode,
    hasUI: greeting.hasUI,
    signal,
    sessionManager,
    modelRegistry,
    compact,
    get model() {
      return ask("session/state").model;
    },
    get thinkingLevel() {
      return ask("session/state").thinkingLevel;
    },
    isIdle: () => ask("session/state").isIdle,
    isProjectTrusted: () => greeting.projectTrusted,
    hasPendingMessages: () => ask("session/state").hasPendingMessages,
    getContextUsage: () => ask("session/contextUsage"),
    getSystemPrompt: () => ask("session/systemPrompt"),
    abort: () => act("session/abort"),
    shutdown: () => act("session/shutdown"),
  };
}

export function createCommandContext(signal: AbortSignal): Fields {
  const cancelled = (name: string) => async () => {
    degrade(`ctx.${name}()`);
    return { cancelled: true };
  };
  return Object.assign(createContext(signal), {
    waitForIdle: () => request("session/waitForIdle"),
    reload: () => request("session/reload"),
    ...Object.fromEntries(
      ["newSession", "fork", "switchSession", "navigateTree"].map((name) => [name, cancelled(name)]),
    ),
  });
}
