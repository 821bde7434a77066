// Upstream's functions for measuring and cutting text.

import { stripVTControlCharacters as plain } from "node:util";
import type { Fields } from "./types.ts";

export const DEFAULT_MAX_LINES = 2000;
export const DEFAULT_MAX_BYTES = 50 * 1024;

const WIDE = /\p{Emoji_Presentation}|\p{Script=Han}|\p{Script=Hangul}|[\u3000-\u30ff\uff01-\uff60]/u;

function graphemes(text: string): string[] {
  return Array.from(new Intl.Segmenter().segment(plain(text)), ({ segment }) => segment);
}

export function visibleWidth(text: string): number {
  return graphemes(text).reduce((width, each) => width + (WIDE.test(each) ? 2 : 1), 0);
}

export function wrapTextWithAnsi(text: string, width: number): string[] {
  const rows = [""];
  let used = 0;
  for (const each of graphemes(text)) {
    const needed = WIDE.test(each) ? 2 : 1;
    if (each === "\n" || used + needed > width) {
      rows.push("");
      used = 0;
    }
    if (each === "\n") continue;
    rows[rows.length - 1] += each;
    used += needed;
  }
  return rows;
}

export function truncateToWidth(text: string, width: number, ellipsis = "..."): string {
  return visibleWidth(text) <= width ? text : wrapTextWithAnsi(text, width - visibleWidth(ellipsis))[0] + ellipsis;
}

export function formatSize(bytes: number): string {
  if (bytes < 1024) return `${bytes}B`;
  return bytes < 1024 ** 2 ? `${(bytes / 1024).toFixed(1)}KB` : `${(bytes / 1024 ** 2).toFixed(1)}MB`;
}

export function truncateLine(line: string, limit = 500): Fields {
  const wasTruncated = line.length > limit;
  return { text: wasTruncated ? `${line.slice(0, limit)}... [truncated]` : line, wasTruncated };
}

/** Keeps whole lines from one end. */
function truncate(
  text: string,
  fromEnd: boolean,
  { maxLines = DEFAULT_MAX_LINES, maxBytes = DEFAULT_MAX_BYTES }: Fields,
): Fields {
  const lines = text.replace(/\n$/, "").split("\n");
  const kept = [];
  let bytes = -1;
  for (const line of fromEnd ? lines.toReversed() : lines) {
    bytes += Buffer.byteLength(line) + 1;
    if (kept.length === maxLines || bytes > maxBytes) break;
    kept.push(line);
  }
  const truncated = kept.length < lines.length;
  const lastLinePartial = fromEnd && kept.length === 0;
  if (lastLinePartial)
    kept.push(
      Buffer.from(lines.at(-1) ?? "")
        .subarray(-maxBytes)
        .toString(),
    );
  const content = truncated ? (fromEnd ? kept.toReversed() : kept).join("\n") : text;
  return {
    content,
    truncated,
    truncatedBy: truncated ? (kept.length === maxLines ? "lines" : "bytes") : null,
    totalLines: lines.length,
    totalBytes: Buffer.byteLength(text),
    outputLines: kept.length,
    outputBytes: Buffer.byteLength(content),
    lastLinePartial,
    firstLineExceedsLimit: kept.length === 0,
    maxLines,
    maxBytes,
  };
}

export function truncateHead(text: string, limits: Fields = {}): Fields {
  return truncate(text, false, limits);
}

export function truncateTail(text: string, limits: Fields = {}): Fields {
  return truncate(text, true, limits);
}

/** Only `key: value` lines and lists of words, which is what agent and skill files hold. */
export function parseFrontmatter(text: string): Fields {
  const [, head, body] = /^\ufeff?---\n(.*?)\n---\n?(.*)$/s.exec(text.replaceAll("\r\n", "\n")) ?? [];
  if (head === undefined) return { frontmatter: {}, body: text };
  const scalar = (value: string) =>
    /^(true|false|-?[1-9]\d*|0)$/.test(value) ? JSON.parse(value) : value.replace(/^(["'])(.*)\1$/, "$2");
  const fields = [...head.matchAll(/^([\w-]+):[ \t]*(.*)((?:\n[ \t]*- .*)*)/gm)].map(([, key, value = "", below]) => {
    const items = below ? below.split(/\n[ \t]*- /).slice(1) : /^\[(.*)\]$/.exec(value.trim())?.[1]?.split(",");
    return [key, items?.map((item) => scalar(item.trim())) ?? scalar(value.trim())];
  });
  return { frontmatter: Object.fromEntries(fields), body: body?.trim() };
}
