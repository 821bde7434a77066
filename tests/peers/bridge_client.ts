// Drives RPC mode through the pi-acp bridge.

import assert from "node:assert/strict";
import { place, withEditor } from "./editor.ts";

const sessionId = await withEditor(async ({ agent, prompt, take, waiting }) => {
  const { sessionId } = await agent.request("session/new", place);
  assert.equal(await prompt(sessionId, "edit"), "end_turn");
  assert.match(take("agent_message_chunk"), /heard: edit$/);
  assert.equal(await prompt(sessionId, "outside"), "end_turn");
  const held = prompt(sessionId, "wait");
  await waiting();
  await agent.notify("session/cancel", { sessionId });
  assert.equal(await held, "cancelled");
  return sessionId;
});

await withEditor(async ({ agent, prompt, take }) => {
  await agent.request("session/load", { sessionId, ...place });
  await prompt(sessionId, "again");
  assert.match(take("agent_message_chunk"), /heard: edit, outside, wait, again$/);
});
