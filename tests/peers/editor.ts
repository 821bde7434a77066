// An editor on the official SDK. It allows what it is asked, and has unsaved changes to `notes`.

import { spawn } from "node:child_process";
import { EventEmitter, on, once } from "node:events";
import { Readable, Writable } from "node:stream";
import * as acp from "@agentclientprotocol/sdk";

export const place: acp.NewSessionRequest = { cwd: process.cwd(), mcpServers: [] };

export interface Editor {
  agent: acp.ClientContext;
  /** The text of all chunks of one kind since the last call. */
  take(kind: "agent_message_chunk" | "user_message_chunk"): string;
  prompt(sessionId: string, text: string): Promise<acp.StopReason>;
  /** Returns once the model's command `wait` has printed something. */
  waiting(): Promise<void>;
}

/** Starts the agent that the command line names, and ends it after `work`. */
export async function withEditor<T>(work: (editor: Editor) => Promise<T>): Promise<T> {
  const child = spawn(process.execPath, process.argv.slice(2), { stdio: ["pipe", "pipe", "inherit"] });
  const stream = acp.ndJsonStream(Writable.toWeb(child.stdin), Readable.toWeb(child.stdout) as ReadableStream);
  const updates = new EventEmitter();
  let seen: acp.SessionUpdate[] = [];
  const client = acp
    .client({ name: "editor" })
    .onNotification(acp.methods.client.session.update, ({ params }) => {
      seen.push(params.update);
      updates.emit("update", params.update);
    })
    .onRequest(acp.methods.client.session.requestPermission, ({ params }) => ({
      outcome: { outcome: "selected", optionId: params.options[0]?.optionId ?? "" },
    }))
    .onRequest(acp.methods.client.fs.readTextFile, ({ params }) => ({
      content: params.path.endsWith("notes") ? "one unsaved\n" : "",
    }))
    .onRequest(acp.methods.client.fs.writeTextFile, () => ({}));
  const outcome = await client.connectWith(stream, async (agent) => {
    const clientCapabilities = { fs: { readTextFile: true, writeTextFile: true } };
    await agent.request("initialize", { protocolVersion: acp.PROTOCOL_VERSION, clientCapabilities });
    return work({
      agent,
      take(kind) {
        const texts = seen.map((update) =>
          update.sessionUpdate === kind && update.content.type === "text" ? update.content.text : "",
        );
        seen = [];
        return texts.join("");
      },
      async prompt(sessionId, text) {
        return (await agent.request("session/prompt", { sessionId, prompt: [{ type: "text", text }] })).stopReason;
      },
      async waiting() {
        for await (const [update] of on(updates, "update")) {
          if (JSON.stringify(update).includes("waiting\\n")) return;
        }
      },
    });
  });
  child.stdin.end();
  await once(child, "close");
  return outcome;
}
