/** Joins the deltas that arrive together, before pi copies, serialises and writes each of them. @module */
import type { AssistantMessageEvent } from "@earendil-works/pi-ai";
import type { AgentSession } from "@earendil-works/pi-coding-agent";
import { aroundRequests } from "./patches.ts";

type Delta = Extract<AssistantMessageEvent, { delta: string }>;

export function joinDeltas(session: AgentSession): void {
  aroundRequests(session, (send, model, options) => {
    const stream = send(model, options);
    const [push, end] = [stream.push.bind(stream), stream.end.bind(stream)];
    let held: Delta | undefined;
    let isFirst = true;
    const flush = (): void => {
      if (held) push(held);
      held = undefined;
    };
    stream.push = (event) => {
      if (event.type === held?.type && event.contentIndex === held.contentIndex) {
        held = { ...event, delta: held.delta + event.delta };
        return;
      }
      flush();
      if (!("delta" in event)) return push(event);
      if (isFirst) push(event);
      else {
        held = event;
        setImmediate(flush);
      }
      isFirst = false;
    };
    stream.end = (result) => {
      flush();
      end(result);
    };
    return stream;
  });
}
