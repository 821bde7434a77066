// Takes `pi acp` through every method that it offers.

import assert from "node:assert/strict";
import { place, withEditor } from "./editor.ts";

const sessionId = await withEditor(async ({ agent, prompt, take, waiting }) => {
  const { sessionId, modes } = await agent.request("session/new", place);
  assert.equal(modes?.currentModeId, "workspace");
  const other = (await agent.request("session/new", place)).sessionId;
  const held = prompt(other, "wait");
  await waiting();

  assert.equal(await prompt(sessionId, "edit"), "end_turn");
  assert.equal(take("agent_message_chunk"), "heard: edit");
  assert.equal(await prompt(sessionId, "outside"), "end_turn");
  await assert.rejects(prompt(sessionId, "fail"), /bad key/);
  await agent.request("session/set_mode", { sessionId, modeId: "plan" });
  const changed = await agent.request("session/set_config_option", { sessionId, configId: "thinking", value: "low" });
  assert.deepEqual(
    changed.configOptions.map((option) => option.currentValue),
    ["plan", "test/m", "low"],
  );

  await agent.notify("session/cancel", { sessionId: other });
  assert.equal(await held, "cancelled");
  await agent.request("session/close", { sessionId: other });
  await agent.request("session/resume", { sessionId: other, ...place });
  return sessionId;
});

await withEditor(async ({ agent, prompt, take }) => {
  assert.equal((await agent.request("session/list", {})).sessions.length, 2);
  await assert.rejects(agent.request("session/load", { sessionId: "unknown", ...place }), /not found/);
  await agent.request("session/load", { sessionId, ...place });
  assert.equal(take("user_message_chunk"), "editoutsidefail");
  assert.equal(await prompt(sessionId, "/compact"), "end_turn");
});
