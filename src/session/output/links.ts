/** Asks the user to open a link, for extensions and for MCP servers. @module */
import { Failure } from "../../base/failure.ts";
import { isLoopback } from "../../base/http.ts";
import type { Editor, ElicitationAnswer } from "../editor.ts";
import { type Asker, MAX_OPEN_QUESTIONS } from "./asker.ts";

export class Links {
  /** Links that are being offered, or that the user has opened and whose business is not complete. */
  readonly #pending = new Set<string>();

  constructor(private readonly parts: { asker: Asker; editor: Editor }) {}

  async offer(
    { url, message }: { url?: unknown; message?: unknown },
    signal?: AbortSignal,
  ): Promise<{ action: ElicitationAnswer["action"]; elicitationId: string }> {
    const { href } = safeUrl(url);
    if (typeof message !== "string" || !message.trim()) {
      throw new Failure("invalid", "Cannot offer a link without a message");
    }
    if (!this.parts.editor.can.urls) {
      throw new Failure("refused", "Cannot offer a link as this editor has no URL elicitation");
    }
    if (this.#pending.size >= MAX_OPEN_QUESTIONS) {
      throw new Failure("refused", `Cannot offer a link as ${MAX_OPEN_QUESTIONS} are pending`);
    }
    const elicitationId = crypto.randomUUID();
    this.#pending.add(elicitationId);
    const { action } = await this.parts.asker.elicit({ mode: "url", url: href, message, elicitationId }, signal);
    if (action !== "accept") this.#pending.delete(elicitationId);
    return { action, elicitationId };
  }

  complete(elicitationId: string): boolean {
    const known = this.#pending.delete(elicitationId);
    if (known) this.parts.editor.completeElicitation(elicitationId);
    return known;
  }
}

function safeUrl(text: unknown): URL {
  const url = typeof text === "string" ? URL.parse(text) : null;
  if (!url || !(url.protocol === "https:" || (url.protocol === "http:" && isLoopback(url)))) {
    throw new Failure("invalid", "Cannot offer the link: it must use HTTPS, or HTTP on this machine");
  }
  if (url.username || url.password) throw new Failure("invalid", "Cannot offer a link that holds credentials");
  return url;
}
