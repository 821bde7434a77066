// What the extensions have registered, and how pi is told of it.

import { AsyncLocalStorage } from "node:async_hooks";
import { messageOf, notify, requestNow } from "./channel.ts";
import { isAnimated } from "./look.ts";
import type { Component, Extension, Fields, Greeting, Loose } from "./types.ts";

export const greeting = {} as Greeting;
export const extensions: Extension[] = [];
/** The extension whose code is running, also across its awaits and timers. */
export const running = new AsyncLocalStorage<Extension>();
/** The widgets that are components, and how to show each again. That is done after every turn. */
export const live = new Map<string, { component: Component; draw: () => void }>();

let hasLoaded = false;

export function isLoading(): boolean {
  return !hasLoaded;
}

export function finishLoading(): void {
  hasLoaded = true;
}

/** pi serves no requests until it has the offer. */
function requireSession(): void {
  if (isLoading()) throw new Error("the session cannot be used while extensions load; wait for session_start");
}

export function ask(method: string, params?: Fields): Loose {
  requireSession();
  return requestNow(method, params);
}

export function act(method: string, params?: Fields): void {
  requireSession();
  notify(method, params);
}

export function report(event: string, error: unknown, extension = running.getStore()): void {
  notify("error", { path: extension?.path, event, error: messageOf(error) });
}

/** The first extension to use a name keeps it. */
export function find(kind: "tools" | "commands", name: string): [Extension, Fields] {
  const extension = extensions.find((each) => each[kind].has(name));
  if (!extension) throw new Error(`no extension offers ${name}`);
  return [extension, extension[kind].get(name) as Fields];
}

export function offer(): Fields {
  const all = <T>(pick: (extension: Extension) => Iterable<T>) => extensions.flatMap((each) => [...pick(each)]);
  const events = all((each) => each.handlers.keys());
  const followsTurns = live.size > 0 || events.some((event) => event.startsWith("turn_"));
  if (followsTurns) events.push("agent_start", "turn_end");
  if (events.includes("message_update")) events.push("message_start");
  if (isAnimated()) events.push("agent_start", "agent_end");
  return {
    tools: all((each) => each.tools.values()).map((tool) => ({
      name: String(tool.name),
      description: [tool.description, ...(tool.promptGuidelines ?? [])].join("\n"),
      parameters: tool.parameters,
      readOnly: tool.annotations?.readOnlyHint === true,
    })),
    commands: all(({ commands, path }) =>
      [...commands].map(([name, command]) => ({
        name,
        description: command.description,
        completes: Boolean(command.getArgumentCompletions),
        path,
      })),
    ),
    events: [...new Set(events)],
    flags: all((each) => each.flags.keys()),
    switches: all((each) => each.flags).flatMap(([name, flag]) => (flag?.type === "boolean" ? [name] : [])),
    providers: Object.fromEntries(all((each) => each.providers)),
  };
}

export function offerAgain(): void {
  if (hasLoaded) notify("register", offer());
}
