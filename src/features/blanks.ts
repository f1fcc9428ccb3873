/** Leaves no wait and no answer blank: a card says what a local server is doing, and a notice that the model said nothing. @module */
import type { Needs } from "../session/context.ts";
import type { Card } from "../session/events.ts";
import type { Feature } from "../session/feature.ts";
import { newCard } from "../session/transcript/open_cards.ts";

export function blanks({ cards, out, turns }: Needs<"cards" | "out" | "turns">): Feature {
  const waits = new Map<string, Card>();
  let isEmpty = false;

  const show = (id: string, title: string, isOver: boolean): void => {
    const known = waits.get(id);
    if (known) return cards.update(known, isOver ? { status: "completed" } : { title });
    if (isOver || !turns.current) return;
    const card = newCard(`wait-${id}`, "wait", { title, kind: "think", status: "in_progress" });
    waits.set(id, card);
    out.show({ type: "tool", card, changed: card, first: true });
  };

  return {
    piEvent(event) {
      if (event.type === "waiting") show(event.id, event.title, event.isOver);
      if (event.type !== "message_end" || event.message.role !== "assistant") return;
      const { content, stopReason } = event.message;
      isEmpty = stopReason === "stop" &&
        content.every((block) => block.type === "thinking" || (block.type === "text" && !block.text.trim()));
    },

    turnOver(_turn, { reason }) {
      for (const card of waits.values()) {
        cards.update(card, { status: reason === "cancelled" ? "cancelled" : "failed" });
      }
      waits.clear();
      if (isEmpty && reason === "end_turn") out.notify("warning", "The model's answer was empty");
      isEmpty = false;
    },
  };
}
