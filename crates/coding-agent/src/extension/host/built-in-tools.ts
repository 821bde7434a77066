// `createBashTool` and its kin. They run pi's own tools, under the session's grant, unless given `operations`.

import { dirname, resolve } from "node:path";
import { request } from "./channel.ts";
import { degrade } from "./gaps.ts";
import { greeting } from "./registry.ts";
import { truncateHead, truncateTail } from "./text.ts";
import type { Callback, Fields } from "./types.ts";

const NAMES = ["read", "bash", "edit", "write", "grep", "find", "ls"];

const unchanged = new WeakMap<Callback, string>();

export function isBuiltIn(name: string): boolean {
  return NAMES.includes(name);
}

/** Such a tool differs only in how it is drawn, so pi's own can stay. */
export function isUnchangedBuiltIn(tool: Fields): boolean {
  return unchanged.get(tool.execute) === tool.name;
}

function quote(word: string): string {
  return `'${word.replaceAll("'", "'\\''")}'`;
}

function hooked(input: Fields, cwd: string, spawnHook: Callback): Fields {
  const wanted = spawnHook({ command: input.command, cwd, env: { ...process.env } });
  const changes = Object.entries<string>(wanted.env).filter(([name, value]) => value !== process.env[name]);
  const steps = changes.map(([name, value]) => `export ${quote(`${name}=${value ?? ""}`)}`);
  if (wanted.cwd !== greeting.cwd) steps.push(`cd ${quote(wanted.cwd)} || exit`);
  return { ...input, command: [...steps, wanted.command].join("\n") };
}

/** Each returns the text of its result. */
const ELSEWHERE: Record<
  string,
  (operations: Fields, input: Fields, cwd: string, signal?: AbortSignal) => Promise<string>
> = {
  async read(operations, { path, offset = 1, limit = Infinity }, cwd) {
    const lines = String(await operations.readFile(resolve(cwd, path))).split("\n");
    const { content, truncated, outputLines } = truncateHead(lines.slice(offset - 1, offset - 1 + limit).join("\n"));
    return truncated ? `${content}\n[Go on with offset ${offset + outputLines}.]` : content;
  },
  async write(operations, { path, content }, cwd) {
    await operations.mkdir(dirname(resolve(cwd, path)));
    await operations.writeFile(resolve(cwd, path), content);
    return `Wrote ${path}.`;
  },
  async edit(operations, { path, edits }, cwd) {
    let text = String(await operations.readFile(resolve(cwd, path)));
    for (const { oldText, newText } of edits) {
      const parts = text.split(oldText);
      if (parts.length !== 2)
        throw new Error(`oldText must occur once in ${path}, but occurs ${parts.length - 1} times`);
      text = parts.join(newText);
    }
    await operations.writeFile(resolve(cwd, path), text);
    return `Edited ${path}.`;
  },
  async bash(operations, { command, timeout }, cwd, signal) {
    const pieces: Buffer[] = [];
    const onData = (piece: Buffer) => pieces.push(Buffer.from(piece));
    const { exitCode } = await operations.exec(command, cwd, { onData, signal, timeout });
    const { content } = truncateTail(Buffer.concat(pieces).toString());
    if (exitCode === null) throw new Error(`${content}\nThe command was stopped.`);
    if (exitCode) throw new Error(`${content}\nThe command exited with status ${exitCode}.`);
    return content || "(no output)";
  },
};

function create(name: string, cwd: string, { spawnHook, operations, commandPrefix, shellPath }: Fields = {}): Fields {
  if (shellPath) degrade("a tool's own `shellPath`");
  const execute = async (_id: string, given: Fields, signal?: AbortSignal) => {
    const input = commandPrefix ? { ...given, command: `${commandPrefix}\n${given.command}` } : given;
    if (operations) {
      const run = ELSEWHERE[name];
      if (!run) throw new Error(`${name} cannot be given operations in this pi`);
      return { content: [{ type: "text", text: await run(operations, input, cwd, signal) }] };
    }
    const placed = cwd === greeting.cwd ? input : { ...input, path: resolve(cwd, input.path ?? ".") };
    const moved = name === "bash" ? hooked(input, cwd, spawnHook ?? ((same: Fields) => same)) : placed;
    const result = await request("tool/builtIn", { name, input: moved }, signal);
    if (result?.isError !== false) throw new Error(result?.content[0]?.text ?? "Cancelled.");
    return result;
  };
  if (!spawnHook && !operations && !commandPrefix && cwd === greeting.cwd) unchanged.set(execute, name);
  return { name, label: name, description: "", parameters: { type: "object", $builtIn: name }, execute };
}

export const factories = Object.fromEntries(
  NAMES.flatMap((name) => {
    const factory = (cwd: string, options?: Fields) => create(name, cwd, options);
    const title = `create${name[0]?.toUpperCase()}${name.slice(1)}Tool`;
    return [title, `${title}Definition`].map((exported) => [exported, factory]);
  }),
);
