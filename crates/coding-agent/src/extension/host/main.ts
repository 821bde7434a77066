// The host: loads TypeScript and JavaScript extensions, and serves pi's requests with them.

import { Readable } from "node:stream";
import { pathToFileURL } from "node:url";
import { createApi } from "./api.ts";
import { messageOf, notify, serve } from "./channel.ts";
import { createCommandContext, createToolContext } from "./context.ts";
import { discoverResources, dispatch } from "./events.ts";
import { tellOfGaps } from "./gaps.ts";
import { installLoader } from "./loader.ts";
import { divertOutput } from "./look.ts";
import { extensions, find, finishLoading, greeting, offer, report, running } from "./registry.ts";
import type { Extension, Fields } from "./types.ts";

/** Node runs a timer with a longer delay at once. */
const MAX_DELAY_MS = 2 ** 31 - 1;

async function load(path: string): Promise<Extension> {
  const extension: Extension = {
    path,
    handlers: new Map(),
    tools: new Map(),
    commands: new Map(),
    flags: new Map(),
    providers: new Map(),
    renderers: new Map(),
  };
  await running.run(extension, async () => {
    const { default: exported } = await import(pathToFileURL(path).href);
    const factory = exported?.default ?? exported;
    if (typeof factory !== "function") throw new Error("its default export is not a function");
    await factory(createApi(extension));
  });
  return extension;
}

/** Less than pi allows, so that one which hangs does not cost the others their place. */
function inTime<T>(work: Promise<T>): Promise<T> {
  const limit = Math.min(greeting.timeoutMs * 0.8, MAX_DELAY_MS);
  const late = new Promise<never>((_, reject) => {
    setTimeout(() => reject(new Error(`it did not finish loading within ${limit / 1000} s`)), limit).unref();
  });
  return Promise.race([work, late]);
}

function placeOf(error: unknown): string {
  const place = /file:\/\/(\/[^\s:]+:\d+)/.exec(error instanceof Error ? String(error.stack) : "")?.[1];
  return place ? ` (${place})` : "";
}

async function initialize(params: Fields): Promise<Fields> {
  Object.assign(greeting, params);
  installLoader();
  const failures = [];
  for (const path of greeting.paths) {
    try {
      extensions.push(await inTime(load(path)));
    } catch (error) {
      failures.push({ path, error: messageOf(error) + placeOf(error) });
    }
  }
  const resources = await discoverResources();
  finishLoading();
  tellOfGaps();
  return { ...offer(), ...resources, failures };
}

function callTool({ name, toolCallId, input }: Fields, signal: AbortSignal, id?: number): unknown {
  const [extension, tool] = find("tools", name);
  const update = (partial: Fields) => notify("tool/update", { ...partial, id });
  return running.run(extension, () => {
    return tool.execute(toolCallId, tool.prepareArguments?.(input) ?? input, signal, update, createToolContext(signal));
  });
}

async function runCommand({ name, args }: Fields, signal: AbortSignal): Promise<void> {
  const [extension, command] = find("commands", name);
  await running.run(extension, () => command.handler(args, createCommandContext(signal)));
}

/** The commands whose completion has thrown. Each is reported once, and not at every key. */
const faulty = new WeakSet<Fields>();

async function completeCommand({ name, args }: Fields): Promise<Fields[]> {
  const [extension, command] = find("commands", name);
  try {
    const items: Fields[] = (await running.run(extension, () => command.getArgumentCompletions?.(args))) || [];
    // The list shows values, so a label that says more goes with the description.
    return items.map(({ value, label = "", description }) => ({
      value,
      description: [value.includes(label) ? "" : label, description].filter(Boolean).join(" · "),
    }));
  } catch (error) {
    if (!faulty.has(command)) report("getArgumentCompletions", error, extension);
    faulty.add(command);
    return [];
  }
}

const exit = process.exit.bind(process);

/** If pi was killed, nobody else ends what the extensions have started. Their own listeners come first. */
function leave(): void {
  process.on("exit", () => process.kill(-process.pid, "SIGKILL"));
  exit();
}

// The extensions share this process, and its input and output are pi's.
process.exit = () => {
  throw new Error("an extension cannot end the process; ctx.shutdown() ends pi");
};
divertOutput();
Object.defineProperty(process, "stdin", { value: Readable.from([]) });
process.on("uncaughtException", (error) => report("uncaught", error));
process.on("unhandledRejection", (error) => report("uncaught", error));

serve((method, params, signal, id) => {
  if (method === "initialize") return initialize(params);
  if (method === "tool/call") return callTool(params, signal, id);
  if (method === "command/run") return runCommand(params, signal);
  if (method === "command/complete") return completeCommand(params);
  if (method === "event") return dispatch(params, signal);
  return undefined;
}, leave);
