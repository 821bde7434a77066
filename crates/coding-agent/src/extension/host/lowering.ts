// Rewrites the common parts of TypeScript that are more than types, for a Node that can only strip.

/** Comments, strings, patterns, brackets and commas. */
const TOKEN =
  /\/\/.*|\/\*[\s\S]*?\*\/|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|`(?:\\.|[^`\\])*`|\/(?<=[=(,:!&|?]\s*\/)(?:\\.|[^/\\\n])+\/|[({[,\]})]/g;
const ENUM = /(?<=(?:^|[;{}])[ \t]*)(export\s+)?(?:const\s+)?enum\s+([\w$]+)\s*\{/gm;
const MEMBER = /^\s*("[^"]*"|'[^']*'|[\w$]+)\s*(?:=(.+))?$/s;
const NAMESPACE = /(?<=(?:^|[;{}])[ \t]*)(export\s+)?namespace\s+([\w$]+)\s*\{/gm;
const EXPORT =
  /\bexport\s+(?:(?=interface|type|declare)|((?:const|let|var|(?:abstract\s+)?class|(?:async\s+)?function\*?)\s+([\w$]+)))/g;
const IMPORT_EQUALS = /(?<=(?:^|;)[ \t]*)import(?=\s+[\w$]+\s*=)/gm;
const PROPERTY = /([(,](?:\s|\/\/.*|\/\*[\s\S]*?\*\/)*)(?:(?:public|private|protected|readonly|override)\s+)+([\w$]+)/g;

function depthChange(token: string): number {
  return Number("({[".includes(token)) - Number(")}]".includes(token));
}

/** The position after the bracket that closes the one at `open`. */
function after(source: string, open: number): number {
  let depth = 0;
  for (const found of source.slice(open).matchAll(TOKEN)) {
    depth += depthChange(found[0]);
    if (depth === 0) return open + found.index + 1;
  }
  return source.length;
}

/** Makes an object of each block that `head` opens, which `fill` gives its members. Inner blocks come first. */
function withObjects(source: string, head: RegExp, fill: (name: string, body: string) => string): string {
  let code = source;
  const texts = [...source.matchAll(TOKEN)].filter(([token]) => token.length > 1);
  for (const found of [...source.matchAll(head)].reverse()) {
    if (texts.some((text) => text.index < found.index && found.index < text.index + text[0].length)) continue;
    const [opening, exported = "", name = ""] = found;
    const [before, open] = [code.slice(0, found.index), found.index + opening.length - 1];
    const close = after(code, open);
    const isMerged = new RegExp(`\\b(class|function|enum|namespace)\\s+${name}\\s*[{(<ei]`).test(before);
    const made = `;((${name}) => { ${fill(name, code.slice(open + 1, close - 1))} })(${name} || (${name} = {}));`;
    code = before + (isMerged ? "" : `${exported}var ${name}`) + made + code.slice(close);
  }
  return code;
}

function enumMembers(name: string, body: string): string {
  let depth = 0;
  const marked = body.replace(TOKEN, (token) => {
    depth += depthChange(token);
    return token.startsWith("/") ? "" : token === "," && depth === 0 ? "\0" : token;
  });
  const steps = marked.split("\0").map((member) => {
    const [, key, value = "$last + 1"] = MEMBER.exec(member) ?? [];
    if (!key) return "";
    const quoted = /^["']/.test(key) ? key : `"${key}"`;
    // Later members may use it by its bare name.
    const local = key !== name && new RegExp(`=[^\\0]*(?<![\\w$.'"\`])${key}\\b`).test(marked) && quoted !== key;
    const reverse = `if (typeof $last === "number") ${name}[$last] = ${quoted};`;
    return `$last = ${name}[${quoted}] = ${value}; ${reverse} ${local ? `const ${key} = $last;` : ""}`;
  });
  return `let $last = -1; ${steps.join("")}`;
}

function namespaceMembers(name: string, body: string): string {
  const members = new Set([...body.matchAll(EXPORT)].flatMap(([, , member]) => member ?? []));
  const getters = [...members].map((member) => `${member}: { enumerable: true, get: () => ${member} }`);
  return `Object.defineProperties(${name}, { ${getters.join()} }); ${body.replace(EXPORT, "$1")}\n`;
}

function withoutParameterProperties(source: string): string {
  let code = source;
  // From the end, so that the earlier positions still hold.
  for (const found of [...source.matchAll(/\bconstructor\s*\(/g)].reverse()) {
    const open = found.index + found[0].length - 1;
    const close = after(code, open);
    const parameters = code.slice(open, close);
    const assignments = [...parameters.matchAll(PROPERTY)].map(([, , name]) => `;this.${name} = ${name};`).join("");
    const body = code.indexOf("{", close);
    const parent = code.slice(body, after(code, body)).indexOf("super(");
    const at = parent < 0 ? body + 1 : after(code, body + parent + "super".length);
    const head = code.slice(0, open) + parameters.replace(PROPERTY, "$1$2") + code.slice(close, at);
    if (assignments) code = head + assignments + code.slice(at);
  }
  return code;
}

export function lowered(source: string): string {
  const code = withoutParameterProperties(source.replace(IMPORT_EQUALS, "const"));
  return withObjects(withObjects(code, ENUM, enumMembers), NAMESPACE, namespaceMembers);
}
