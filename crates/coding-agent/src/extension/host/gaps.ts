// What upstream's API has and this pi lacks. Using such a part tells the user, or throws if nothing can stand in for it.

import { notify } from "./channel.ts";
import { greeting, isLoading, running } from "./registry.ts";
import type { Fields } from "./types.ts";

/** Each extension's path, and then a feature. */
const known = new Set<string>();
/** By path. */
const untold = new Map<string, string[]>();

/** Tells the user, once, that a part of the running extension has no effect. */
export function degrade(feature: string): void {
  const path = running.getStore()?.path ?? "an extension";
  if (known.has(`${path}\0${feature}`)) return;
  known.add(`${path}\0${feature}`);
  untold.set(path, [...(untold.get(path) ?? []), feature]);
  if (!isLoading()) tellOfGaps();
}

/** Only where there is a screen to miss it on. */
export function degradeOnScreen(feature: string): void {
  if (greeting.mode === "tui") degrade(feature);
}

/** All that came up while an extension loaded makes one notice. */
export function tellOfGaps(): void {
  for (const [path, features] of untold) {
    const message = `${path} uses ${features.join(" and ")}, which this pi does not have; it runs without that`;
    notify("ui/display", { method: "notify", notifyType: "warning", message });
  }
  untold.clear();
}

/** The user hears of it too, since the extension may swallow the error. */
export function unavailable(name: string): () => never {
  return () => {
    degrade(`${name}()`);
    throw new Error(`${name}() is not available in this pi`);
  };
}

/** Methods that throw. `names` is a list of words. */
export function unavailableMethods(objectName: string, names: string): Fields {
  return Object.fromEntries(names.split(/\s+/).map((name) => [name, unavailable(`${objectName}.${name}`)]));
}

/** Gives `target` a list that is always empty. Copying `target` does not count as using it. */
export function withEmptyList(target: Fields, objectName: string, name: string): Fields {
  const get = () => {
    degrade(`${objectName}.${name}`);
    return [];
  };
  return Object.defineProperty(target, name, { get });
}
