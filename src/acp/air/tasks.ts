/** Background work in the forms that Air uses on v1. @module */
import { oneLine } from "../../base/text.ts";
import type { TaskState } from "../../history/records.ts";
import { withAir } from "../wire/meta.ts";
import type { Profile } from "../profile.ts";
import type { Update } from "../wire/to_acp.ts";
import type { EventOf } from "../render/view.ts";

/** A longer name pushes the stop link out of view. */
const NAME_LENGTH = 60;

const SUBAGENT_STATES: Partial<Record<TaskState, string>> = { stopped: "cancelled", interrupted: "disconnected" };

/** @param asSession Whether the task is a subagent that Air shows as a session. */
export function airTaskUpdates({ task, first }: EventOf<"task">, asSession: boolean, { air }: Profile): Update[] {
  const { taskId: asyncTaskId, sessionId: subagentSessionId, toolCallId, state, text } = task;
  const name = oneLine(task.name, NAME_LENGTH);
  const running = state === "running";
  if (asSession) {
    const spawned = {
      sessionUpdate: "subagent_spawned",
      subagentSessionId,
      name,
      task: oneLine(text, 200),
      prompt: text,
      capabilities: { cancel: true },
    };
    const ended = { sessionUpdate: "subagent_state_update", subagentSessionId, state: SUBAGENT_STATES[state] ?? state };
    return [...first ? [spawned] : [], ...running ? [] : [ended]];
  }
  if (!air?.has("asyncTasks")) return [];
  const spawned = [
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
  const ended = {
    sessionUpdate: "async_task_state_update",
    asyncTaskId,
    state: state === "interrupted" ? "failed" : state,
    summary,
    toolCallId,
  };
  return [...first ? spawned : [], ...running ? [] : [ended]];
}
