// The shapes that cross between extensions, the host and pi.

/** Data from pi or from an extension, whose shape is the protocol's or upstream's. */
// biome-ignore lint/suspicious/noExplicitAny: pi checks what it is sent, and extensions are not type-checked
export type Loose = any;
export type Fields = Record<string, Loose>;
export type Callback = (...args: Loose[]) => Loose;

/** What pi says in `initialize`. */
export interface Greeting {
  version: string;
  cwd: string;
  agentDir: string;
  projectTrusted: boolean;
  mode: string;
  hasUI: boolean;
  flags: Record<string, string | true>;
  timeoutMs: number;
  paths: string[];
}

export interface Component {
  render(width: number): string[];
  handleInput?(data: string): void;
  dispose?(): void;
}

/** All that one extension has registered. */
export interface Extension {
  path: string;
  handlers: Map<string, Callback[]>;
  tools: Map<string, Fields>;
  commands: Map<string, Fields>;
  flags: Map<string, Fields>;
  providers: Map<string, Fields>;
  /** By `message:` or `entry:`, and then the custom type. */
  renderers: Map<string, Callback>;
}
