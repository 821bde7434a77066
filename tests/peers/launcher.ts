// Upstream's client starts `node FILE`, so this file becomes the binary.

const pi = process.env.PI ?? "pi";
process.execve?.(pi, [pi, ...process.argv.slice(2)]);
