// `ctx.sessionManager`: the session's entries, for reading.

import { unavailableMethods } from "./gaps.ts";
import { ask, greeting } from "./registry.ts";
import type { Fields } from "./types.ts";

/** Entries never change, so each is fetched once. */
const entries: Fields[] = [];
const byId = new Map<string, Fields>();

function catchUp(): Fields[] {
  for (const entry of ask("session/entries", { from: entries.length })) {
    const { message, ...rest } = entry;
    const known = message?.role === "custom" ? { ...message, ...rest, type: "custom_message" } : entry;
    entries.push(known);
    byId.set(known.id, known);
  }
  return entries;
}

function getEntry(id: string): Fields | undefined {
  if (!byId.has(id)) catchUp();
  return byId.get(id);
}

function getBranch(from?: string): Fields[] {
  const branch = [];
  for (let entry = from ? getEntry(from) : catchUp().at(-1); entry; entry = byId.get(entry.parentId)) {
    branch.push(entry);
  }
  return branch.reverse();
}

function getTree(): Fields[] {
  const roots: Fields[] = [];
  const nodes = new Map<string, Fields>();
  for (const entry of catchUp()) {
    const node = { entry, children: [] };
    nodes.set(entry.id, node);
    (nodes.get(entry.parentId)?.children ?? roots).push(node);
    const labelled = entry.type === "label" && nodes.get(entry.targetId);
    if (labelled) Object.assign(labelled, { label: entry.label, labelTimestamp: entry.label && entry.timestamp });
  }
  return roots;
}

/** The last compaction, the entries that it kept, and those since. */
function buildContextEntries(): Fields[] {
  const branch = getBranch();
  const compaction = branch.findLast((entry) => entry.type === "compaction");
  if (!compaction) return branch;
  const firstKept = branch.find((entry) => entry.id === compaction.firstKeptEntryId) ?? compaction;
  return [compaction, ...branch.slice(branch.indexOf(firstKept)).filter((entry) => entry !== compaction)];
}

export const sessionManager = {
  ...unavailableMethods("ctx.sessionManager", "getSessionDir getHeader buildSessionProjection"),
  getEntries: () => [...catchUp()],
  getEntry,
  getLeafEntry: () => catchUp().at(-1),
  getLeafId: () => catchUp().at(-1)?.id ?? null,
  getBranch,
  getTree,
  buildContextEntries,
  getLabel: (id: string) => catchUp().findLast((entry) => entry.type === "label" && entry.targetId === id)?.label,
  getCwd: () => greeting.cwd,
  getSessionId: () => ask("session/state").id,
  getSessionName: () => ask("session/state").name ?? undefined,
  // Sessions are rows of a database here. Upstream answers the same for one that has no file.
  getSessionFile: () => undefined,
};
