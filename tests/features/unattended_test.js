/** No command waits for a person, and none outlives the editor. */
import assert from "node:assert/strict";
import { join } from "node:path";
import { calls } from "../../tasks/scripted_model.ts";
import { LINGER, lingering } from "../support/samples.ts";
import { runTerminals, SERVICES } from "../support/stand_ins/services.ts";
import { COMMAND, eventually, isAlive, scenario } from "../support/world.ts";

const FULL_ACCESS = ["--permission-mode", "full-access"];
const ROUTES = {
  "in pi": ["bash", {}],
  "with stdin open": ["bash", { interactive: true }],
  "in the background": ["background_shell", {}],
};

for (const [route, [tool, input]] of Object.entries(ROUTES)) {
  scenario(`Git opens no editor for a command ${route}`, { linux: true }, async (world) => {
    await world.git("init");
    const thread = await world.open({ args: FULL_ACCESS, env: { GIT_EDITOR: "sleep 600; :" } });
    world.model.says(calls(tool, { ...input, command: "git -c user.name=a -c user.email=a@b commit --allow-empty" }));
    await thread.prompt("Go");
    await thread.sees(/Aborting commit due to empty/);
  });
}

scenario(
  "in the editor's terminal a command neither pages nor reads the keyboard",
  { needs: "script" },
  async (world) => {
    await world.git("init");
    await world.git("commit", "--allow-empty", "-m", "The subject");
    await world.git("config", "core.pager", "sleep 600; :");
    const thread = await world.open({ args: FULL_ACCESS, capabilities: { terminal: SERVICES.terminal } });
    runTerminals(thread.editor);
    const create = thread.editor.handlers["terminal/create"];
    // `script` gives it a terminal, whose keyboard stays open and silent.
    thread.editor.handlers["terminal/create"] = ({ command, args, ...rest }) => {
      const line = [command, ...args].map((word) => `'${word}'`).join(" ");
      return create({
        ...rest,
        command: "bash",
        args: ["-c", 'mkfifo keys; script -qec "$0" /dev/null <>keys', line],
      });
    };
    world.model.says(calls("bash", { command: "git log; cat; echo through", timeout: 30 }));
    await thread.prompt("Go");
    assert.match(JSON.stringify(world.model.requests.at(-1).messages.at(-1)), /The subject.*through/);
  },
);

scenario("--shell-env leaves an active virtual environment first on PATH", { linux: true }, async (world) => {
  for (const name of ["venv", "global"]) world.write(`${name}/bin/python`, `#!/bin/sh\necho from ${name}`, 0o755);
  world.write(join(world.home, ".profile"), `PATH="${world.path("global/bin")}:$PATH"`);
  const env = {
    SHELL: "/bin/sh",
    VIRTUAL_ENV: world.path("venv"),
    PATH: `${world.path("venv/bin")}:${world.env.PATH}`,
  };
  const thread = await world.open({ args: ["--shell-env"], env });
  await thread.prompt("!python; echo $PATH");
  assert.match(thread.cards[0].text, /from venv[^]*global\/bin/);
});

scenario("a background command outlives Pier, but not the editor", { linux: true }, async (world) => {
  // The `cat` and the first shell stand for the editor, and the second shell for npx.
  const line = `exec 3<&0; cat <&3 | sh -c '"$0" "$@"; :' "$0" "$@" & exec sleep 600`;
  const editor = world.spawn({ command: ["sh", "-c", line, COMMAND, ...FULL_ACCESS], mayWriteStderr: true });
  await editor.initialize();
  const thread = await editor.newSession();
  world.model.says(calls("background_shell", { command: LINGER }));
  await thread.prompt("Go");
  const pids = await lingering(thread);
  const { pid } = await editor.request("_pi-acp/runtime-info");
  process.kill(pid, "SIGKILL");
  await eventually(() => !isAlive(pid));
  // Only time can show that nothing happens.
  await new Promise((resolve) => setTimeout(resolve, 1200));
  assert.deepEqual(pids.map(isAlive), [true, true]);
  editor.child.kill("SIGKILL");
  await eventually(() => !pids.some(isAlive));
});
