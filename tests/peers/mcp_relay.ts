// Serves a stdio MCP server, whose command is in the arguments, over the SDK's streamable HTTP at $PORT.
import { randomUUID } from "node:crypto";
import { createServer } from "node:http";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";

const [command = "", ...args] = process.argv.slice(2);
const inner = new StdioClientTransport({ command, args });
const outer = new StreamableHTTPServerTransport({ sessionIdGenerator: randomUUID, enableJsonResponse: true });
inner.onmessage = (message) => outer.send(message);
outer.onmessage = (message) => inner.send(message);
await inner.start();
createServer((request, response) => outer.handleRequest(request, response)).listen(
  Number(process.env.PORT),
  "127.0.0.1",
);
