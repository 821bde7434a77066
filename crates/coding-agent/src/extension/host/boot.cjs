// What Node is started with. It takes the host's sources from the input, and must parse on a Node that is too old.

const { readSync } = require("node:fs");
const { registerHooks, stripTypeScriptTypes } = require("node:module");

const SCHEME = "pi-host:/";

/** @returns {Record<string, string>} */
function readSources() {
  const bytes = Buffer.alloc(Number(process.argv.pop()));
  for (let filled = 0; filled < bytes.length; ) {
    const count = readSync(0, bytes, filled, bytes.length - filled, null);
    if (count === 0) process.exit(1);
    filled += count;
  }
  return JSON.parse(bytes.toString());
}

if (typeof registerHooks !== "function" || typeof stripTypeScriptTypes !== "function") {
  const found = `${process.execPath} is ${process.version}`;
  const message = `it needs Node 22.15 or later, and ${found}; install a newer one, or name one in PI_NODE`;
  console.log(JSON.stringify({ jsonrpc: "2.0", id: 1, error: { code: -32000, message } }));
} else {
  const sources = readSources();
  // `--eval` makes these global, and they would take an extension's packages from the workspace.
  for (const name of ["require", "module", "exports", "__dirname", "__filename"])
    Reflect.deleteProperty(globalThis, name);
  registerHooks({
    resolve(specifier, context, next) {
      const isOwn =
        specifier.startsWith(SCHEME) || (specifier.startsWith("./") && context.parentURL?.startsWith(SCHEME));
      return isOwn ? { url: new URL(specifier, SCHEME).href, shortCircuit: true } : next(specifier, context);
    },
    load(url, context, next) {
      const source = url.startsWith(SCHEME) && sources[url.slice(SCHEME.length)];
      return source
        ? { format: "module", source: stripTypeScriptTypes(source), shortCircuit: true }
        : next(url, context);
    },
  });
  import(`${SCHEME}main.ts`);
}
