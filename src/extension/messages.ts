/** Mends messages just before pi keeps them. @module */
import type { AssistantMessage, UserMessage } from "@earendil-works/pi-ai";

/** A template keeps only the arguments that it names, and splits those as a shell would. So attachments follow it. */
export function withAttachments(message: UserMessage, attachments: string[]): UserMessage {
  const { content } = message;
  const blocks = typeof content === "string" ? [{ type: "text" as const, text: content }] : content;
  const text = blocks.flatMap((block) => block.type === "text" ? block.text : []).join("");
  const whole = [text, ...attachments.filter((attachment) => !text.includes(attachment))].join("\n\n");
  return { ...message, content: [{ type: "text", text: whole }, ...blocks.filter(({ type }) => type !== "text")] };
}

/** Some servers give every call the same id, or an empty one. Gives `undefined` if there is nothing to mend. */
export function withDistinctCallIds(message: AssistantMessage): AssistantMessage | undefined {
  const taken = new Set([""]);
  const content = message.content.map((block) => {
    if (block.type !== "toolCall") return block;
    if (taken.has(block.id ?? "")) return { ...block, id: `call_${crypto.randomUUID().slice(0, 8)}` };
    taken.add(block.id);
    return block;
  });
  return content.some((block, index) => block !== message.content[index]) ? { ...message, content } : undefined;
}
