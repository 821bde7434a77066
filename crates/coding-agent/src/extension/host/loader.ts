// Module hooks that make Node load extensions as upstream does: TypeScript anywhere, loose paths, and upstream's packages.

import { readFileSync, statSync } from "node:fs";
import { Module, registerHooks } from "node:module";
import { fileURLToPath } from "node:url";
import { exported, library } from "./library.ts";
import type { Fields } from "./types.ts";
import { compiled, MODULE_SYNTAX, namesImported, withCommonJsNames } from "./typescript.ts";

const UPSTREAM = /^@(earendil-works|mariozechner)\/pi-(coding-agent|agent-core|ai|tui)(\/|$)/;
const TYPEBOX = /^(@sinclair\/)?typebox(\/|$)/;
const FACADE = "pi-facade:/";
const ENDINGS = ["", ".ts", ".js", ".mts", ".mjs", "/index.ts", "/index.js"];

/** A facade exports whatever its importer names, or the import would fail as a whole. Without `real`, it is pi's. */
function facade(specifier: string, parent = "", real?: string): { url: string; shortCircuit: true } {
  const names = parent.startsWith("file:") ? namesImported(readFileSync(new URL(parent), "utf8"), specifier) : [];
  return { url: FACADE + encodeURIComponent(JSON.stringify({ names, real })), shortCircuit: true };
}

function facadeSource(url: string): string {
  const { names, real } = JSON.parse(decodeURIComponent(url.slice(FACADE.length)));
  const all = new Set(["default", ...(real ? [] : Object.keys(library)), ...names]);
  const exports = [...all].map((name, at) => `const _${at} = exported("${name}"); export { _${at} as ${name} };`);
  // Node sees only those names of a CommonJS module that are spelt out in its text.
  const head = real
    ? `import * as real from ${JSON.stringify(real)}; export * from ${JSON.stringify(real)};
       const exported = (name) => (real.default?.__esModule && real.default[name]) || (real[name] ?? real.default?.[name]);`
    : 'import { exported } from "pi-host:/library.ts";';
  return [head, ...exports].join("\n");
}

/** `require` cannot load a facade, and needs none. */
function supplyToRequire(): void {
  const supplied = new Proxy(library, { get: (_, name) => (typeof name === "string" ? exported(name) : undefined) });
  const real = Module.prototype.require;
  Module.prototype.require = function (this: Module, specifier: string) {
    try {
      return UPSTREAM.test(specifier) ? supplied : real.call(this, specifier);
    } catch (error) {
      if (TYPEBOX.test(specifier) && (error as Fields).code === "MODULE_NOT_FOUND") return supplied;
      throw error;
    }
  };
}

export function installLoader(): void {
  supplyToRequire();
  registerHooks({
    resolve(specifier, context, next) {
      const { parentURL = "" } = context;
      const isImport = [...context.conditions].includes("import");
      if (isImport && UPSTREAM.test(specifier)) return facade(specifier, parentURL);
      if (!parentURL.startsWith("file:")) return next(specifier, context);
      const isRelative = specifier.startsWith(".");
      const tries = isRelative ? [...ENDINGS.map((ending) => specifier + ending), specifier.replace(/js$/, "ts")] : [];
      const isFile = (path: string) => statSync(new URL(path, parentURL), { throwIfNoEntry: false })?.isFile();
      try {
        const found = next(tries.find(isFile) ?? specifier, context);
        const isForeign = isRelative ? found.url.endsWith(".cjs") : found.url.includes("/node_modules/");
        return isImport && isForeign && /\.m?ts$/.test(parentURL) ? facade(specifier, parentURL, found.url) : found;
      } catch (error) {
        if (isImport && TYPEBOX.test(specifier)) return facade(specifier, parentURL);
        throw error;
      }
    },
    load(url, context, next) {
      const asModule = (source: string) => ({ format: "module", source, shortCircuit: true });
      if (url.startsWith(FACADE)) return asModule(facadeSource(url));
      const path = url.startsWith("file:") ? fileURLToPath(url) : "";
      const read = () => readFileSync(path, "utf8").replace(/^\ufeff/, "");
      if (/\.m?ts$/.test(path)) return asModule(compiled(read(), url));
      if (![...context.conditions].includes("import")) return next(url, context);
      if (path.endsWith(".json")) return asModule(`export default ${read()}`);
      // An extension's own file, whatever its package.json says. A bundle may hold such syntax in its strings.
      const source = /\.m?js$/.test(path) && !path.includes("/node_modules/") ? read() : "";
      const isModule = MODULE_SYNTAX.test(source) && !/\bmodule\.exports\b|\bexports\.\w+\s*=/.test(source);
      return isModule ? asModule(withCommonJsNames(source)) : next(url, context);
    },
  });
}
