// Hands pi's events to the extensions' handlers, and makes one answer of theirs by upstream's rules.

import { resolve } from "node:path";
import { messageOf } from "./channel.ts";
import { createContext } from "./context.ts";
import { animate } from "./look.ts";
import { ask, extensions, greeting, report, running } from "./registry.ts";
import type { Fields, Loose } from "./types.ts";
import { redraw } from "./ui.ts";

export const KNOWN_EVENTS = new Set(
  `resources_discover session_start session_shutdown session_before_switch session_before_fork session_before_compact
  session_compact session_tree input before_agent_start context agent_start agent_end agent_settled turn_start turn_end
  message_start message_update message_end tool_execution_start tool_execution_update tool_execution_end tool_call
  tool_result model_select thinking_level_select`.split(/\s+/),
);

let turnIndex = 0;

/** Each handler's answer, as it comes. The next handler runs once the caller has taken it into the event. */
async function* answers(event: Fields, signal?: AbortSignal): AsyncGenerator<Fields> {
  for (const extension of extensions) {
    for (const handler of extension.handlers.get(event.type) ?? []) {
      let answer: Loose;
      try {
        answer = await running.run(extension, () => handler(event, createContext(signal)));
      } catch (error) {
        report(event.type, error, extension);
        if (event.type === "tool_call")
          answer = { block: true, reason: `${extension.path} failed: ${messageOf(error)}` };
      }
      if (answer) yield answer;
    }
  }
}

/** Lays the named fields of each answer over the event, and returns them as they end up. */
async function rewritten(event: Fields, signal: AbortSignal, keys: string[]): Promise<Fields | undefined> {
  const current = () => Object.fromEntries(keys.map((key) => [key, event[key]]));
  const before = JSON.stringify(current());
  for await (const answer of answers(event, signal)) {
    for (const key of keys) event[key] = answer[key] ?? event[key];
  }
  return JSON.stringify(current()) === before ? undefined : current();
}

async function first(event: Fields, signal: AbortSignal, key: string): Promise<Fields | undefined> {
  for await (const answer of answers(event, signal)) if (answer[key]) return answer;
  return undefined;
}

/** Upstream takes any truthy value for an objection, and pi only `true`. */
async function objection(event: Fields, signal: AbortSignal, key: string): Promise<Fields | undefined> {
  const answer = await first(event, signal, key);
  return answer && { [key]: true, reason: answer.reason };
}

async function input(event: Fields, signal: AbortSignal): Promise<Fields> {
  for await (const answer of answers(event, signal)) {
    if (answer.action === "handled") return answer;
    if (answer.action === "transform")
      Object.assign(event, { text: answer.text, images: answer.images ?? event.images });
  }
  return { action: "transform", text: event.text, images: event.images };
}

async function beforeAgentStart(event: Fields, signal: AbortSignal): Promise<Fields> {
  const { activeTools, skills } = ask("session/state");
  const options = { cwd: greeting.cwd, selectedTools: activeTools, skills, sections: {} };
  Object.assign(event, { messageType: "user", systemPromptOptions: options });
  const messages = [];
  for await (const answer of answers(event, signal)) {
    event.systemPrompt = answer.systemPrompt ?? event.systemPrompt;
    if (answer.message) messages.push(answer.message);
  }
  const sections = Object.entries(options.sections).map(([name, text]) => `<${name}>\n${text}\n</${name}>`);
  return { systemPrompt: [event.systemPrompt, ...sections].join("\n\n"), messages };
}

export async function discoverResources(): Promise<Fields> {
  const found = { skillPaths: [] as string[], promptPaths: [] as string[] };
  for await (const answer of answers({ type: "resources_discover", cwd: greeting.cwd, reason: "startup" })) {
    for (const [key, paths] of Object.entries(found))
      paths.push(...(answer[key] ?? []).map((path: string) => resolve(path)));
  }
  return found;
}

export async function dispatch(event: Fields, signal: AbortSignal): Promise<Fields | undefined> {
  switch (event.type) {
    case "tool_call":
      return (await objection(event, signal, "block")) ?? { input: event.input };
    case "tool_result":
      return rewritten(event, signal, ["content", "details", "isError"]);
    case "context":
      return rewritten(event, signal, ["messages"]);
    case "input":
      return input(event, signal);
    case "before_agent_start":
      return beforeAgentStart(event, signal);
    case "session_before_switch":
    case "session_before_fork":
      return objection(event, signal, "cancel");
    case "session_before_compact":
      return first(
        { ...event, signal, branchEntries: createContext().sessionManager.getBranch() },
        signal,
        "compaction",
      );
    case "agent_start":
      turnIndex = 0;
      animate(true);
      break;
    case "agent_end":
      animate(false);
      break;
    case "turn_start":
      Object.assign(event, { turnIndex, timestamp: Date.now() });
      break;
    case "turn_end":
      event.turnIndex = turnIndex++;
      redraw();
      break;
  }
  return rewritten(event, signal, []);
}
