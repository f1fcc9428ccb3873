/** Shows one turn going through the built adapter and the bundled pi. With `--live` it uses the user's own model. @module */
import { join } from "node:path";
import * as acp from "@agentclientprotocol/sdk";
import { diffLines } from "diff";
import { messageOf } from "../src/base/failure.ts";
import { starterName } from "../src/base/starter.ts";
import { DIST } from "./release.ts";
import { calls, ScriptedModel } from "./scripted_model.ts";

const STARTER = join(DIST, starterName());
const PROMPT = "Fix the spelling in greeting.txt, then print the file with a shell command to check it.";

const live = Deno.args.includes("--live");
const scratch = Deno.realPathSync(Deno.makeTempDirSync({ prefix: "pier-demo-" }));
const cwd = join(scratch, "project");
Deno.mkdirSync(cwd);
Deno.writeTextFileSync(join(cwd, "greeting.txt"), "Helo, world!\n");

const model = live ? undefined : new ScriptedModel();
model?.install(join(scratch, "agent"));
model?.says(
  { thinking: "The file first.", ...calls("read", { path: "greeting.txt" }) },
  calls("edit", { path: "greeting.txt", edits: [{ oldText: "Helo", newText: "Hello" }] }),
  calls("bash", { command: "cat greeting.txt && echo checked" }),
  { text: ["I changed ", '"Helo" to "Hello", ', "and the file now reads correctly."] },
);

const own = {
  HOME: scratch,
  USERPROFILE: scratch,
  PI_CODING_AGENT_DIR: join(scratch, "agent"),
  PI_OFFLINE: "1",
  NO_PROXY: "127.0.0.1",
};
const adapter = new Deno.Command(STARTER, {
  args: ["--", "--session-dir", join(scratch, "sessions"), ...live ? [] : ["--model", "scripted/fast"]],
  env: live ? {} : own,
  stdin: "piped",
  stdout: "piped",
}).spawn();

let usage = "";
try {
  await acp.client({ name: "demo" })
    .onNotification("session/update", ({ params }) => print(params.update))
    .onRequest("session/request_permission", ({ params: { toolCall } }) => {
      // A real model's command is for the user to judge.
      const allowed = !live || confirm(`  Allow "${toolCall.title}"?`);
      console.log(`  permission: ${allowed ? "allowed" : "rejected"}`);
      return { outcome: { outcome: "selected", optionId: allowed ? "allow_once" : "reject_once" } };
    })
    .connectWith(acp.ndJsonStream(adapter.stdin, adapter.stdout), async (agent) => {
      await agent.request("initialize", { protocolVersion: 1 });
      const { sessionId } = await agent.request("session/new", { cwd, mcpServers: [] });
      console.log(`> ${PROMPT}`);
      const { stopReason } = await agent.request("session/prompt", {
        sessionId,
        prompt: [{ type: "text", text: PROMPT }],
      });
      console.log(`\n\n${usage}`);
      console.log(
        `\nThe turn ended with ${stopReason}. greeting.txt: ${Deno.readTextFileSync(join(cwd, "greeting.txt")).trim()}`,
      );
    });
} catch (error) {
  console.error(messageOf(error));
  Deno.exitCode = 1;
}
await adapter.stdin.close().catch(() => adapter.kill());
await adapter.status;
model?.close();
Deno.removeSync(scratch, { recursive: true });
Deno.exit();

function print(update: acp.SessionUpdate): void {
  if (update.sessionUpdate === "agent_message_chunk" && update.content.type === "text") {
    Deno.stdout.writeSync(new TextEncoder().encode(update.content.text));
  } else if (update.sessionUpdate === "usage_update") {
    usage = `${update.used} tokens of context in use, $${update.cost?.amount.toFixed(4)} spent`;
  } else if (update.sessionUpdate === "tool_call_update") {
    if (update.title) console.log(`\n[${update.kind}] ${update.title}`);
    if (update.status !== "completed" && update.status !== "failed") return;
    console.log(`${(update.content ?? []).flatMap(linesOf).map((line) => `  ${line}\n`).join("")}  ${update.status}\n`);
  }
}

function linesOf(block: acp.ToolCallContent): string[] {
  if (block.type === "content" && block.content.type === "text") {
    return block.content.text.split("\n").filter((line) => !line.startsWith("```"));
  }
  if (block.type !== "diff") return [];
  return diffLines(block.oldText ?? "", block.newText)
    .flatMap(({ added, removed, value }) =>
      value.trimEnd().split("\n").map((line) => `${added ? "+" : removed ? "-" : " "} ${line}`)
    );
}
