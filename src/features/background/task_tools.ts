/** The three ways to a session's tasks: the model's tools, pi's event bus and `/tasks`. @module */
import * as z from "zod";
import { abortable, within } from "../../base/async.ts";
import { Failure } from "../../base/failure.ts";
import { bullets, code, escapeMarkdown, oneLine } from "../../base/text.ts";
import type { Input, ToolResult } from "../../channel/protocol.ts";
import { commandAction, plainAction } from "../../permissions/action.ts";
import { refusesEdits } from "../../permissions/judge.ts";
import type { Needs } from "../../session/context.ts";
import type { Card } from "../../session/events.ts";
import type { Command, Feature } from "../../session/feature.ts";
import { checked, defineTool, type FeatureTool, textResult } from "../../session/tool.ts";
import { describeCommand } from "../../session/transcript/cards.ts";
import type { Roots } from "../../workspace/roots.ts";
import type { Roles } from "./roles.ts";
import { MAX_DEPTH } from "./subagent.ts";
import type { Task } from "./task.ts";

export interface TaskControl {
  readonly all: Task[];
  get(taskId: string): Task;
  spawnAgent(card: Card, job: AgentJob): Task;
  startShell(card: Card, job: ShellJob, signal: AbortSignal): Promise<Task>;
}

type KnownRoles = Pick<Roles, "get" | "summary">;

const AGENT = z.object({
  prompt: z.string().refine((text) => text.trim(), "a subagent cannot start without a prompt"),
  name: z.string().describe("A short label").optional(),
  agent: z.string().optional(),
});
export type AgentJob = z.infer<typeof AGENT>;
const SHELL = z.object({
  command: z.string(),
  wake: z.boolean().describe("true to be woken when it ends. Not for a server").optional(),
  outside: z.string().describe("As for bash").optional(),
  timeout: z.number().describe("In seconds").refine((seconds) => seconds > 0, "it is not above 0").optional(),
});
export type ShellJob = z.infer<typeof SHELL>;
const TASK = z.object({ taskId: z.string() });
const STATUS = TASK.extend({
  wait: z.union([z.boolean(), z.number()]).describe("true to wait for the end, or the most seconds to wait").optional(),
});

const MAX_WAIT_SECONDS = 86_400;
const STOP_WAIT_MS = 5000;

export function taskTools(
  tasks: TaskControl,
  { pi, self, workplace }: Needs<"pi" | "self" | "workplace">,
  roles: KnownRoles,
): FeatureTool[] {
  const spawnAgent = defineTool({
    name: "spawn_agent",
    description:
      "Give a job to a subagent, which works in the background with a fresh context, so tell it all that it " +
      `needs. You are woken with its answer. "agent" picks a role (${roles.summary}).`,
    schema: AGENT,
    action: (job) => ({ ...plainAction("spawn_agent", onlyReads(roles, job) ? "none" : "other"), delegates: true }),
    run: ({ card, input }) => jsonResult(handle(tasks.spawnAgent(card, input))),
  });
  const backgroundShell = defineTool({
    name: "background_shell",
    description: "Start a long shell command, such as a server or a build, and go on working.",
    schema: SHELL,
    action: (input) => commandAction(workplace.territory, pi.info.shell, input),
    run: async ({ card, input, signal }) => jsonResult(handle(await tasks.startShell(card, input, signal))),
  });
  return [
    ...self.depth < MAX_DEPTH ? [spawnAgent] : [],
    // The runner is on this machine, and a remote project is not.
    ...workplace.remote ? [] : [backgroundShell],
    defineTool({
      name: "task_status",
      description: "Get a task's state and the end of its output. Use wait instead of asking again and again.",
      schema: STATUS,
      action: "none",
      run: async ({ input, signal }) => jsonResult(await status(tasks, input, signal)),
    }),
    defineTool({
      name: "stop_task",
      description: "Stop a subagent or a background command.",
      schema: TASK,
      action: "none",
      run: async ({ input }) => jsonResult(await stop(tasks, input)),
    }),
  ];
}

export function describeTaskCall(roots: Roots, name: string, input: Input | undefined): Partial<Card> | undefined {
  switch (name) {
    case "background_shell":
      return describeCommand(roots, input);
    case "spawn_agent":
      return { kind: "think", title: `Subagent${input ? `: ${oneLine(String(input.name || input.prompt), 80)}` : ""}` };
    case "task_status":
      return { kind: "other", title: input?.wait ? "Wait for a task" : "Check a task" };
    case "stop_task":
      return { kind: "other", title: "Stop a task" };
  }
}

export function taskBus(
  tasks: TaskControl,
  { cards, choices }: Needs<"cards" | "choices">,
  roles: KnownRoles,
): Feature["bus"] {
  return {
    "acp:agent:spawn"(params, toolCallId) {
      const caller = cards.get(String(toolCallId));
      if (caller?.status !== "in_progress") {
        throw new Failure("refused", 'Cannot start a subagent outside an approved tool call: pass its "toolCallId"');
      }
      const job = checked(AGENT, params);
      if (refusesEdits(choices.mode) && !onlyReads(roles, job)) {
        throw new Failure("refused", `Cannot start a subagent in ${choices.mode} mode, unless its role is read-only`);
      }
      // The caller's card ends with its call, so the subagent gets one of its own.
      const card = cards.openLoose(`${caller.id}/agent-${tasks.all.length + 1}`, "spawn_agent", job);
      try {
        return handle(tasks.spawnAgent(card, job));
      } catch (error) {
        cards.update(card, { status: "failed" });
        throw error;
      }
    },
    "acp:task:status": (params) => status(tasks, checked(STATUS, params)),
    "acp:task:stop": (params) => stop(tasks, checked(TASK, params)),
  };
}

export function taskCommand(tasks: TaskControl): Command {
  return {
    name: "tasks",
    description: "List the subagents and background commands, or stop some",
    hint: "stop ID | stop all",
    async run(args) {
      const [, which] = args.match(/^stop\s+(\S+)$/) ?? [];
      if (args && !which) {
        throw new Failure("invalid", `Cannot do "${args}": use "/tasks", "/tasks stop ID" or "/tasks stop all"`);
      }
      const stopping = which === "all" ? tasks.all : which ? [tasks.get(which)] : [];
      await within(STOP_WAIT_MS, Promise.all(stopping.map((task) => task.stop())));
      const lines = tasks.all.map(({ record }) =>
        `${code(record.taskId)} ${record.state}: ${escapeMarkdown(record.name)}`
      );
      return lines.length > 0 ? bullets(lines) : "There are no tasks.";
    },
  };
}

function onlyReads(roles: KnownRoles, { agent }: AgentJob): boolean {
  const mode = roles.get(agent)?.mode;
  return mode !== undefined && refusesEdits(mode);
}

async function status(tasks: TaskControl, input: z.infer<typeof STATUS>, signal?: AbortSignal): Promise<object> {
  const { taskId, wait = false } = input;
  const task = tasks.get(taskId);
  const seconds = Math.min(wait === true ? Infinity : Number(wait), MAX_WAIT_SECONDS);
  if (task.running && seconds > 0) {
    task.waiters++;
    await within(seconds * 1000, abortable(task.done, signal)).finally(() => task.waiters--);
  }
  return task.report();
}

function stop(tasks: TaskControl, { taskId }: z.infer<typeof TASK>): Promise<object> {
  void tasks.get(taskId).stop();
  return status(tasks, { taskId, wait: STOP_WAIT_MS / 1000 });
}

function handle({ record: { taskId, sessionId } }: Task): object {
  return { taskId, sessionId };
}

function jsonResult(value: object): ToolResult {
  return textResult(JSON.stringify(value), value);
}
