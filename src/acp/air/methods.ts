/** The methods that only Air calls, each with the capability that switches it on. @module */
import * as z from "zod";
import { ignore } from "../../base/async.ts";
import type { Features } from "../../features/list.ts";
import type { Host } from "../../session/host/host.ts";
import { renameSession, setArchived } from "../../session/host/library.ts";
import { checked } from "../../session/tool.ts";
import { findTurn } from "../../session/transcript/branches.ts";
import type { CustomMethod, Dialect, OpenSession } from "../dialect.ts";
import type { AcpEditor } from "../editor.ts";
import { absolutePath, stringParam } from "../wire/from_acp.ts";
import { type Json, objectAt } from "../wire/meta.ts";
import { GOAL_ACTIONS, GOAL_METHOD } from "./negotiation.ts";
import { indexedRow } from "./session_index.ts";
import { Subscriptions } from "./subscriptions.ts";
import { AirView } from "./view.ts";

const GOAL = z.object({ action: z.enum(GOAL_ACTIONS), objective: z.string().optional().catch(undefined) });
const isDistinct = (ids: string[]): boolean => new Set(ids).size === ids.length;
const BATCH = z.strictObject({
  sessionIds: z.array(z.string().regex(/\S/)).refine(isDistinct, "they are not distinct"),
  _meta: z.unknown().optional(),
});

/** Returns a look-up of the methods that this client may call. */
export function airMethods(air: Set<string>, host: Host<Features>, editor: AcpEditor): Dialect["method"] {
  const subscriptions = new Subscriptions(host, editor);
  const idOf = (params: unknown): string => stringParam(params, "sessionId");

  const archive = (archived: boolean) => async (params: unknown): Promise<void> => {
    const view = host.find(idOf(params)) && editor.viewOf(idOf(params)).own;
    await setArchived(host, idOf(params), archived);
    if (view instanceof AirView) view.inform({ archived });
  };

  const methods = new Map(Object.entries<CustomMethod>({
    async [GOAL_METHOD](params) {
      const { action, objective } = checked(GOAL, params);
      await host.get(idOf(params)).features.goal.change(action, objective);
    },
    ...air.has("asyncTasks") && {
      "_session/async_task/stop": (params) => ({
        stopped: host.getAny(idOf(params)).cancelCall(stringParam(params, "asyncTaskId")),
      }),
      "_session/async_task/list": (params) => ({ tasks: host.getAny(idOf(params)).features.tasks.reports() }),
    },
    ...air.has("sessionRewind") && {
      "_session/rewind": (params) => rewind(host.get(idOf(params)), stringParam(params, "cursorId")),
    },
    ...air.has("sessionIndex") && {
      "_session/rename": (params) => renameSession(host, idOf(params), stringParam(params, "title")).then(ignore),
      "_session/archive": archive(true),
      "_session/unarchive": archive(false),
      "_session/batch_get": (params) => batchGet(host, checked(BATCH, params).sessionIds),
      "_session/list/subscribe": async (params) => ({
        subscriptionId: await subscriptions.add(absolutePath("cwd", objectAt(params)?.cwd)),
      }),
      "_session/list/unsubscribe": (params) => subscriptions.remove(stringParam(params, "subscriptionId")),
    },
  }));
  return (name) => methods.get(name);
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

function batchGet(host: Host<Features>, ids: string[]): Json {
  const stored = new Map(host.catalog.list().map((session) => [session.id, session]));
  return { sessions: ids.flatMap((id) => stored.get(id) ?? []).map((found) => indexedRow(host, found)) };
}
