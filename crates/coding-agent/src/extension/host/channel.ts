// JSON-RPC with pi. A thread does the reading, so that upstream's getters can wait for an answer without returning.

import { writeSync } from "node:fs";
import { MessageChannel, receiveMessageOnPort, Worker } from "node:worker_threads";
import type { Fields, Loose } from "./types.ts";

export type Server = (method: string, params: Fields, signal: AbortSignal, id?: number) => unknown;

const bell = new Int32Array(new SharedArrayBuffer(4));
const blocking = new MessageChannel();
const awaited = new Map<number, (message: Fields) => void>();
const served = new Map<number, AbortController>();
let lastId = 0;

/** Runs in the thread, from its text, so it can use nothing around it. */
function read(): void {
  const { parentPort, workerData } = process.getBuiltinModule("node:worker_threads");
  const input = new (process.getBuiltinModule("node:net").Socket)({ fd: 0, writable: false });
  let unfinished = "";
  input.setEncoding("utf8").on("data", (text: string) => {
    const lines = text.split("\n");
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop() ?? "";
    for (const message of lines.map((line) => JSON.parse(line))) {
      if (message.id !== "blocking") {
        parentPort?.postMessage(message);
        continue;
      }
      workerData.port.postMessage(message);
      Atomics.store(workerData.bell, 0, 1);
      Atomics.notify(workerData.bell, 0);
    }
  });
  input.on("error", () => {});
  input.on("close", () => {
    parentPort?.postMessage(null);
    // The main thread may be stuck, and pi may be gone.
    setTimeout(() => process.kill(-process.pid, "SIGKILL"), 500);
  });
}

function send(message: Fields): void {
  // Half of a surrogate pair is not text. A child process may have left the line unfinished.
  const json = JSON.stringify({ jsonrpc: "2.0", ...message }, (_, value) =>
    typeof value === "string" ? value.toWellFormed() : value,
  );
  const bytes = Buffer.from(`\n${json}\n`);
  for (let sent = 0; sent < bytes.length; ) {
    try {
      sent += writeSync(1, bytes, sent);
    } catch (error) {
      if ((error as Fields).code !== "EAGAIN") return;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1);
    }
  }
}

function unwrap(message: Fields): Loose {
  if (message.error) throw new Error(message.error.message);
  return message.result ?? undefined;
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export function notify(method: string, params: Fields = {}): void {
  send({ method, params });
}

export async function request(method: string, params: Fields = {}, signal?: AbortSignal): Promise<Loose> {
  const id = ++lastId;
  const cancel = () => notify("cancel", { id });
  const answer = new Promise<Fields>((resolve) => awaited.set(id, resolve));
  send({ id, method, params });
  if (signal?.aborted) cancel();
  signal?.addEventListener("abort", cancel);
  return unwrap(await answer.finally(() => signal?.removeEventListener("abort", cancel)));
}

/** Holds up the whole host until pi has answered. */
export function requestNow(method: string, params: Fields = {}): Loose {
  Atomics.store(bell, 0, 0);
  send({ id: "blocking", method, params });
  while (Atomics.load(bell, 0) === 0) Atomics.wait(bell, 0, 0);
  return unwrap(receiveMessageOnPort(blocking.port1)?.message);
}

export function serve(server: Server, onClose: () => void): void {
  const workerData = { bell, port: blocking.port2 };
  const reader = new Worker(`(${read})()`, {
    eval: true,
    workerData,
    transferList: [blocking.port2],
    stdout: true,
    stderr: true,
  });
  reader.on("message", async (message: Fields | null) => {
    if (message === null) return onClose();
    const { id, method, params } = message;
    if (method === "cancel") return served.get(params.id)?.abort();
    if (method === undefined) {
      awaited.get(id)?.(message);
      return void awaited.delete(id);
    }
    const controller = new AbortController();
    served.set(id, controller);
    try {
      const result = (await server(method, params, controller.signal, id)) ?? null;
      if (id !== undefined) send({ id, result });
    } catch (error) {
      if (id !== undefined) send({ id, error: { code: -32000, message: messageOf(error) } });
    } finally {
      served.delete(id);
    }
  });
}
