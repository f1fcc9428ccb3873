/** Scripts for conversations in which several agents ask one model. */
import type { ModelRequest, Reply, Script } from "../../tasks/scripted_model.ts";
import type { Json } from "./connection.ts";
import type { World } from "./world.ts";

/** The JSON that the last tool call gave the model. */
export function lastResult({ messages }: ModelRequest): Json {
  return JSON.parse(messages.findLast(({ role }) => role === "tool")!.content as string);
}

/** Gives each agent its own replies, by its first prompt. */
export function scriptAgents(world: World, scripts: Record<string, Script[]>): void {
  world.model.otherwise = (request) => {
    const said = request.messages.filter(({ role }) => role === "user").map(({ content }) =>
      (content as { text: string }[])[0].text
    );
    // Pier's notes may come before it.
    const prompt = said.find((text) => !/^<\w+>\n/.test(text))!;
    const reply = scripts[prompt]?.shift() ?? { text: "OK" };
    return typeof reply === "function" ? reply(request) : reply;
  };
}

export const waitsForIt = (request: ModelRequest): Reply => ({
  calls: [{ name: "task_status", input: { taskId: lastResult(request).taskId, wait: true } }],
});
export const repeatsIt = (request: ModelRequest): Reply => ({ text: `Heard: ${lastResult(request).output}` });
