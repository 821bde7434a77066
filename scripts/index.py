"""Writes a registry's index for packaged crates: `cargo metadata --no-deps | index.py PACKAGES INDEX`."""

import hashlib
import json
import sys
from pathlib import Path
from typing import Any

CRATES_IO = "https://github.com/rust-lang/crates.io-index"


def dependency(declared: dict[str, Any]) -> dict[str, Any]:
    return {
        "name": declared["rename"] or declared["name"],
        "package": declared["name"],
        "req": declared["req"],
        "features": declared["features"],
        "optional": declared["optional"],
        "default_features": declared["uses_default_features"],
        "target": declared["target"],
        "kind": declared["kind"] or "normal",
        "registry": None if "path" in declared else CRATES_IO,
    }


def main() -> None:
    packages, index = map(Path, sys.argv[1:])
    for package in json.load(sys.stdin)["packages"]:
        if package["publish"] == []:
            continue
        name, version = package["name"], package["version"]
        entry = {
            "name": name,
            "vers": version,
            "deps": [dependency(each) for each in package["dependencies"] if each["kind"] != "dev"],
            "cksum": hashlib.sha256((packages / f"{name}-{version}.crate").read_bytes()).hexdigest(),
            "features": package["features"],
        }
        path = index / name[:2] / name[2:4] / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(entry) + "\n")


if __name__ == "__main__":
    main()
