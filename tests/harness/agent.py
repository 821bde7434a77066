"""An ACP agent with no model. It keeps every promise that is probed, but for the flaw that its second argument names.

Its first argument is the folder for its sessions and for a log of all that it is sent.
"""

import contextlib
import json
import os
import pathlib
import queue
import re
import signal
import subprocess
import sys
import threading
import uuid

HOME, FLAW = pathlib.Path(sys.argv[1]), "".join(sys.argv[2:])
IMPATIENCE = 2
OPTIONS = [
    {"optionId": "yes, for ever", "name": "Always", "kind": "allow_always"},
    {"optionId": "yes/1", "name": "Once", "kind": "allow_once"},
    {"optionId": "no/1", "name": "No", "kind": "reject_once"},
]
sessions, answers, output, one_at_a_time = {}, {}, threading.Lock(), threading.Lock()


class Session:
    def __init__(self, name, cwd, prompts):
        self.name, self.cwd, self.prompts = name, cwd, prompts
        self.lock, self.command, self.is_cancelled, self.turns = threading.Lock(), None, False, 0
        sessions[name] = self

    def update(self, kind, /, **fields):
        others = [each for each in sessions.values() if each.turns and FLAW == "stream-isolation"]
        for each in {self, *others}:
            send(method="session/update", params={"sessionId": each.name, "update": {"sessionUpdate": kind, **fields}})

    def cancel(self):
        self.is_cancelled = bool(self.turns)
        with contextlib.suppress(AttributeError, ProcessLookupError):
            os.killpg(self.command.pid, signal.SIGKILL)

    def may(self, title, kind):
        name = uuid.uuid4().hex
        answers[name] = queue.Queue()
        call = {"toolCallId": name, "title": title, "kind": kind}
        params = {"sessionId": self.name, "toolCall": call, "options": OPTIONS}
        send(id=name, method="session/request_permission", params=params)
        return answers[name].get().get("optionId") == "yes/1" or FLAW == "permissions"

    def run(self, line):
        name = uuid.uuid4().hex
        self.update("tool_call", toolCallId=name, title=line, kind="execute")
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        self.command = command = subprocess.Popen(line, shell=True, cwd=self.cwd, start_new_session=True, **streams)
        if FLAW == "long-turn":
            threading.Timer(IMPATIENCE, lambda: self.turns == 1 and command.poll() is None and self.cancel()).start()
        printed = command.communicate()[0].decode()
        self.update("tool_call_update", toolCallId=name, status="completed", rawOutput=printed)
        return printed

    def answer(self, prompt):
        if "Which word" in prompt:
            return " ".join(re.findall(r"Remember the word (\w+)", " ".join(self.prompts)))
        if found := re.search(r"Create the file `(.*?)`", prompt):
            return self.run(f"echo > '{found[1]}'") if self.may(found[1], "edit") else "refused"
        if found := re.search(r"Run the command `(.*?)`", prompt):
            asks = "permission" in prompt or FLAW == "overlaps-and-asks"
            return self.run(found[1]) if not asks or self.may(found[1], "execute") else "refused"
        # What a worker's test wants done at each prompt.
        script = HOME / f"turn-{len(self.prompts)}"
        return self.run(script.read_text()) if script.exists() else "ready"

    def prompt(self, text):
        if self.turns and FLAW == "drops-the-second":
            threading.Event().wait()
        self.turns += 1
        overlaps = FLAW in ("serialization", "overlaps-and-asks")
        with contextlib.nullcontext() if overlaps else one_at_a_time if FLAW == "concurrency" else self.lock:
            self.is_cancelled = False
            self.prompts.append(text)
            (HOME / f"{self.name}.json").write_text(json.dumps(self.prompts))
            answer = self.answer(text)
            self.update("agent_message_chunk", content={"type": "text", "text": answer})
            self.update("usage_update", used=1, size=9, cost={"amount": len(self.prompts) / 4, "currency": "USD"})
            self.turns -= 1
            return {"stopReason": "cancelled" if self.is_cancelled else "end_turn", "usage": {"totalTokens": 10}}


def send(**message):
    with output:
        print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def materialize(name, cwd, prompts):
    if FLAW == "safe-materialization":
        for each in sessions.values():
            each.cancel()
    return Session(name, cwd, prompts)


def serve(method, params):
    if method == "initialize":
        version = HOME / "version"
        about = {"name": "scripted", "version": version.read_text() if version.exists() else "1"}
        offers = {"loadSession": True, "sessionCapabilities": {"list": {}}}
        return {"protocolVersion": 1, "agentInfo": about, "agentCapabilities": offers}
    if method == "session/new":
        return {"sessionId": materialize(uuid.uuid4().hex, params["cwd"], []).name}
    if method == "session/list":
        return {"sessions": [{"sessionId": each.stem} for each in HOME.glob("*.json") if FLAW != "discovery"]}
    if method == "session/load":
        file = HOME / f"{params['sessionId']}.json"
        if FLAW == "loads-the-latest":
            file = max(HOME.glob("*.json"), key=lambda each: each.stat().st_mtime_ns)
        is_fresh = FLAW == "continuation" or (FLAW == "loads-anything" and not file.exists())
        session = materialize(params["sessionId"], params["cwd"], [] if is_fresh else json.loads(file.read_text()))
        session.update("agent_message_chunk", content={"type": "text", "text": "replayed history"})
        return {}
    if params["sessionId"] not in sessions and FLAW == "failure-isolation":
        os._exit(1)
    if method == "session/set_mode":
        return {}
    if method == "session/cancel":
        for each in sessions.values() if FLAW == "exact-cancel" else [sessions[params["sessionId"]]]:
            each.cancel()
        return None
    return sessions[params["sessionId"]].prompt(params["prompt"][0]["text"])


def respond(message):
    try:
        reply = {"result": serve(message["method"], message["params"])}
    except (KeyError, FileNotFoundError):
        reply = {"error": {"code": -32602, "message": "no such session"}}
    if "id" in message:
        send(id=message["id"], **reply)


print("a banner that is not JSON", flush=True)
for line in sys.stdin:
    with (HOME / "log").open("a") as log:
        log.write(line)
    heard = json.loads(line)
    if "method" in heard:
        threading.Thread(target=respond, args=[heard], daemon=True).start()
    else:
        answers[heard["id"]].put(heard["result"]["outcome"])
