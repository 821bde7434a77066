"""An extension with a gate, a tool, a command and a status line. Try it with `pi -e examples/no-force-push`."""

import json
import re
import sys
from typing import Any

Fields = dict[str, Any]

FORCED_PUSH = re.compile(r"\bgit\b.*\bpush\b.*\s(-f|--force)")
OFFER = {
    "events": ["tool_call"],
    "tools": [{"name": "refused_pushes", "description": "List the pushes that were refused", "readOnly": True}],
    "commands": [{"name": "pushes", "description": "Count the pushes that were refused"}],
}
refused: list[str] = []


def send(**message: object) -> None:
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def judge(call: Fields) -> Fields:
    command = call["input"].get("command", "")
    if call["toolName"] != "bash" or not FORCED_PUSH.search(command):
        return {}
    refused.append(command)
    send(method="session/appendEntry", params={"customType": "refused-push", "data": command})
    status = {"method": "setStatus", "statusKey": "pushes", "statusText": f"{len(refused)} refused"}
    send(method="ui/display", params=status)
    return {"block": True, "reason": "forced pushes are not allowed here"}


def answer(method: str, params: Fields) -> Fields:
    if method == "initialize":
        return OFFER
    if method == "event":
        return judge(params)
    if method == "tool/call":
        return {"content": "\n".join(refused) or "none"}
    if method == "command/run":
        send(method="ui/display", params={"method": "notify", "message": f"Refused so far: {len(refused)}"})
    return {}


for line in sys.stdin:
    request = json.loads(line)
    if "id" in request and "method" in request:
        send(id=request["id"], result=answer(request["method"], request["params"]))
