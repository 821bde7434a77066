// Rewrites the two common parts of TypeScript that are more than types, for a Node that can only strip.

const ENUM = /^([ \t]*(?:export\s+)?)(?:const\s+)?enum\s+([\w$]+)\s*\{([^}]*)\}/gm;
const MEMBER = /("[^"]*"|'[^']*'|[\w$]+)\s*(?:=((?:"[^"]*"|'[^']*'|[^,])+))?/g;
const PROPERTY = /([(,](?:\s|\/\/.*|\/\*[\s\S]*?\*\/)*)(?:(?:public|private|protected|readonly|override)\s+)+([\w$]+)/g;

function withoutEnums(source: string): string {
  return source.replace(ENUM, (_, start: string, name: string, body: string) => {
    const members = [...body.replace(/(^|\s)\/\/.*|\/\*.*?\*\//gm, "").matchAll(MEMBER)];
    const steps = members.map(([, key = "", value = "$last + 1"]) => {
      const [quoted, local] = /^["']/.test(key) ? [key, ""] : [`"${key}"`, `const ${key} = $last;`];
      return `$last = ${name}[${quoted}] = ${value}; if (typeof $last === "number") ${name}[$last] = ${quoted}; ${local}`;
    });
    return `${start}const ${name} = ((${name}, $last) => { ${steps.join("")} return ${name}; })({}, -1);`;
  });
}

/** The position after the bracket that closes the one at `open`. */
function after(source: string, open: number): number {
  let depth = 0;
  for (const found of source.slice(open).matchAll(/\/\/.*|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|[({]|[)}]/g)) {
    depth += Number(/^[({]$/.test(found[0])) - Number(/^[)}]$/.test(found[0]));
    if (depth === 0) return open + found.index + 1;
  }
  return source.length;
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
  return withoutParameterProperties(withoutEnums(source));
}
