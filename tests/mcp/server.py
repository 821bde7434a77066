"""A scripted MCP server. Its arguments name its quirks, and it notes each message in the file that $NOTES names.

With `http` it prints its port and serves streamable HTTP. With `oauth` too, it is its own authorisation server, and
refuses whatever the specification does not allow.
"""

import base64
import hashlib
import itertools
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
if "stateless" in QUIRKS:
    routed = {"type": "object", "properties": {"text": {"type": "string", "x-mcp-header": "Text"}}}
    TOOLS += [{"name": "routed", "inputSchema": routed}]
if "batching" in QUIRKS:
    TOOLS += [{"name": "await_pong", "inputSchema": TEXT}]
PONG = threading.Event()
VERSION = "2025-03-26" if "batching" in QUIRKS else "2024-11-05" if "dated" in QUIRKS else "2025-06-18"
PAGES = itertools.count()
PROMPT = {"name": "greet", "arguments": [{"name": "who", "required": True}, {"name": "how"}]}


def note(**fields):
    with pathlib.Path(os.environ["NOTES"]).open("a") as notes:
        print(json.dumps(fields), file=notes)
    if fields.get("id") == "alive":
        PONG.set()


def said(text, **more):
    return {"content": [{"type": "text", "text": text}], **more}


def call(params, send):
    name, text = params["name"], params["arguments"].get("text", "")
    if "loaded" in QUIRKS and (name == "hang" or params.get("requestState") != "1"):
        return {"resultType": "input_required", "requestState": str(int(params.get("requestState", -1)) + 1)}
    if name == "die":
        os._exit(3)
    if name == "await_pong":
        PONG.wait()
    if name == "hang":
        time.sleep(600)
    if name == "crawl":
        for step in itertools.count() if "tireless" in QUIRKS else range(25):
            time.sleep(0.1)
            progress = {"progressToken": params["_meta"]["progressToken"], "progress": step}
            send({"method": "notifications/progress", "params": progress})
    if name == "grow":
        TOOLS[:] = [tool for tool in TOOLS if tool.get("name") != "fail"] + [{"name": "grown", "inputSchema": TEXT}]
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
        return {"protocolVersion": VERSION, "capabilities": capabilities, "serverInfo": about}
    if method == "server/discover" and "dated" not in QUIRKS:
        freshness = {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"}
        return {"supportedVersions": ["2026-07-28"], "capabilities": capabilities, **freshness}
    if method == "tools/list":
        if "restless" in QUIRKS:
            send({"method": "notifications/tools/list_changed"})
        if "full-stop" in QUIRKS:
            return None if "cursor" in params else {"tools": TOOLS, "nextCursor": ""}
        if "shuffled" in QUIRKS:
            turn = next(PAGES) % len(TOOLS)
            return {"tools": TOOLS[turn:] + TOOLS[:turn], "nextCursor": ""}
        if "blank" in QUIRKS:
            at = next(PAGES) * 4
            return {"tools": TOOLS[at : at + 4], **({"nextCursor": ""} if at + 4 < len(TOOLS) else {})}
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
        "prompts/list": {"prompts": [PROMPT], **({"nextCursor": ""} if "blank" in QUIRKS else {})},
        "resources/list": {"resources": [{"uri": "note://one", "name": "one"}, {"uri": "ui://page", "name": "page"}]},
        "resources/read": {"contents": [{"uri": "note://one", "text": "the first note"}]},
    }.get(method)


def answer(message, write):
    def send(fields):
        sent = {"jsonrpc": "2.0", **fields}
        is_batch = "batching" in QUIRKS and message["method"] == "tools/call"
        write(json.dumps([{"jsonrpc": "2.0", "id": "alive", "method": "ping"}, sent] if is_batch else sent))

    found = result(message["method"], message.get("params") or {}, send)
    outcome = {"result": found} if found else {"error": {"code": -32601, "message": "no such method"}}
    if "dated" in QUIRKS and message["method"] == "initialize" and message["params"]["protocolVersion"] != VERSION:
        versions = {"supported": ["2024-10-07", VERSION, "2025-01-01"]}
        outcome = {"error": {"code": -32602, "message": "Unsupported protocol version", "data": versions}}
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
# The session that is open, and the requests whose streams broke off, by the id of their last event.
SESSIONS, BROKEN_OFF = ["one"], {}


class Handler(BaseHTTPRequestHandler):
    def reply(self, status, body=None, headers=()):
        self.send_response(status)
        for header in {"Content-Type": "application/json", **dict(headers)}.items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(b"" if body is None else json.dumps(body).encode())

    def do_GET(self):
        url = urlsplit(self.path)
        issuer = f"{ORIGIN}/moved" if "moving" in QUIRKS and ACCESS else ISSUER
        place = "/.well-known/oauth-authorization-server" + urlsplit(issuer).path
        if self.path == ("/.well-known/oauth-protected-resource/mcp?team=a" if "terse" in QUIRKS else "/about"):
            resource = "https://other.invalid/mcp" if "greedy" in QUIRKS else RESOURCE
            self.reply(200, {"resource": resource, "authorization_servers": [issuer], "scopes_supported": ["read"]})
        elif url.path == ("/tenant/.well-known/openid-configuration" if "openid" in QUIRKS else place):
            metadata = {f"{it}_endpoint": f"{ORIGIN}/tenant/{it}" for it in ["authorization", "token", "registration"]}
            metadata["issuer"] = ORIGIN if "impostor" in QUIRKS else issuer
            metadata["code_challenge_methods_supported"] = ["plain" if "plain" in QUIRKS else "S256"]
            metadata["scopes_supported"] = ["read", "offline_access"] if "openid" in QUIRKS else ["read"]
            metadata["authorization_response_iss_parameter_supported"] = "nameless" in QUIRKS
            if "confidential" in QUIRKS:
                metadata["token_endpoint_auth_methods_supported"] = ["private_key_jwt", "client_secret_post"]
            if "fleeting" in QUIRKS:
                metadata["token_endpoint_auth_methods_supported"] = ["client_secret_post", "none"]
                metadata["grant_types_supported"] = ["authorization_code"]
            self.reply(200, metadata)
        elif url.path == "/tenant/authorization":
            query, code = dict(parse_qsl(url.query)), secrets.token_hex()
            assert CLIENTS[query["client_id"]] in [None, [query["redirect_uri"]]]
            assert (query["response_type"], query["code_challenge_method"]) == ("code", "S256")
            assert query["resource"] == RESOURCE
            CODES[code] = query
            note(method="authorization", **query)
            back = {"code": code, "state": query["state"], "iss": ORIGIN if "mixed-up" in QUIRKS else ISSUER}
            if "nameless" in QUIRKS:
                del back["iss"]
            if "declining" in QUIRKS:
                back["error"] = "access_denied"
                del back["code"]
            self.reply(302, headers={"Location": f"{query['redirect_uri']}?{urlencode(back)}"})
        elif self.headers["Last-Event-ID"] in BROKEN_OFF:
            if self.grant():
                self.stream(BROKEN_OFF.pop(self.headers["Last-Event-ID"]))
            else:
                self.reply(401)
        else:
            self.reply(405 if url.path == "/mcp" else 404)

    def do_DELETE(self):
        note(method="DELETE", session=self.headers["Mcp-Session-Id"])
        self.reply(200)

    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        if self.path == "/tenant/registration" and "choosy" in QUIRKS:
            self.reply(400, {"error": "invalid_redirect_uri", "error_description": "only https will do"})
        elif self.path == "/tenant/registration":
            self.register(json.loads(body))
        elif self.path in ["/events", "/sse"]:
            self.reply(405 if self.path == "/events" else 404)
        elif self.path == "/tenant/token":
            self.give_tokens(dict(parse_qsl(body)))
        elif self.path == "/mcp/":
            self.reply(307, headers={"Location": "/mcp"})
        elif self.path == "/revoke":
            ACCESS.clear()
            self.reply(200)
        else:
            self.converse(json.loads(body))

    def register(self, asked):
        method = "client_secret_post" if "confidential" in QUIRKS else "none"
        grants = ["authorization_code"] + ([] if "fleeting" in QUIRKS else ["refresh_token"])
        if (asked["token_endpoint_auth_method"], asked["grant_types"]) != (method, grants):
            return self.reply(400, {"error": "invalid_client_metadata"})
        client = secrets.token_hex()
        CLIENTS[client] = asked["redirect_uris"]
        secret = {"client_secret": "issued", **asked} if "confidential" in QUIRKS else {}
        self.reply(201, {"client_id": client, **secret})

    def give_tokens(self, form):
        note(method=form["grant_type"])
        assert form.get("client_secret") == ("issued" if "confidential" in QUIRKS else None)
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
        kind = "DPoP" if "bound" in QUIRKS else "user" if "misnamed" in QUIRKS else "Bearer"
        self.reply(200, {"access_token": access, "token_type": kind, "expires_in": 3600, **lasting})

    def grant(self):
        return ACCESS.get(self.headers.get("Authorization", "").removeprefix("Bearer "))

    def converse(self, message):
        if "oauth" in QUIRKS and ("lazy" not in QUIRKS or message["method"] == "tools/call"):
            if not (grant := self.grant()):
                about = "realm=mcp" if "terse" in QUIRKS or "own" in QUIRKS else f'resource_metadata="{ORIGIN}/about"'
                scope = ', scope="call"' if "lazy" in QUIRKS else ""
                return self.reply(401, headers={"WWW-Authenticate": f"Bearer {about}{scope}"})
            if message.get("params", {}).get("name") == "admin" and grant["scope"] != "admin read":
                return self.reply(403, headers={"WWW-Authenticate": 'Bearer error="insufficient_scope", scope="admin"'})
        note(**message, authorization=self.headers["Authorization"])
        if "busy" in QUIRKS and "id" in message and message["method"] not in TURNED_AWAY:
            TURNED_AWAY.add(message["method"])
            return self.reply(503)
        assert "application/json" in self.headers["Accept"] and "text/event-stream" in self.headers["Accept"]
        method = message.get("method")
        if "stateless" in QUIRKS:
            return self.converse_without_session(message)
        if method == "tools/call" and "forgetful" in QUIRKS:
            SESSIONS[:] = ["two"]
        if method == "initialize":
            assert "Mcp-Session-Id" not in self.headers
        elif method != "ping":
            assert self.headers["MCP-Protocol-Version"] == VERSION and "Mcp-Session-Id" in self.headers
            if self.headers["Mcp-Session-Id"] not in SESSIONS:
                return self.reply(404)
        if "id" not in message or not method:
            return self.reply(202)
        if method == "tools/call" and "abrupt" in QUIRKS:
            ACCESS.clear()
            BROKEN_OFF["last"] = message
            self.reply(200, headers={"Content-Type": "text/event-stream"})
            return self.wfile.write(b"id: last\nretry: 1\ndata:\n\n")
        self.stream(message)

    def converse_without_session(self, message):
        params = message["params"]
        wanted = {
            "MCP-Protocol-Version": params.get("_meta", {}).get("io.modelcontextprotocol/protocolVersion"),
            "Mcp-Method": message["method"],
            "Mcp-Name": params.get("name"),
            "Mcp-Param-Text": params["arguments"]["text"] if params.get("name") == "routed" else None,
            "Mcp-Session-Id": None,
        }
        if any(self.headers[name] != value for name, value in wanted.items()):
            error = {"code": -32020, "message": "the headers differ from the body"}
            return self.reply(400, {"jsonrpc": "2.0", "id": message["id"], "error": error})
        self.stream(message)

    def stream(self, message):
        self.reply(200, headers={"Content-Type": "text/event-stream", "Mcp-Session-Id": SESSIONS[0]})
        end = "\r\r" if "sloppy" in QUIRKS else "\n\n"
        answer(message, lambda line: self.wfile.write(f"data: {line}{end}".encode()))

    def log_message(self, *_):
        pass


note(method="start", pid=os.getpid())
if "http" in QUIRKS:
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    ORIGIN = f"http://127.0.0.1:{server.server_port}"
    ISSUER, RESOURCE = ORIGIN if "own" in QUIRKS else f"{ORIGIN}/tenant", f"{ORIGIN}/mcp"
    print(ORIGIN, flush=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    sys.stdin.read()
else:
    serve_stdio()
