/** Background work in the forms that Air uses on v1. @module */
import type * as acp from "@agentclientprotocol/sdk/unstable";
import { oneLine } from "../../base/text.ts";
import type { TaskState } from "../../history/records.ts";
import type { EventOf } from "../../session/events.ts";
import type { Profile } from "../profile.ts";
import type { Json } from "../wire/meta.ts";
import { withAir } from "./meta.ts";

/** A longer name pushes the stop link out of view. */
const NAME_LENGTH = 60;

const SUBAGENT_STATES: Partial<Record<TaskState, string>> = { stopped: "cancelled", interrupted: "disconnected" };

type Fields<Names extends string> = Record<Names, string>;
export type AirUpdate =
  | acp.SessionUpdate
  | { sessionUpdate: "subagent_spawned"; capabilities: Json } & Fields<"subagentSessionId" | "name" | "task" | "prompt">
  | { sessionUpdate: "subagent_state_update" } & Fields<"subagentSessionId" | "state">
  | { sessionUpdate: "async_task_state_update"; summary?: string } & Fields<"asyncTaskId" | "toolCallId" | "state">
  | { sessionUpdate: "async_task_spawned"; showInTranscript: boolean; canStop: boolean }
    & Fields<"asyncTaskId" | "toolCallId" | "name" | "description" | "taskType">;

export function airTaskUpdates({ task, first }: EventOf<"task">, { air, childSessions }: Profile): AirUpdate[] {
  const { taskId: asyncTaskId, sessionId: subagentSessionId, toolCallId, state, text } = task;
  const name = oneLine(task.name, NAME_LENGTH);
  const running = state === "running";
  if (subagentSessionId && childSessions) {
    const spawned: AirUpdate = {
      sessionUpdate: "subagent_spawned",
      subagentSessionId,
      name,
      task: oneLine(text, 200),
      prompt: text,
      capabilities: { cancel: true },
    };
    const ended: AirUpdate = {
      sessionUpdate: "subagent_state_update",
      subagentSessionId,
      state: SUBAGENT_STATES[state] ?? state,
    };
    return [...first ? [spawned] : [], ...running ? [] : [ended]];
  }
  if (!air?.has("asyncTasks")) return [];
  const spawned: AirUpdate[] = [
    withAir({ sessionUpdate: "tool_call_update", toolCallId }, { asyncTasks: { backgrounded: true } }),
    {
      sessionUpdate: "async_task_spawned",
      asyncTaskId,
      name,
      description: "Running",
      taskType: task.kind,
      showInTranscript: false,
      canStop: true,
      toolCallId,
    },
  ];
  const summary = task.exitCode === undefined ? undefined : `Exit code ${task.exitCode}`;
  const ended: AirUpdate = {
    sessionUpdate: "async_task_state_update",
    asyncTaskId,
    state: state === "interrupted" ? "failed" : state,
    summary,
    toolCallId,
  };
  return [...first ? spawned : [], ...running ? [] : [ended]];
}
