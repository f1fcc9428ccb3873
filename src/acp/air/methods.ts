/** The methods that only Air calls, each with the capability that switches it on. @module */
import { oneOf } from "../../base/failure.ts";
import { findTurn, moveTo } from "../../session/transcript/branches.ts";
import { Goal } from "../../features/goal.ts";
import { rename, setArchived } from "../../session/host/library.ts";
import type { Session } from "../../session/session.ts";
import type { Agent } from "../adapter.ts";
import { invalid } from "../wire/errors.ts";
import type { ExtensionMethods } from "../methods/custom.ts";
import { absolutePath, stringParam } from "../wire/from_acp.ts";
import { type Json, objectAt } from "../wire/meta.ts";
import { GOAL_ACTIONS, GOAL_METHOD } from "./negotiation.ts";
import { indexedRow } from "./session_index.ts";
import { Subscriptions } from "./subscriptions.ts";

/** Returns a look-up of the methods that this client may call. */
export function airMethods(agent: Agent): (method: string) => ExtensionMethods[string] | undefined {
  const { sessions } = agent;
  const subscriptions = new Subscriptions(agent);
  const idOf = (params: unknown): string => stringParam(params, "sessionId");
  const owner = (params: unknown): Session => sessions.children.get(idOf(params)) ?? sessions.get(idOf(params));

  const archive = (archived: boolean) => async (params: unknown): Promise<Json> => {
    const view = sessions.find(idOf(params)) && agent.viewOf(idOf(params));
    await setArchived(sessions, idOf(params), archived);
    view?.air?.inform({ archived });
    return {};
  };

  const byCapability: [capability: string | undefined, ExtensionMethods][] = [
    [undefined, {
      async [GOAL_METHOD](params) {
        const { action, objective } = objectAt(params) ?? {};
        const goal = sessions.get(idOf(params)).feature(Goal);
        await goal.change(
          oneOf("the action", action, GOAL_ACTIONS),
          typeof objective === "string" ? objective : undefined,
        );
        return {};
      },
    }],
    ["asyncTasks", {
      "_session/async_task/stop": (params) => ({
        stopped: owner(params).cancelCall(stringParam(params, "asyncTaskId")),
      }),
      "_session/async_task/list": (params) => ({
        tasks: owner(params).features.flatMap((feature) => feature.taskReports?.() ?? []),
      }),
    }],
    ["sessionRewind", {
      "_session/rewind": (params) => rewind(sessions.get(idOf(params)), stringParam(params, "cursorId")),
    }],
    ["sessionIndex", {
      "_session/rename": (params) => rename(sessions, idOf(params), stringParam(params, "title")).then(() => ({})),
      "_session/archive": archive(true),
      "_session/unarchive": archive(false),
      "_session/batch_get": (params) => batchGet(agent, params),
      "_session/list/subscribe": async (params) => ({
        subscriptionId: await subscriptions.add(absolutePath("cwd", objectAt(params)?.cwd)),
      }),
      "_session/list/unsubscribe": (params) => (subscriptions.remove(stringParam(params, "subscriptionId")), {}),
    }],
  ];

  return (method) => {
    const { air } = agent.profile;
    const [capability, methods] = byCapability.find(([, methods]) => Object.hasOwn(methods, method)) ?? [];
    return air && (!capability || air.has(capability)) ? methods?.[method] : undefined;
  };
}

async function rewind(session: Session, cursorId: string): Promise<Json> {
  if (!session.turns.idle) return { rewound: false, reason: "busy" };
  if (session.tasks.some(({ state }) => state === "running")) return { rewound: false, reason: "backgroundWork" };
  await session.turns.inOrder(async () => {
    await session.pi.get();
    await moveTo(session, findTurn(session.read()?.branch ?? [], cursorId).entryId);
  });
  return { rewound: true };
}

function batchGet({ sessions }: Agent, params: unknown): Json {
  const { sessionIds: ids, _meta, ...rest } = objectAt(params) ?? {};
  const wellFormed = Array.isArray(ids) && ids.every((id) => typeof id === "string" && id.trim()) &&
    new Set(ids).size === ids.length;
  if (!wellFormed || Object.keys(rest).length > 0) {
    throw invalid('Cannot get sessions unless "sessionIds" alone is given, as distinct ids');
  }
  const stored = new Map(sessions.catalog.list().map((session) => [session.id, session]));
  return { sessions: ids.flatMap((id) => stored.has(id) ? indexedRow(sessions, stored.get(id)!) : []) };
}
