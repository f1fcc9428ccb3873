/** The three ways to a session's tasks: the model's tools, pi's event bus and `/tasks`. @module */
import type { Input, ToolResult } from "../../channel/protocol.ts";
import { abortable, within } from "../../base/async.ts";
import { Failure } from "../../base/failure.ts";
import { bullets, code, escapeMarkdown, oneLine } from "../../base/text.ts";
import { commandAccess } from "../../permissions/action.ts";
import { describeCommand } from "../../session/transcript/cards.ts";
import type { Card } from "../../session/events.ts";
import { type Command, type Feature, type HostedTool, parameters, textResult } from "../../session/feature.ts";
import { decide, toolAccess } from "../../permissions/modes.ts";
import type { Session } from "../../session/session.ts";
import { depthOf, MAX_DEPTH } from "./subagent.ts";
import type { Task } from "./task.ts";
import type { Tasks } from "./tasks.ts";

const TASK_ID = { taskId: { type: "string" } };
const MAX_WAIT_SECONDS = 86_400;
const STOP_WAIT_MS = 5000;
const FREE = () => ({ effect: "free" }) as const;

export function taskTools(tasks: Tasks, session: Session): () => HostedTool[] {
  const spawnAgent: HostedTool = {
    name: "spawn_agent",
    description: "Hand a self-contained job to a subagent, which works in the background with your tools and a fresh " +
      "context. Tell it all that it needs. Get its answer with task_status.",
    parameters: parameters({ prompt: { type: "string" }, name: { type: "string", description: "A short label" } }, [
      "prompt",
    ]),
    access: () => toolAccess("spawn_agent", "other"),
    run: ({ card, input }) => jsonResult(handle(tasks.spawnAgent(card, input))),
  };
  const backgroundShell: HostedTool = {
    name: "background_shell",
    description:
      "Start a long shell command, such as a server or a build, and go on working. You are told when it ends.",
    parameters: parameters({ command: { type: "string" }, timeout: { type: "number", description: "In seconds" } }, [
      "command",
    ]),
    access: ({ command }) => commandAccess(session, "bash", String(command)),
    async run({ card, input: { command, timeout }, signal }) {
      if (typeof timeout === "number" && timeout <= 0) {
        throw new Failure("invalid", "Cannot use a timeout that is not above 0");
      }
      return jsonResult(handle(await tasks.startShell(card, String(command), timeout as number | undefined, signal)));
    },
  };
  const following: HostedTool[] = [{
    name: "task_status",
    description: "Get a task's state and the end of its output. Use wait instead of asking again and again.",
    parameters: parameters({
      ...TASK_ID,
      wait: {
        anyOf: [{ type: "boolean" }, { type: "number" }],
        description: "true to wait for the end, or the most seconds to wait",
      },
    }, ["taskId"]),
    access: FREE,
    run: async ({ input, signal }) => jsonResult(await status(tasks, input, signal)),
  }, {
    name: "stop_task",
    description: "Stop a subagent or a background command.",
    parameters: parameters(TASK_ID, ["taskId"]),
    access: FREE,
    run: async ({ input }) => jsonResult(await stop(tasks, input)),
  }];
  return () => [
    ...depthOf(session) < MAX_DEPTH ? [spawnAgent] : [],
    // The runner is on this machine, and a remote project is not.
    ...session.place.remote ? [] : [backgroundShell],
    ...following,
  ];
}

export function describeTaskCall(
  { roots }: Session,
  name: string,
  input: Input | undefined,
): Partial<Card> | undefined {
  switch (name) {
    case "background_shell":
      return describeCommand(roots, input);
    case "spawn_agent":
      return {
        kind: "think",
        title: input ? `Subagent: ${oneLine(String(input.name || input.prompt), 80)}` : "Subagent",
      };
    case "task_status":
      return { kind: "other", title: input?.wait ? "Wait for a task" : "Check a task" };
    case "stop_task":
      return { kind: "other", title: "Stop a task" };
  }
}

export function taskBus(tasks: Tasks, session: Session): Feature["bus"] {
  const inputOf = (params: unknown): Input => (params ?? {}) as Input;
  return {
    "acp:agent:spawn"(params, toolCallId) {
      const { cards } = session.transcript;
      const caller = cards.get(String(toolCallId));
      if (caller?.status !== "in_progress") {
        throw new Failure("refused", 'Cannot start a subagent outside an approved tool call: pass its "toolCallId"');
      }
      if (decide(session.choices.mode, "other") === "refuse") {
        throw new Failure("refused", `Cannot start a subagent in ${session.choices.mode} mode`);
      }
      // The caller's card ends with its call, so the subagent gets one of its own.
      const card = cards.openLoose(`${caller.id}/agent-${tasks.all.length + 1}`, "spawn_agent", inputOf(params));
      try {
        return handle(tasks.spawnAgent(card, inputOf(params)));
      } catch (error) {
        cards.update(card, { status: "failed" });
        throw error;
      }
    },
    "acp:task:status": (params) => status(tasks, inputOf(params)),
    "acp:task:stop": (params) => stop(tasks, inputOf(params)),
  };
}

export function taskCommand(tasks: Tasks): Command {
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
      await within(STOP_WAIT_MS, Promise.all(stopping.map((task) => (task.stop(), task.done))));
      const lines = tasks.all.map(({ record }) =>
        `${code(record.taskId)} ${record.state}: ${escapeMarkdown(record.name)}`
      );
      return lines.length > 0 ? bullets(lines) : "There are no tasks.";
    },
  };
}

async function status(
  tasks: Tasks,
  { taskId, wait }: Input,
  signal = new AbortController().signal,
): Promise<ReturnType<Task["report"]>> {
  const task = tasks.get(taskId);
  const seconds = Math.min(wait === true ? Infinity : Number(wait) || 0, MAX_WAIT_SECONDS);
  if (task.running && seconds > 0) {
    task.waiters++;
    await within(seconds * 1000, abortable(task.done, signal)).finally(() => task.waiters--);
  }
  return task.report();
}

function stop(tasks: Tasks, { taskId }: Input): Promise<ReturnType<Task["report"]>> {
  tasks.get(taskId).stop();
  return status(tasks, { taskId, wait: STOP_WAIT_MS / 1000 });
}

function handle({ record: { taskId, sessionId } }: Task): object {
  return { taskId, sessionId };
}

function jsonResult(value: object): ToolResult {
  return textResult(JSON.stringify(value), value);
}
