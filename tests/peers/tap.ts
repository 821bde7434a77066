// Stands between a client and `pi acp`, and logs whether each message is valid against the published schema.

import { spawn } from "node:child_process";
import { appendFileSync } from "node:fs";
import { homedir } from "node:os";
import { createInterface } from "node:readline";
import type { Readable, Writable } from "node:stream";
import schema from "@agentclientprotocol/sdk/schema/v1/schema.json" with { type: "json" };
import { Ajv2020 } from "ajv/dist/2020.js";

interface Message {
  id?: string | number | null;
  method?: string;
  params?: { update?: { sessionUpdate: string } };
  result?: unknown;
  error?: unknown;
}

const ajv = new Ajv2020({ strict: false, validateFormats: false }).addSchema(schema, "acp");
const definitions = Object.entries(schema.$defs as Record<string, Record<string, unknown>>);

// The whole schema lets any unknown message pass as an extension, so the body is also held to its method's own type.
function judge(message: Message, method: string | undefined): string {
  const isResponse = message.method === undefined;
  const own = definitions.find(
    ([name, type]) => type["x-method"] === method && name.endsWith("Response") === isResponse,
  );
  const name = message.error === undefined ? own?.[0] : "Error";
  const body = message.error ?? (isResponse ? message.result : message.params);
  const isValid = name !== undefined && ajv.validate("acp", message) && ajv.validate(`acp#/$defs/${name}`, body);
  if (isValid) return `valid ${name} ${message.params?.update?.sessionUpdate ?? ""}`;
  return `invalid ${name}: ${ajv.errorsText()}: ${JSON.stringify(message)}`;
}

type Requests = Map<Message["id"], string>;

function relay(from: Readable, to: Writable, sent: Requests, received: Requests): void {
  createInterface({ input: from })
    .on("line", (line) => {
      const message = JSON.parse(line) as Message;
      if (message.method !== undefined) sent.set(message.id, message.method);
      appendFileSync(`${homedir()}/tap.log`, `${judge(message, message.method ?? received.get(message.id))}\n`);
      to.write(`${line}\n`);
    })
    .on("close", () => to.end());
}

const pi = spawn(process.env.PI ?? "pi", ["acp"], { stdio: ["pipe", "pipe", "inherit"] });
const [ofClient, ofAgent]: [Requests, Requests] = [new Map(), new Map()];
relay(process.stdin, pi.stdin, ofClient, ofAgent);
relay(pi.stdout, process.stdout, ofAgent, ofClient);
pi.on("close", (status) => process.exit(status ?? 1));
