// `systemPromptOptions`: the parts of the system prompt that a `before_agent_start` handler may add to.

import { degrade, withEmptyList } from "./gaps.ts";
import { ask, greeting } from "./registry.ts";
import type { Fields } from "./types.ts";

/** pi builds its prompt without these, so changing one has no effect. */
const FIXED = ["customPrompt", "selectedTools", "hiddenTools", "toolSnippets", "toolGuidelines", "skills"];

export function createPromptOptions(): Fields {
  const { activeTools, skills, model } = ask("session/state");
  const fixed = { selectedTools: activeTools, hiddenTools: [], toolSnippets: {}, toolGuidelines: {}, skills };
  const additions = { sections: {}, promptGuidelines: [], appendSystemPrompt: "" };
  return withEmptyList({ cwd: greeting.cwd, model, ...fixed, ...additions }, "systemPromptOptions", "contextFiles");
}

/** Returns a check, which tells the user of any change made meanwhile that has no effect. */
export function watchFixedOptions(options: Fields): () => void {
  const spell = () => FIXED.map((name) => JSON.stringify(options[name]));
  const before = spell();
  return () => {
    const now = spell();
    for (const name of FIXED.filter((_, at) => now[at] !== before[at])) {
      degrade(`changes to systemPromptOptions.${name}`);
    }
  };
}

export function promptWith(systemPrompt: string, options: Fields): string {
  const rules = options.promptGuidelines.map((rule: string) => `- ${rule}`).join("\n");
  const sections = Object.entries(options.sections).map(([name, text]) => `<${name}>\n${text}\n</${name}>`);
  const parts = [systemPrompt, rules, options.appendSystemPrompt, ...sections];
  return options.forceSystemPrompt ?? parts.filter(Boolean).join("\n\n");
}
