/** The methods that only Air calls, each with the capability that switches it on. @module */
import { oneOf } from "../../base/failure.ts";
import type { Features } from "../../features/list.ts";
import type { Host } from "../../session/host/host.ts";
import { setArchived } from "../../session/host/library.ts";
import { findTurn } from "../../session/transcript/branches.ts";
import type { CustomMethod, Dialect, OpenSession } from "../dialect.ts";
import type { AcpEditor } from "../editor.ts";
import { renameSession } from "../methods/listing.ts";
import { invalid } from "../wire/errors.ts";
import { absolutePath, stringParam } from "../wire/from_acp.ts";
import { type Json, objectAt } from "../wire/meta.ts";
import { GOAL_ACTIONS, GOAL_METHOD } from "./negotiation.ts";
import { indexedRow } from "./session_index.ts";
import { Subscriptions } from "./subscriptions.ts";
import { AirView } from "./view.ts";

/** Returns a look-up of the methods that this client may call. */
export function airMethods(air: Set<string>, host: Host<Features>, editor: AcpEditor): Dialect["method"] {
  const subscriptions = new Subscriptions(host, editor);
  const idOf = (params: unknown): string => stringParam(params, "sessionId");

  const archive = (archived: boolean) => async (params: unknown): Promise<Json> => {
    const view = host.find(idOf(params)) && editor.viewOf(idOf(params)).own;
    await setArchived(host, idOf(params), archived);
    if (view instanceof AirView) view.inform({ archived });
    return {};
  };

  const byCapability: [capability: string | undefined, Record<string, CustomMethod>][] = [
    [undefined, {
      async [GOAL_METHOD](params) {
        const { action, objective } = objectAt(params) ?? {};
        const { goal } = host.get(idOf(params)).features;
        await goal.change(
          oneOf("the action", action, GOAL_ACTIONS),
          typeof objective === "string" ? objective : undefined,
        );
        return {};
      },
    }],
    ["asyncTasks", {
      "_session/async_task/stop": (params) => ({
        stopped: host.getAny(idOf(params)).cancelCall(stringParam(params, "asyncTaskId")),
      }),
      "_session/async_task/list": (params) => ({
        tasks: host.getAny(idOf(params)).features.tasks.reports(),
      }),
    }],
    ["sessionRewind", {
      "_session/rewind": (params) => rewind(host.get(idOf(params)), stringParam(params, "cursorId")),
    }],
    ["sessionIndex", {
      "_session/rename": (params) => renameSession(host, idOf(params), stringParam(params, "title")).then(() => ({})),
      "_session/archive": archive(true),
      "_session/unarchive": archive(false),
      "_session/batch_get": (params) => batchGet(host, params),
      "_session/list/subscribe": async (params) => ({
        subscriptionId: await subscriptions.add(absolutePath("cwd", objectAt(params)?.cwd)),
      }),
      "_session/list/unsubscribe": (params) => {
        subscriptions.remove(stringParam(params, "subscriptionId"));
        return {};
      },
    }],
  ];

  return (method) => {
    const [capability, methods] = byCapability.find(([, methods]) => Object.hasOwn(methods, method)) ?? [];
    return !capability || air.has(capability) ? methods?.[method] : undefined;
  };
}

async function rewind(session: OpenSession, cursorId: string): Promise<Json> {
  if (!session.turns.idle) return { rewound: false, reason: "busy" };
  if (session.tasks.length > 0) return { rewound: false, reason: "backgroundWork" };
  await session.turns.inOrder(async () => {
    const file = await session.journal.readFresh();
    await session.conversation.moveTo(findTurn(file?.branch ?? [], cursorId).entryId);
  });
  return { rewound: true };
}

function batchGet(host: Host<Features>, params: unknown): Json {
  const { sessionIds: ids, _meta, ...rest } = objectAt(params) ?? {};
  const wellFormed = Array.isArray(ids) && ids.every((id) => typeof id === "string" && id.trim()) &&
    new Set(ids).size === ids.length;
  if (!wellFormed || Object.keys(rest).length > 0) {
    throw invalid('Cannot get sessions unless "sessionIds" alone is given, as distinct ids');
  }
  const stored = new Map(host.catalog.list().map((session) => [session.id, session]));
  return { sessions: ids.flatMap((id) => stored.get(id) ?? []).map((found) => indexedRow(host, found)) };
}
