/** Live session lists for Air. They watch pi's folders, so they also see what terminal pi does. @module */
import { Throttle } from "../../base/async.ts";
import { makePrivateDir, stat } from "../../base/disk.ts";
import { logFailure } from "../../base/log.ts";
import type { Features } from "../../features/list.ts";
import type { Host } from "../../session/host/host.ts";
import type { AcpEditor } from "../editor.ts";
import { storedSessions } from "../methods/listing.ts";
import { invalid } from "../wire/errors.ts";
import { indexedRow, otherWorktrees } from "./session_index.ts";

const MAX_SUBSCRIPTIONS = 128;
const GATHER_MS = 100;
const MIN_GAP_MS = 1000;

interface Subscription {
  projects: string[];
  /** By session id, the row as last sent, less its time. */
  rows: Map<string, string>;
  watcher?: Deno.FsWatcher;
}

export class Subscriptions {
  readonly #all = new Map<string, Subscription>();
  readonly #sending = new Throttle(() => this.#send(), GATHER_MS, MIN_GAP_MS);

  constructor(private readonly host: Host<Features>, private readonly editor: AcpEditor) {
    host.watchers.add(() => this.#all.size > 0 && this.#sending.soon());
  }

  async add(cwd: string): Promise<string> {
    const projects = [cwd, ...await otherWorktrees(cwd)];
    if (this.#all.size >= MAX_SUBSCRIPTIONS) {
      throw invalid(`Cannot have more than ${MAX_SUBSCRIPTIONS} subscriptions`, { reason: "too_many_subscriptions" });
    }
    const id = crypto.randomUUID();
    const subscription: Subscription = { projects, rows: new Map() };
    this.#all.set(id, subscription);
    this.#watch(subscription).catch(logFailure("watch the session folders"));
    this.#changes(subscription);
    return id;
  }

  remove(id: string): void {
    this.#all.get(id)?.watcher?.close();
    this.#all.delete(id);
  }

  async #watch(subscription: Subscription): Promise<void> {
    const { catalog } = this.host;
    // Only a folder that exists can be watched. pi makes this one as it starts, too.
    for (const project of subscription.projects) if (stat(project)) makePrivateDir(catalog.folders.forProject(project));
    const folders = [...new Set(catalog.foldersOf(subscription.projects))].filter(stat);
    subscription.watcher = Deno.watchFs(folders, { recursive: false });
    for await (const { kind } of subscription.watcher) if (kind !== "access") this.#sending.soon();
  }

  #send(): void {
    for (const [subscriptionId, subscription] of this.#all) {
      const changes = this.#changes(subscription);
      if (changes.sessions.length + changes.removed.length === 0) continue;
      this.editor.notify("_session/list/changes", { subscriptionId, ...changes });
    }
  }

  #changes(subscription: Subscription): { sessions: object[]; removed: string[] } {
    const { host } = this;
    const before = subscription.rows;
    const rows = storedSessions(host, subscription.projects).map((stored) => indexedRow(host, stored));
    const after = new Map(rows.map((row) => [row.sessionId, JSON.stringify({ ...row, updatedAt: undefined })]));
    subscription.rows = after;
    return {
      sessions: rows.filter(({ sessionId }) => before.get(sessionId) !== after.get(sessionId)),
      removed: [...before.keys()].filter((id) => !after.has(id)),
    };
  }
}
