// Hands pi's events to the extensions' handlers, and makes one answer of theirs by upstream's rules.

import { resolve } from "node:path";
import { messageOf } from "./channel.ts";
import { createContext } from "./context.ts";
import { sessionManager } from "./entries.ts";
import { degrade } from "./gaps.ts";
import { animate } from "./look.ts";
import { createPromptOptions, promptWith, watchFixedOptions } from "./prompt.ts";
import { extensions, greeting, report, running } from "./registry.ts";
import type { Callback, Fields, Loose } from "./types.ts";
import { redraw } from "./ui.ts";

export const KNOWN_EVENTS = new Set(
  `resources_discover session_start session_shutdown session_before_switch session_before_fork session_before_compact
  session_compact session_tree input before_agent_start context agent_start agent_end agent_settled turn_start turn_end
  message_start message_update message_end tool_execution_start tool_execution_update tool_execution_end tool_call
  tool_result model_select thinking_level_select`.split(/\s+/),
);

/** By event, the fields of an answer that upstream acts on and pi does not. */
const UNHEEDED: Record<string, string[]> = {
  resources_discover: ["themePaths"],
  session_before_compact: ["cancel"],
  session_before_fork: ["skipConversationRestore"],
  message_end: ["message"],
  tool_call: ["terminate"],
  tool_result: ["usage"],
  turn_end: ["entries", "continue"],
};

let turnIndex = 0;
/** The reply that is streaming, of which pi sends only the changes. */
let streaming: Fields = { role: "assistant", content: [] };

async function callHandler(handler: Callback, event: Fields, signal?: AbortSignal): Promise<Loose> {
  const context = createContext(signal);
  const isAboutPrompt = event.type === "before_agent_start";
  // The session's own prompt still has what the handlers added the last time.
  if (isAboutPrompt) context.getSystemPrompt = () => event.systemPrompt;
  const checkOptions = isAboutPrompt ? watchFixedOptions(event.systemPromptOptions) : undefined;
  const answer = await handler(event, context);
  checkOptions?.();
  for (const key of UNHEEDED[event.type] ?? []) {
    if (answer?.[key]) degrade(`\`${key}\` in an answer to ${event.type}`);
  }
  return answer;
}

/** Each handler's answer, as it comes. The next handler runs once the caller has taken it into the event. */
async function* answers(event: Fields, signal?: AbortSignal): AsyncGenerator<Fields> {
  for (const extension of extensions) {
    for (const handler of extension.handlers.get(event.type) ?? []) {
      let answer: Loose;
      try {
        answer = await running.run(extension, () => callHandler(handler, event, signal));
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
  const options = createPromptOptions();
  Object.assign(event, { messageType: "user", systemPromptOptions: options });
  const messages = [];
  for await (const answer of answers(event, signal)) {
    event.systemPrompt = answer.systemPrompt ?? event.systemPrompt;
    if (answer.message) messages.push(answer.message);
  }
  return { systemPrompt: promptWith(event.systemPrompt, options), messages };
}

function grow({ type, contentIndex, delta, id, toolName, toolCall }: Fields): void {
  const content = [...streaming.content];
  const before = content[contentIndex];
  if (type.startsWith("text_")) content[contentIndex] = { type: "text", text: (before?.text ?? "") + (delta ?? "") };
  else if (type.startsWith("thinking_"))
    content[contentIndex] = { type: "thinking", thinking: (before?.thinking ?? "") + (delta ?? "") };
  else content[contentIndex] = toolCall ?? before ?? { type: "toolCall", id, name: toolName, arguments: {} };
  streaming = { ...streaming, content };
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
      return first({ ...event, signal, branchEntries: sessionManager.getBranch() }, signal, "compaction");
    case "agent_start":
      turnIndex = 0;
      animate(true);
      break;
    case "agent_end":
      animate(false);
      break;
    case "message_start":
      if (event.message.role === "assistant") streaming = { ...event.message, content: [] };
      break;
    case "message_update":
      grow(event.assistantMessageEvent);
      event.message = streaming;
      break;
    case "turn_start":
      Object.assign(event, { turnIndex, timestamp: Date.now() });
      break;
    case "turn_end":
      event.turnIndex = turnIndex++;
      redraw();
      break;
  }
  await Array.fromAsync(answers(event, signal));
  return undefined;
}
