/** Every request and slash command, in each dialect and through the npm launcher, on a small session and a large one. */
import { calls } from "../tasks/scripted_model.ts";
import { installLauncher } from "../tests/support/launcher.ts";
import { storeSession } from "../tests/support/stored.ts";
import { DIALECTS, PIER } from "./contenders.js";
import { conversation } from "./history.js";
import { heading, interleaved, inWorld, pause, row, time } from "./measure.js";

const COMMANDS =
  ("/status /model /thinking /autocompact /steering /follow-up /queue /changelog /mcp /approvals /tasks /goal|Win /name|Title /diff /diff|git " +
    "/undo /commit-message /enhance|Text /export /tree /fork /rewind /reload /trust|yes /stdin|x /eof /compact !true")
    .split(" ").map((text) => text.replace("|", " "));

export async function requests() {
  const columns = {
    ...DIALECTS,
    "npm launcher": { ...PIER, launched: true },
    "v1, large": { ...PIER, large: true },
    "v2, large": { ...DIALECTS.v2, large: true },
    "Air, large": { ...DIALECTS.air, large: true },
  };
  const results = await interleaved(columns, (options) => inWorld({}, (world) => timeAll(world, options)), 3);
  heading("Each request, ms", "Request", ...Object.keys(columns));
  for (const name of Object.keys(results.air)) {
    row(
      `\`${name}\``,
      ...Object.values(results).map((figures) => figures[name]),
    );
  }
}

/** Large is a session of 5,000 turns among 2,000 others, in a project of 3,000 files. */
async function timeAll(world, { large, launched, ...options }) {
  for (let index = 0; index < (large ? 3000 : 5); index++) {
    world.write(`src/${index % 50}/${index}.ts`, `export const n = ${index};\n`);
  }
  for (const args of [["init"], ["add", "."], ["commit", "-m", "First"]]) await world.git(...args);
  for (let index = 0; index < (large ? 2000 : 5); index++) storeSession(world, conversation(10));
  const id = storeSession(world, conversation(large ? 5000 : 5));

  const figures = {};
  const timed = async (name, work) => {
    let result;
    figures[name] = await time(async () => result = await work());
    editor.frames.length = 0;
    return result;
  };
  const editor = world.spawn({ ...options, command: launched && installLauncher(world) });
  const thread = editor.thread(id);
  const request = (method, params) => timed(method, () => thread.request(method, params));
  const afterPause = async (name, work) => {
    await pause();
    return await timed(name, work);
  };

  await timed("initialize", () => editor.initialize());
  await afterPause("session/new", () => editor.newSession());
  await afterPause("session/list", () => editor.list({ cwd: world.cwd }));
  await timed("load", () => editor.load(id));
  world.model.says(calls("write", { path: "src/0/0.ts", content: "changed\n" }));
  await afterPause("session/prompt", () => thread.prompt("Edit"));
  await timed("session/set_config_option", () => thread.set("model", "scripted/fast"));
  await request("session/set_title", { title: "Title" });
  await request("_session/steering", {
    prompt: [{ type: "text", text: "Go" }],
    _meta: { steering: { idleBehavior: "promptRequired" } },
  });
  await request("_pi-acp/runtime-info");
  if (options.air) await timed("_session/batch_get", () => editor.request("_session/batch_get", { sessionIds: [id] }));
  for (const text of COMMANDS) await timed(text, () => thread.prompt(text));
  await afterPause("session/fork", () => thread.request("session/fork", { cwd: world.cwd }));
  await request("session/close");
  await request("_session/read");
  await afterPause("session/resume", () => editor.resume(id));
  for (const method of ["session/archive", "session/unarchive", "session/delete"]) await request(method);
  for (const method of ["auth/status", "providers/list"]) await afterPause(method, () => editor.request(method));
  await timed(
    "providers/set",
    () => editor.request("providers/set", { providerId: "scripted", apiType: "openai", baseUrl: world.model.url }),
  );
  await afterPause("logout", () => editor.request(editor.version === 1 ? "logout" : "auth/logout"));
  return figures;
}
