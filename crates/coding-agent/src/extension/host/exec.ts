// `pi.exec`: runs a program with no shell, and never rejects.

import { spawn } from "node:child_process";
import { constants } from "node:os";
import { greeting } from "./registry.ts";
import type { Fields } from "./types.ts";

const MAX_OUTPUT_BYTES = 256 << 20;
/** From SIGTERM to SIGKILL. */
const GRACE_MS = 5000;
/** What the program has started may hold its output open for good. */
const DRAIN_MS = 250;

export function exec(command: string, args: string[] = [], options: Fields = {}): Promise<Fields> {
  const { cwd = greeting.cwd, timeout, signal, maxBuffer = MAX_OUTPUT_BYTES } = options;
  const child = spawn(command, args, { cwd, stdio: ["ignore", "pipe", "pipe"] });
  const timers: NodeJS.Timeout[] = [];
  const stop = () => {
    if (child.pid && !child.killed && child.kill()) timers.push(setTimeout(() => child.kill("SIGKILL"), GRACE_MS));
  };
  if (timeout > 0) timers.push(setTimeout(stop, timeout));
  if (signal?.aborted) stop();
  signal?.addEventListener("abort", stop);

  const output = { stdout: [] as Buffer[], stderr: [] as Buffer[] };
  let room = maxBuffer;
  let drain: NodeJS.Timeout | undefined;
  const hangUp = () => {
    child.stdout.destroy();
    child.stderr.destroy();
  };
  for (const name of ["stdout", "stderr"] as const) {
    child[name].on("data", (piece: Buffer) => {
      output[name].push(piece.subarray(0, Math.max(room, 0)));
      room -= piece.length;
      drain?.refresh();
      if (room >= 0) return;
      stop();
      hangUp();
    });
  }
  child.on("error", (error) => output.stderr.push(Buffer.from(error.message)));
  child.on("exit", () => {
    // By way of the poll phase, so that output which waited while the host was busy is read first.
    drain = setTimeout(() => setImmediate(hangUp), DRAIN_MS);
    timers.push(drain);
  });

  return new Promise((resolve) => {
    child.on("close", (status, endedBy) => {
      timers.forEach(clearTimeout);
      signal?.removeEventListener("abort", stop);
      const truncated = room < 0;
      // A program that could not start has a negative status.
      const code = endedBy ? 128 + constants.signals[endedBy] : Number(status) < 0 ? 1 : status || Number(truncated);
      const [stdout, stderr] = [output.stdout, output.stderr].map((pieces) => Buffer.concat(pieces).toString());
      resolve({ stdout, stderr, code, killed: child.killed || truncated, truncated });
    });
  });
}
