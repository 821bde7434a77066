#!/usr/bin/env python3
"""Stands in for llama-server: checks the key as it does, and passes requests on to the scripted model."""

import json
import os
import sys
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import ClassVar
from urllib.request import Request, urlopen

HOME = Path.home()


def flag(name: str) -> str:
    return sys.argv[sys.argv.index(name) + 1]


class Handler(BaseHTTPRequestHandler):
    health: ClassVar[list[int]] = [503, 503]

    def do_GET(self) -> None:
        self.answer(self.health.pop() if self.health else 200, b"{}")

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["content-length"]))
        key = self.headers["authorization"]
        if self.health or key != f"Bearer {os.environ['LLAMA_API_KEY']}":
            self.answer(401, b"{}")
            return
        headers = {"content-type": "application/json", "authorization": key}
        with urlopen(Request(os.environ["SCRIPTED_MODEL"] + self.path, body, headers)) as reply:
            self.answer(200, reply.read(), reply.headers["content-type"])

    def answer(self, status: int, body: bytes, kind: str = "application/json") -> None:
        self.send_response(status)
        self.send_header("content-type", kind)
        self.end_headers()
        self.wfile.write(body)


with (HOME / "starts").open("a") as starts:
    print(json.dumps({"pid": str(os.getpid()), "minder": str(os.getppid()), "words": " ".join(sys.argv)}), file=starts)
if (HOME / "broken").exists():
    sys.exit("error loading model: unknown architecture")
while (HOME / "slow").exists():
    time.sleep(0.01)
ThreadingHTTPServer((flag("--host"), int(flag("--port"))), Handler).serve_forever()
