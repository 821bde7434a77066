"""A scripted MCP server. Its arguments name its quirks, and it notes each message in the file that $NOTES names.

With `http` it prints its port and serves streamable HTTP. With `oauth` too, it is its own authorisation server, and
refuses whatever the specification does not allow.
"""

import base64
import hashlib
import json
import os
import pathlib
import secrets
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

QUIRKS = set(sys.argv[1:])
PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
TEXT = {"type": "object", "properties": {"text": {"type": "string"}}}
NAMES = ["echo", "peek", "fail", "env", "picture", "flood", "hang", "crawl", "die", "grow", "admin"]
TOOLS = [{"name": name, "inputSchema": TEXT, "annotations": {"readOnlyHint": name == "peek"}} for name in NAMES]
if "many" in QUIRKS:
    TOOLS += [{"name": f"filler_{n}", "description": "Some words. " * 30, "inputSchema": TEXT} for n in range(200)]
    TOOLS += [{"name": "forecast", "description": "Tells tomorrow's weather", "inputSchema": TEXT}]
if "odd" in QUIRKS:
    node = {"type": "object", "properties": {"next": {"$ref": "#/$defs/node"}, "tags": {"type": ["array", "null"]}}}
    TOOLS += [{"name": name, "inputSchema": TEXT} for name in ["x" * 70 + "1", "x" * 70 + "2", "a.b", "a-b", "echo"]]
    TOOLS += [
        {"name": "either", "inputSchema": {"anyOf": [TEXT, {"properties": {"count": {"type": "integer"}}}]}},
        {"name": "tree", "inputSchema": {"$ref": "#/$defs/node", "$defs": {"node": node}}},
        {"name": "dollar", "inputSchema": {"type": "object", "properties": {"$where": {}}}},
        {"name": "invalid", "inputSchema": {"type": "object", "properties": {"text": {"type": "words"}}}},
        {"name": "bare"},
        {"description": "It has no name"},
    ]
PROMPT = {"name": "greet", "arguments": [{"name": "who", "required": True}, {"name": "how"}]}


def note(**fields):
    with pathlib.Path(os.environ["NOTES"]).open("a") as notes:
        print(json.dumps(fields), file=notes)


def said(text, **more):
    return {"content": [{"type": "text", "text": text}], **more}


def call(params, send):
    name, text = params["name"], params["arguments"].get("text", "")
    if name == "die":
        os._exit(3)
    if name == "hang":
        time.sleep(600)
    if name == "crawl":
        for step in range(25):
            time.sleep(0.1)
            progress = {"progressToken": params["_meta"]["progressToken"], "progress": step}
            send({"method": "notifications/progress", "params": progress})
    if name == "grow":
        TOOLS[:] = [tool for tool in TOOLS if tool["name"] != "fail"] + [{"name": "grown", "inputSchema": TEXT}]
        send({"method": "notifications/tools/list_changed"})
    images = [{"type": "image", "data": data, "mimeType": "image/png"} for data in [PIXEL, "AAAA"]]
    return {
        "fail": said("it broke", isError=True),
        "env": said(json.dumps({key: value for key, value in os.environ.items() if key != "PATH"})),
        "picture": {"content": images},
        "flood": said("start " + "é" * 500_000 + " end"),
    }.get(name, said(f"{name} says {text}"))


def result(method, params, send):
    capabilities = {"tools": {"listChanged": True}, "resources": {}, "prompts": {}}
    if method == "initialize" and "stateless" not in QUIRKS:
        about = {"name": "scripted", "version": "1"}
        return {"protocolVersion": "2025-06-18", "capabilities": capabilities, "serverInfo": about}
    if method == "server/discover":
        freshness = {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"}
        return {"supportedVersions": ["2026-07-28"], "capabilities": capabilities, **freshness}
    if method == "tools/list":
        if "restless" in QUIRKS:
            send({"method": "notifications/tools/list_changed"})
        at = int(params.get("cursor", 0))
        more = at + 8 < len(TOOLS) or "endless" in QUIRKS
        return {"tools": TOOLS[at : at + 8], **({"nextCursor": str(at + 8)} if more else {})}
    if method == "tools/call":
        return call(params, send)
    if (method == "prompts/list" and "coy" in QUIRKS) or params.get("arguments") == {"who": "nobody"}:
        time.sleep(600)
    if method == "prompts/get":
        text = "Greet {who} {how}".format(**{"how": "plainly", **params["arguments"]})
        return {"messages": [{"role": "user", "content": {"type": "text", "text": text}}]}
    return {
        "prompts/list": {"prompts": [PROMPT]},
        "resources/list": {"resources": [{"uri": "note://one", "name": "one"}, {"uri": "ui://page", "name": "page"}]},
        "resources/read": {"contents": [{"uri": "note://one", "text": "the first note"}]},
    }.get(method)


def answer(message, write):
    def send(fields):
        write(json.dumps({"jsonrpc": "2.0", **fields}))

    found = result(message["method"], message.get("params") or {}, send)
    outcome = {"result": found} if found else {"error": {"code": -32601, "message": "no such method"}}
    if "garbled" in QUIRKS and message["method"] == "tools/call":
        cut = {"result": said("half \ud83d"), "error": None}
        wide = {"error": {"code": 2**31, "message": "wide code"}}
        outcome = {"echo": cut, "fail": {"error": "just words"}, "peek": {}, "env": wide}[message["params"]["name"]]
    send({"id": str(message["id"]) if "sloppy" in QUIRKS else message["id"], **outcome})


def serve_stdio():
    def write(line):
        sys.stdout.write(line + "\n")
        sys.stdout.flush()

    if "sloppy" in QUIRKS:
        write("Listening on stdio")
    for message in map(json.loads, sys.stdin):
        note(**message)
        if "id" in message and "method" in message and "mute" not in QUIRKS:
            threading.Thread(target=answer, args=(message, write), daemon=True).start()
    if "stubborn" in QUIRKS:
        time.sleep(600)


CLIENTS, CODES, ACCESS, REFRESH = {"by-hand": None}, {}, {}, {}
TURNED_AWAY = set()


class Handler(BaseHTTPRequestHandler):
    def reply(self, status, body=None, headers=()):
        self.send_response(status)
        for header in {"Content-Type": "application/json", **dict(headers)}.items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(b"" if body is None else json.dumps(body).encode())

    def do_GET(self):
        url = urlsplit(self.path)
        if url.path == "/about":
            resource = "https://other.invalid/mcp" if "greedy" in QUIRKS else RESOURCE
            self.reply(200, {"resource": resource, "authorization_servers": [ISSUER], "scopes_supported": ["read"]})
        elif url.path == "/.well-known/oauth-authorization-server/tenant":
            metadata = {f"{name}_endpoint": f"{ISSUER}/{name}" for name in ["authorization", "token", "registration"]}
            metadata["issuer"] = ORIGIN if "impostor" in QUIRKS else ISSUER
            metadata["code_challenge_methods_supported"] = ["plain" if "plain" in QUIRKS else "S256"]
            metadata["scopes_supported"] = ["read", "offline_access"] if "openid" in QUIRKS else ["read"]
            self.reply(200, metadata)
        elif url.path == "/tenant/authorization":
            query, code = dict(parse_qsl(url.query)), secrets.token_hex()
            assert CLIENTS[query["client_id"]] in [None, [query["redirect_uri"]]]
            assert (query["response_type"], query["code_challenge_method"]) == ("code", "S256")
            assert query["resource"] == RESOURCE
            CODES[code] = query
            back = {"code": code, "state": query["state"], "iss": ORIGIN if "mixed-up" in QUIRKS else ISSUER}
            self.reply(302, headers={"Location": f"{query['redirect_uri']}?{urlencode(back)}"})
        else:
            self.reply(405 if url.path == "/mcp" else 404)

    def do_DELETE(self):
        note(method="DELETE", session=self.headers["Mcp-Session-Id"])
        self.reply(200)

    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        if self.path == "/tenant/registration":
            client = secrets.token_hex()
            CLIENTS[client] = json.loads(body)["redirect_uris"]
            self.reply(201, {"client_id": client})
        elif self.path == "/tenant/token":
            self.give_tokens(dict(parse_qsl(body)))
        elif self.path == "/mcp/":
            self.reply(307, headers={"Location": "/mcp"})
        elif self.path == "/revoke":
            ACCESS.clear()
            self.reply(200)
        else:
            self.converse(json.loads(body))

    def give_tokens(self, form):
        note(method=form["grant_type"])
        if self.headers["Authorization"] == "Basic " + base64.b64encode(b"by-hand:s3/%2B%2541cret").decode():
            form["client_id"] = "by-hand"
        elif form["client_id"] == "by-hand":
            return self.reply(401, {"error": "invalid_client"})
        if form["grant_type"] == "authorization_code":
            grant = CODES.pop(form["code"])
            proof = base64.urlsafe_b64encode(hashlib.sha256(form["code_verifier"].encode()).digest()).rstrip(b"=")
            assert (proof.decode(), form["redirect_uri"]) == (grant["code_challenge"], grant["redirect_uri"])
        elif not (grant := REFRESH.pop(form["refresh_token"], None)):
            return self.reply(400, {"error": "invalid_grant"})
        assert (form["client_id"], form["resource"]) == (grant["client_id"], RESOURCE)
        access, refresh = secrets.token_hex(), secrets.token_hex()
        ACCESS[access] = REFRESH[refresh] = grant
        lasting = {"refresh_token": refresh} if "openid" not in QUIRKS or "offline_access" in grant["scope"] else {}
        self.reply(200, {"access_token": access, "token_type": "Bearer", "expires_in": 3600, **lasting})

    def converse(self, message):
        if "oauth" in QUIRKS:
            grant = ACCESS.get(self.headers.get("Authorization", "").removeprefix("Bearer "))
            if not grant:
                return self.reply(401, headers={"WWW-Authenticate": f'Bearer resource_metadata="{ORIGIN}/about"'})
            if message.get("params", {}).get("name") == "admin" and grant["scope"] != "admin read":
                return self.reply(403, headers={"WWW-Authenticate": 'Bearer error="insufficient_scope", scope="admin"'})
        note(**message, authorization=self.headers["Authorization"])
        if "busy" in QUIRKS and "id" in message and message["method"] not in TURNED_AWAY:
            TURNED_AWAY.add(message["method"])
            return self.reply(503)
        assert "application/json" in self.headers["Accept"] and "text/event-stream" in self.headers["Accept"]
        if message["method"] != "initialize":
            assert (self.headers["Mcp-Session-Id"], self.headers["MCP-Protocol-Version"]) == ("one", "2025-06-18")
        if "id" not in message:
            return self.reply(202)
        self.reply(200, headers={"Content-Type": "text/event-stream", "Mcp-Session-Id": "one"})
        end = "\r\r" if "sloppy" in QUIRKS else "\n\n"
        answer(message, lambda line: self.wfile.write(f"data: {line}{end}".encode()))

    def log_message(self, *_):
        pass


note(method="start", pid=os.getpid())
if "http" in QUIRKS:
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    ORIGIN = f"http://127.0.0.1:{server.server_port}"
    ISSUER, RESOURCE = f"{ORIGIN}/tenant", f"{ORIGIN}/mcp"
    print(ORIGIN, flush=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    sys.stdin.read()
else:
    serve_stdio()
