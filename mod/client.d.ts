// The part of Claude Code's plugin API that the mod uses, so that it can be checked without the client.

declare function h(element: unknown, props: object, ...children: unknown[]): object;

declare module "claude-code" {
  export type RenderElement = object;
  export type TextProps = { color?: string; backgroundColor?: string; bold?: boolean; dimColor?: boolean };

  export interface EngineInterface {
    agent: { list(): Promise<{ id: string; hasRow: boolean }[]> };
    clock: { every(milliseconds: number, work: () => void): unknown };
    command: {
      register(spec: { name: string; description: string; argumentHint?: string; immediate?: true }): Promise<unknown>;
    };
    process: { run(words: string[], options: { stdin: string; timeoutMs: number }): Promise<{ stdout: string }> };
    session: { id(): Promise<string>; cwd(): Promise<string> };
    ui: {
      invalidate(event: "ui.render"): void;
      open(pane: { id: string; title: string }): Promise<unknown>;
      panes(): Promise<readonly unknown[]>;
      resolve(event: object): { Box: unknown; Text: unknown };
    };
  }

  type Hook<Event> = ($: EngineInterface, event: Event, next: (event: Event) => unknown) => unknown;
  type Row = { props: { id: string; columns?: number; body?: string } };

  interface On {
    (name: "session.start", hook: Hook<object>): void;
    (name: "command.run", matcher: { command: string }, hook: Hook<{ args: string }>): void;
    (name: "ui.render", matcher: { component: "AgentRow" }, hook: Hook<Row>): void;
    (name: "ui.render", matcher: { component: "Pane"; requestId: string }, hook: Hook<Pane>): void;
  }

  type Pane = { props: { bodyColumns: number } };
  export type Register = (on: On) => unknown;
}
