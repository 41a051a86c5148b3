// Carries JSON to `status-line panel` and its text back. All logic is in that program and its templates.

import type { EngineInterface, Register, RenderElement, TextProps } from "claude-code";
import { command } from "./command.ts";

type Span = { text: string; style: TextProps };
type Answer = { rows: Record<string, string>; pane: Span[][] };

const PANE = "status-line";
const COMMAND = "agents-pane";
const EVERY_MS = 2000;

let answer: Answer = { rows: {}, pane: [] };
let columns: number | undefined;
let paneColumns: number | undefined;
let view = "";
let lastOutput = "";
let isAsking = false;

// A run inside a render hook would be aborted by the next redraw, so this runs on a timer.
async function refresh($: EngineInterface): Promise<void> {
  if (isAsking) return;
  isAsking = true;
  try {
    const tasks = await $.agent.list();
    const isOpen = (await $.ui.panes()).length > 0;
    if (!isOpen && !tasks.some((task) => task.hasRow)) return;
    const pane = isOpen ? { columns: paneColumns, view } : undefined;
    const input = { session_id: await $.session.id(), cwd: await $.session.cwd(), tasks, columns, pane };
    const { stdout } = await $.process.run([...command, "panel"], { stdin: JSON.stringify(input), timeoutMs: 5000 });
    if (stdout === lastOutput) return;
    answer = JSON.parse(stdout);
    lastOutput = stdout;
  } catch (error) {
    answer = { rows: {}, pane: [[{ text: `status-line: ${error}`, style: {} }]] };
    lastOutput = "";
  } finally {
    isAsking = false;
  }
  $.ui.invalidate("ui.render");
}

export const register: Register = (on) => {
  on("session.start", async ($, e, next) => {
    const description = "Show all agents and your other sessions";
    await $.command.register({ name: COMMAND, description, argumentHint: "[tree|timeline|table]", immediate: true });
    $.clock.every(EVERY_MS, () => void refresh($));
    return next(e);
  });

  on("command.run", { command: COMMAND }, async ($, e) => {
    view = e.args.trim();
    await $.ui.open({ id: PANE, title: "Agents" });
    await refresh($);
    return {};
  });

  on("ui.render", { component: "AgentRow" }, (_, e, next) => {
    columns = e.props.columns;
    const body = answer.rows[e.props.id];
    return next(body ? { ...e, props: { ...e.props, body } } : e);
  });

  on("ui.render", { component: "Pane", requestId: PANE }, ($, e) => {
    const { Box, Text } = $.ui.resolve(e);
    paneColumns = e.props.bodyColumns;
    const draw = (span: Span) => h(Text, span.style, span.text);
    const lines = answer.pane.map((spans) => h(Text, { wrap: "truncate" }, ...spans.map(draw)));
    return h(Box, { flexDirection: "column" }, ...lines) as RenderElement;
  });
};
