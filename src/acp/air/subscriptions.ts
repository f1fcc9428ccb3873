/** Live session lists for Air. They watch pi's folders, so they also see what terminal pi does. @module */
import { makePrivateDir, stat } from "../../base/disk.ts";
import { logFailure } from "../../base/log.ts";
import type { Agent } from "../adapter.ts";
import { invalid } from "../wire/errors.ts";
import { storedSessions } from "../methods/listing.ts";
import { indexedRow, withWorktrees } from "./session_index.ts";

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
  readonly #agent: Agent;
  readonly #all = new Map<string, Subscription>();
  #timer?: ReturnType<typeof setTimeout>;
  #lastSent = -Infinity;

  constructor(agent: Agent) {
    this.#agent = agent;
    agent.sessions.watchers.add(() => this.#schedule());
  }

  async add(cwd: string): Promise<string> {
    const projects = await withWorktrees(cwd);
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
    const { catalog } = this.#agent.sessions;
    // Only a folder that exists can be watched. pi makes this one as it starts, too.
    for (const project of subscription.projects) if (stat(project)) makePrivateDir(catalog.folders.forProject(project));
    const folders = [...new Set(catalog.foldersOf(subscription.projects))].filter(stat);
    subscription.watcher = Deno.watchFs(folders, { recursive: false });
    for await (const { kind } of subscription.watcher) if (kind !== "access") this.#schedule();
  }

  #schedule(): void {
    if (this.#all.size === 0) return;
    this.#timer ??= setTimeout(() => {
      this.#timer = undefined;
      this.#lastSent = performance.now();
      for (const [subscriptionId, subscription] of this.#all) {
        const changes = this.#changes(subscription);
        if (changes.sessions.length + changes.removed.length > 0) {
          this.#agent.editor.notify("_session/list/changes", { subscriptionId, ...changes });
        }
      }
    }, Math.max(GATHER_MS, this.#lastSent + MIN_GAP_MS - performance.now()));
  }

  #changes(subscription: Subscription): { sessions: object[]; removed: string[] } {
    const { sessions } = this.#agent;
    const before = subscription.rows;
    const rows = storedSessions(sessions, subscription.projects).map((stored) => indexedRow(sessions, stored));
    const after = subscription.rows = new Map(
      rows.map((row) => [row.sessionId, JSON.stringify({ ...row, updatedAt: undefined })]),
    );
    return {
      sessions: rows.filter(({ sessionId }) => before.get(sessionId) !== after.get(sessionId)),
      removed: [...before.keys()].filter((id) => !after.has(id)),
    };
  }
}
