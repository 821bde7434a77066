// The `ctx` that handlers, tools and commands are given.

import { request } from "./channel.ts";
import { sessionManager } from "./entries.ts";
import { degrade, unavailable, unavailableMethods, withEmptyList } from "./gaps.ts";
import { createPromptOptions } from "./prompt.ts";
import { act, ask, greeting } from "./registry.ts";
import type { Fields } from "./types.ts";
import { createUi } from "./ui.ts";

export async function complete(
  model: Fields,
  { systemPrompt, messages, tools }: Fields,
  options: Fields = {},
): Promise<Fields> {
  if (tools?.length) degrade("tools in a request of its own to a model");
  const answer = request(
    "models/complete",
    { provider: model.provider, id: model.id, systemPrompt, messages },
    options.signal,
  );
  return (await answer) ?? { role: "assistant", content: [], stopReason: "aborted" };
}

export const modelRegistry = {
  ...unavailableMethods(
    "ctx.modelRegistry",
    `refresh getError findOfType getModelsOfType getAvailableOfType getModelOfType stream streamSimple classify
    generateImages getApiKeyAndHeaders getApiKeyForProvider getProviderAuth getProviderAuthStatus isUsingOAuth
    getProvider getProviderDisplayName registerProvider unregisterProvider registerVirtualModel unregisterVirtualModel
    getRegisteredProviderConfig getRegisteredNativeProvider getRegisteredProviderIds`,
  ),
  find: (provider: string, id: string) => ask("models/find", { provider, id }),
  getAvailable: () => ask("models/list"),
  getAll: () => ask("models/list"),
  hasConfiguredAuth: ({ provider, id }: Fields) => ask("models/find", { provider, id })?.hasCredentials === true,
  complete,
};

function compact({ customInstructions, onComplete, onError }: Fields = {}): void {
  const latest = () => sessionManager.getEntries().findLast((entry) => entry.type === "compaction");
  const before = latest();
  const done = () => (latest() === before ? onError?.(new Error("nothing was compacted")) : onComplete?.(latest()));
  act("session/compact", { customInstructions });
  request("session/waitForIdle").then(done, onError);
}

export function createContext(signal?: AbortSignal): Fields {
  const context = {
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
  return withEmptyList(context, "ctx", "scopedModels");
}

export function createToolContext(signal: AbortSignal): Fields {
  const context = Object.assign(createContext(signal), { executeTool: unavailable("ctx.executeTool") });
  return withEmptyList(context, "ctx", "tools");
}

export function createCommandContext(signal: AbortSignal): Fields {
  const cancelled = (name: string) => async () => {
    degrade(`ctx.${name}()`);
    return { cancelled: true };
  };
  return Object.assign(createContext(signal), {
    getSystemPromptOptions: createPromptOptions,
    waitForIdle: () => request("session/waitForIdle"),
    reload: () => request("session/reload"),
    ...Object.fromEntries(
      ["newSession", "fork", "switchSession", "navigateTree"].map((name) => [name, cancelled(name)]),
    ),
  });
}
