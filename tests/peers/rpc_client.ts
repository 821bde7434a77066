// Calls every method of upstream's RpcClient.

import assert from "node:assert/strict";
import { RpcClient } from "@earendil-works/pi-coding-agent";

const pi = new RpcClient({ cliPath: `${import.meta.dirname}/launcher.ts`, provider: "test", model: "m" });
await pi.start();

const kinds = (await pi.promptAndWait("edit")).map((event) => event.type);
assert.deepEqual([kinds[0], kinds.at(-1)], ["agent_start", "agent_settled"]);
assert.equal(await pi.getLastAssistantText(), "heard: edit");

assert.equal((await pi.getAvailableModels()).length, 1);
assert.equal((await pi.setModel("test", "m")).id, "m");
await assert.rejects(pi.setModel("no", "such"), /Model not found/);
assert.equal(await pi.cycleModel(), null);
await pi.setThinkingLevel("low");
assert.deepEqual(await pi.cycleThinkingLevel(), { level: "medium" });
assert.ok((await pi.getAvailableThinkingLevels()).includes("high"));
await pi.setSteeringMode("all");
await pi.setFollowUpMode("all");
await pi.setAutoCompaction(false);
await pi.setAutoRetry(false);
await pi.setSessionName("birds");
const state = await pi.getState();
assert.partialDeepStrictEqual(state, { steeringMode: "all", autoCompactionEnabled: false, sessionName: "birds" });

assert.equal(await pi.prompt("wait"), "started");
assert.equal(await pi.steer("s"), "queued");
assert.equal(await pi.followUp("f"), "queued");
assert.partialDeepStrictEqual(await pi.bash("echo hi"), { output: "hi\n", exitCode: 0 });
await pi.abortBash();
await pi.abortRetry();
assert.deepEqual((await pi.clearQueue()).followUp, ["f"]);
await pi.abort();
assert.equal((await pi.getState()).isStreaming, false);

await pi.promptAndWait("long ".repeat(2000));
await pi.promptAndWait("last");
const { entries, leafId } = await pi.getEntries();
assert.equal(entries.at(-1)?.id, leafId);
assert.equal((await pi.getTree()).tree.length, 1);
assert.equal((await pi.getMessages())[0]?.role, "user");
assert.ok((await pi.getSessionStats()).toolCalls >= 2);
assert.partialDeepStrictEqual(await pi.getCommands(), [{ name: "tidy", source: "prompt" }]);
assert.match((await pi.exportHtml("page.html")).path, /page\.html$/);

const second = (await pi.getForkMessages())[1];
assert.deepEqual(await pi.fork(second?.entryId ?? ""), { text: "wait", cancelled: false });
assert.deepEqual(await pi.clone(), { cancelled: false });
await pi.newSession();
assert.equal((await pi.getState()).messageCount, 0);
await pi.switchSession(state.sessionFile ?? "");
assert.equal((await pi.getState()).sessionId, state.sessionId);
assert.ok((await pi.compact()).tokensBefore > 0);
await pi.stop();
