/** Passes the editor's messages to the app of the version that it asks for. Only that version's code is loaded. @module */
import type * as v2 from "@agentclientprotocol/sdk/experimental/v2/unstable";
import type { AnyMessage, InitializeRequest, Stream } from "@agentclientprotocol/sdk/unstable";
import type { Features } from "../../features/list.ts";
import type { Runtime } from "../../session/host/host.ts";
import type { Adapter } from "../adapter.ts";
import { v1Handshake, v2Handshake } from "../methods/handshake.ts";
import { type Profile, v1Profile, v2Profile } from "../profile.ts";
import { objectAt } from "../wire/meta.ts";
import type { OpeningHold } from "./opening_hold.ts";
import type { Outbox } from "./outbox.ts";

export type Incoming =
  | { jsonrpc?: unknown; id?: unknown; method?: unknown; params?: { protocolVersion?: unknown } }
  | null;

/** The id under which the SDK is shown an `initialize` that has been answered already. */
const ANSWERED = "pier-answered";
const CANCEL = { name: "$/cancel_request", oldName: "$/cancelRequest" };

export class Router {
  #adapter?: Adapter;
  #input?: ReadableStreamDefaultController<AnyMessage>;
  #hold?: OpeningHold;
  #hasBothVersions = false;
  /** Until its first other request, an editor may ask for another version. */
  #negotiating = true;

  constructor(private readonly outbox: Outbox, private readonly loadRuntime: () => Promise<Runtime<Features>>) {}

  async deliver(message: Incoming): Promise<void> {
    const initializes = message?.method === "initialize";
    const profile = initializes ? plainProfile(message) : undefined;
    const isFirst = !this.#input;
    if (isFirst && profile) {
      const result = profile.version === 1 ? v1Handshake(profile) : v2Handshake(profile);
      this.outbox.send({ jsonrpc: "2.0", id: message?.id, result });
      if (profile.freezesWhileOpening) this.#hold = this.outbox.holdWhileOpening();
      await this.outbox.flush();
      message = { ...message, id: ANSWERED };
    }
    if (isFirst && profile?.version === 1) {
      const adapter = await this.#loadAdapter();
      const { v1App } = await import("../methods/v1.ts");
      v1App(adapter).connect(this.#open());
    } else if (!this.#hasBothVersions && (isFirst || (this.#negotiating && initializes && profile?.version !== 1))) {
      this.#hasBothVersions = true;
      const adapter = await this.#loadAdapter();
      const { connectBoth } = await import("../methods/v2.ts");
      await new Promise(setImmediate);
      connectBoth(adapter, this.#open());
    }
    if (!initializes && message?.id !== undefined) this.#negotiating = false;
    if (message?.method === CANCEL.oldName) message = { ...message, method: CANCEL.name };
    if (message?.jsonrpc === "2.0") this.#hold?.receive(message);
    this.#input?.enqueue(message as AnyMessage);
  }

  async close(): Promise<void> {
    // Requests that came with the end of the input may still be on their way to a handler.
    while ((this.#input?.desiredSize ?? 1) < 1) await new Promise(setImmediate);
    await new Promise(setImmediate);
    await this.#adapter?.host.closeAll();
  }

  async #loadAdapter(): Promise<Adapter> {
    if (this.#adapter) return this.#adapter;
    const { Adapter } = await import("../adapter.ts");
    return this.#adapter = new Adapter(await this.loadRuntime(), this.outbox);
  }

  #send(message: AnyMessage): void {
    if ("id" in message && message.id === ANSWERED) return;
    this.outbox.send(message);
    const withdraws = "method" in message && message.method === CANCEL.name;
    if (withdraws && this.#adapter?.profile.oldCancelName) this.outbox.send({ ...message, method: CANCEL.oldName });
  }

  #open(): Stream {
    this.#input?.close();
    return {
      readable: new ReadableStream({ start: (controller) => void (this.#input = controller) }),
      writable: new WritableStream({ write: (message) => this.#send(message) }),
    };
  }
}

/** The profile of an `initialize` that is so plainly valid that the SDK need not check it first. */
function plainProfile(message: Incoming): Profile | undefined {
  if (message?.jsonrpc !== "2.0" || !/^(string|number)$/.test(typeof message.id)) return undefined;
  if (message.params?.protocolVersion === 1) {
    const { clientCapabilities, clientInfo } = message.params as InitializeRequest;
    return v1Profile({ protocolVersion: 1, clientCapabilities: objectAt(clientCapabilities) ?? {}, clientInfo });
  }
  if (message.params?.protocolVersion !== 2) return undefined;
  const { capabilities, info } = message.params as v2.InitializeRequest;
  const isNamed = typeof info?.name === "string" && typeof info.version === "string";
  return isNamed ? v2Profile({ protocolVersion: 2, capabilities: objectAt(capabilities) ?? {}, info }) : undefined;
}
