// Turns an extension's source into a module that Node takes, and that behaves as it would have once compiled.

import { stripTypeScriptTypes } from "node:module";
import { lowered } from "./lowering.ts";

const NAMED_IMPORTS = /\b(import\s*(?:[\w$]+\s*,\s*)?|export\s*)\{([^}]*)\}(\s*from\s*["']([^"']+)["'])/g;
const TYPE_DECLARATIONS = /^(export\s+(default\s+)?)?(?:declare\s+)?(?:interface|type)\s+([\w$]+)/gm;
export const MODULE_SYNTAX = /^\s*(import\s*[\w{*"']|export\s*[{*]|export\s+\w)|\bexport\s+default\b/m;

function specifiersIn(list: string): string[] {
  const bare = list.replace(/\/\/.*|\/\*.*?\*\//g, "");
  return bare
    .split(",")
    .map((each) => each.trim())
    .filter(Boolean);
}

export function namesImported(source: string, specifier: string): string[] {
  const lists = [...source.matchAll(NAMED_IMPORTS)].filter((found) => found[4] === specifier);
  const names = lists.flatMap((found) => specifiersIn(found[2] ?? "")).map((each) => each.split(/\s/)[0] ?? "");
  return names.filter((name) => /^[\w$]+$/.test(name));
}

/** Stripping keeps every line in its place, so it is tried first. Not every Node can transform. */
function stripped(source: string, sourceUrl: string): string {
  try {
    return stripTypeScriptTypes(source, { sourceUrl });
  } catch {
    try {
      return stripTypeScriptTypes(source, { sourceUrl, mode: "transform" });
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== "ERR_INVALID_ARG_VALUE") throw error;
      return stripTypeScriptTypes(lowered(source), { sourceUrl });
    }
  }
}

/** TypeScript drops the imports that were only types, whether or not they were marked so. */
function withoutUnusedImports(code: string): string {
  const words = new Set(code.replace(NAMED_IMPORTS, "").match(/[\p{ID_Continue}$]+/gu));
  return code.replace(NAMED_IMPORTS, (whole, start: string, list: string, end: string) => {
    if (start.startsWith("export")) return whole;
    const used = specifiersIn(list).filter((each) => words.has(each.split(/\s/).at(-1) ?? ""));
    const breaks = list.replace(/[^\n]/g, "");
    return used.length > 0 || start.includes(",") ? `${start}{${used.join()}${breaks}}${end}` : breaks;
  });
}

function declares(code: string, name: string): boolean {
  const word = name.replaceAll("$", "\\$");
  return new RegExp(`\\b(const|let|var|function\\*?|class|as)\\s+${word}(?![\\w$])`).test(code);
}

/** Other modules may still name a type where Node expects a value, as when they export it again. */
function standInsForTypes(source: string, code: string): string {
  const bare = code.replace(/^\s*(\/\/|\/?\*).*/gm, "");
  const lists = [...bare.matchAll(/\bexport\s*\{([^}]*)\}/g)];
  const listed = lists.flatMap(([, list = ""]) => specifiersIn(list)).map((each) => each.split(/\s/)[0]);
  const lines = [...source.matchAll(TYPE_DECLARATIONS)].map(([, isExported, isDefault, name = ""]) => {
    if (declares(bare, name)) return "";
    if (listed.includes(name)) return `var ${name};`;
    return isExported ? `var $type; export { $type as ${isDefault ? "default" : name} };` : "";
  });
  return [...new Set(lines)].join("");
}

/** Upstream's loader gives every module these, whatever its format. */
export function withCommonJsNames(code: string): string {
  const values = {
    require: 'process.getBuiltinModule("node:module").createRequire(import.meta.url)',
    __dirname: "import.meta.dirname",
    __filename: "import.meta.filename",
  };
  const free = Object.entries(values).filter(([name]) => code.includes(name) && !declares(code, name));
  return free.map(([name, value]) => `const ${name} = ${value};`).join("") + code.replace(/^#!.*/, "");
}

export function compiled(source: string, url: string): string {
  const code = withCommonJsNames(withoutUnusedImports(stripped(source, url)));
  if (!/\bmodule\.exports\s*=/.test(code) || /^\s*export\b/m.test(source))
    return `${code}\n${standInsForTypes(source, code)}`;
  return `const module = { exports: {} };${code}\nexport default module.exports;`;
}
