/** Scripts for conversations in which several agents ask one model. */

/** The JSON that the last tool call gave the model. */
export function lastResult({ messages }) {
  return JSON.parse(messages.findLast(({ role }) => role === "tool").content);
}

/** Gives each agent its own replies, by its first prompt. */
export function scriptAgents(world, scripts) {
  world.model.otherwise = (request) => {
    const reply = scripts[request.messages.find(({ role }) => role === "user").content[0].text]?.shift() ??
      { text: "OK" };
    return typeof reply === "function" ? reply(request) : reply;
  };
}

export const waitsForIt = (request) => ({
  calls: [{ name: "task_status", input: { taskId: lastResult(request).taskId, wait: true } }],
});
export const repeatsIt = (request) => ({ text: `Heard: ${lastResult(request).output}` });
