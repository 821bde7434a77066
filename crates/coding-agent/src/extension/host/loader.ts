// Module hooks that make Node load extensions as upstream does: TypeScript anywhere, loose paths, and upstream's packages.

import { readFileSync, statSync } from "node:fs";
import { registerHooks, stripTypeScriptTypes } from "node:module";
import { fileURLToPath } from "node:url";
import { library } from "./library.ts";
import { lowered } from "./lowering.ts";

const UPSTREAM = /^(@(earendil-works|mariozechner)\/pi-(coding-agent|agent-core|ai|tui)|(@sinclair\/)?typebox)(\/|$)/;
const FACADE = "pi-upstream:/";
const NAMED_IMPORTS = /\b(import\s*(?:[\w$]+\s*,\s*)?|export\s*)\{([^}]*)\}(\s*from\s*["']([^"']+)["'])/g;
const ENDINGS = ["", ".ts", ".js", ".mts", ".mjs", "/index.ts", "/index.js"];

function specifiersIn(list: string): string[] {
  const bare = list.replace(/\/\/.*|\/\*.*?\*\//g, "");
  return bare
    .split(",")
    .map((each) => each.trim())
    .filter(Boolean);
}

/** A facade has to export whatever its importer names, or the import would fail as a whole. */
function facadeFor(specifier: string, parent: string | undefined): string {
  const source = parent?.startsWith("file:") ? readFileSync(new URL(parent), "utf8") : "";
  const lists = [...source.matchAll(NAMED_IMPORTS)].filter((found) => found[4] === specifier);
  const names = lists.flatMap((found) => specifiersIn(found[2] ?? "")).map((each) => each.split(/\s/)[0] ?? "");
  return FACADE + names.filter((name) => /^[\w$]+$/.test(name) && !(name in library)).join();
}

function facadeSource(url: string): string {
  const names = new Set(["default", ...Object.keys(library), ...url.slice(FACADE.length).split(",").filter(Boolean)]);
  const exports = [...names].map((name, at) => `const _${at} = exported("${name}"); export { _${at} as ${name} };`);
  return `import { exported } from "pi-host:/library.ts";\n${exports.join("\n")}`;
}

function stripped(source: string): string {
  try {
    return stripTypeScriptTypes(source);
  } catch {
    return stripTypeScriptTypes(lowered(source));
  }
}

/** TypeScript drops the imports that were only types, whether or not they were marked so. */
function withoutUnusedImports(code: string): string {
  const words = new Set(code.replace(NAMED_IMPORTS, "").match(/[\p{ID_Continue}$]+/gu));
  return code.replace(NAMED_IMPORTS, (whole, start: string, list: string, end: string) => {
    if (start.startsWith("export")) return whole;
    const used = specifiersIn(list).filter((each) => words.has(each.split(/\s/).at(-1) ?? ""));
    return `${start}{${used.join()}${list.replace(/[^\n]/g, "")}}${end}`;
  });
}

/** Upstream's loader gives every module these, whatever its format. */
function withCommonJsNames(code: string): string {
  const values = {
    require: 'process.getBuiltinModule("node:module").createRequire(import.meta.url)',
    __dirname: "import.meta.dirname",
    __filename: "import.meta.filename",
  };
  const isFree = (name: string) =>
    code.includes(name) && !new RegExp(`(const|let|var|function|as)\\s+${name}\\b`).test(code);
  const free = Object.entries(values).filter(([name]) => isFree(name));
  return free.map(([name, value]) => `const ${name} = ${value};`).join("") + code.replace(/^#!.*/, "");
}

export function installLoader(): void {
  registerHooks({
    resolve(specifier, context, next) {
      const { parentURL } = context;
      if (UPSTREAM.test(specifier)) return { url: facadeFor(specifier, parentURL), shortCircuit: true };
      if (!specifier.startsWith(".") || !parentURL?.startsWith("file:")) return next(specifier, context);
      const tries = [...ENDINGS.map((ending) => specifier + ending), specifier.replace(/js$/, "ts")];
      const isFile = (path: string) => statSync(new URL(path, parentURL), { throwIfNoEntry: false })?.isFile();
      return next(tries.find(isFile) ?? specifier, context);
    },
    load(url, context, next) {
      const asModule = (source: string) => ({ format: "module", source, shortCircuit: true });
      if (url.startsWith(FACADE)) return asModule(facadeSource(url));
      const path = url.startsWith("file:") ? fileURLToPath(url) : "";
      const read = () => readFileSync(path, "utf8").replace(/^\ufeff/, "");
      if (/\.m?ts$/.test(path)) return asModule(withCommonJsNames(withoutUnusedImports(stripped(read()))));
      if (path.endsWith(".json") && [...context.conditions].includes("import"))
        return asModule(`export default ${read()}`);
      return next(url, context);
    },
  });
}
