import assert from "node:assert/strict";
import { join } from "node:path";
import { calls } from "../../tasks/scripted_model.ts";
import { ZED } from "../support/editor.ts";
import { startRelay } from "../support/stand_ins/relay.ts";
import { makeCertificates } from "../support/stand_ins/tls.ts";
import { inTerminal } from "../support/terminal.ts";
import { ROOT, scenario, World } from "../support/world.ts";

const values = ({ options }) => options.flatMap((entry) => entry.options ?? entry).map(({ value }) => value);

scenario("the pickers offer models by provider, and only the levels that a model has", async (world) => {
  const before = world.read(join(world.agentDir, "settings.json"));
  const thread = await world.open();
  assert.deepEqual(
    thread.opened.configOptions.map(({ id, category }) => [id, category]),
    ["mode", "model", "thought_level"].map((id) => [id, id]),
  );
  assert.deepEqual([thread.option("model").options[0].group, values(thread.option("model"))], ["scripted", [
    "scripted/fast",
    "scripted/deep",
  ]]);
  assert.deepEqual(values(thread.option("thought_level")), ["off"]);
  await assert.rejects(thread.set("thought_level", "high"), { code: -32602, message: /choose one of off/ });
  await assert.rejects(thread.set("model", "no/such"), { code: -32602, message: /scripted\/fast/ });

  assert.deepEqual(values(thread.option("thought_level", await thread.set("model", "scripted/deep"))), [
    "off",
    "minimal",
    "low",
    "medium",
    "high",
  ]);
  await thread.set("thought_level", "high");
  await thread.prompt("Go");
  assert.deepEqual([world.model.requests[0].model, world.model.requests[0].reasoning_effort], ["deep", "high"]);

  assert.equal(thread.opened.models.currentModelId, "scripted/fast");
  assert.deepEqual(await thread.request("session/set_model", { modelId: "scripted/fast" }), {});
  assert.equal(
    thread.option("model", thread.updates("config_option_update").at(-1).configOptions).currentValue,
    "scripted/fast",
  );
  assert.equal(world.read(join(world.agentDir, "settings.json")), before, "pi's defaults are untouched");
});

scenario(
  "the model picker honours enabledModels",
  { settings: { enabledModels: ["scripted/deep"] } },
  async (world) => {
    assert.deepEqual(values((await world.open()).option("model")), ["scripted/deep"]);
  },
);

scenario("a turn keeps the model that it started with", { files: { a: "a" } }, async (world) => {
  const thread = await world.open();
  world.model.says(async () => {
    assert.equal(thread.option("model", await thread.set("model", "scripted/deep")).currentValue, "scripted/deep");
    return calls("read", { path: "a" });
  });
  await thread.prompt("One");
  await thread.prompt("Two");
  assert.deepEqual(world.model.requests.map(({ model }) => model), ["fast", "fast", "deep"]);
});

scenario("with no model a login is required, and the terminal login exits by itself once a key is stored", {
  linux: true,
  settings: { defaultProvider: undefined, defaultModel: undefined },
}, async (world) => {
  world.write(
    join(world.agentDir, "models.json"),
    JSON.stringify({ providers: { groq: { baseUrl: world.model.url } } }),
  );
  const plain = await world.connect();
  assert.deepEqual(plain.agent.authMethods.map(({ type }) => type), [undefined]);
  await assert.rejects(plain.newSession(), { code: -32000, message: /To log in, run: .* login$/ });
  await assert.rejects(plain.request("authenticate", { methodId: plain.agent.authMethods[0].id }), { code: -32000 });

  const editor = await world.connect(ZED);
  await assert.rejects(editor.newSession(), { code: -32000 });
  const [method] = editor.agent.authMethods;
  assert.deepEqual([method.type, method._meta["terminal-auth"].args.at(-1)], ["terminal", "login"]);

  const line = `--permission-mode strict -- --offline ${method.args.join(" ")}`;
  const { code, screen } = await inTerminal(world, line, [[/Anthropic[^]*OpenAI/, "groq"], [
    /Enter .*key/i,
    "typed-key",
  ]]);
  assert.equal(code, 0, screen);

  assert.deepEqual(await editor.request("authenticate", { methodId: method.id }), {});
  assert.equal(await (await editor.newSession()).ask("Hi"), "OK");
  assert.equal(world.model.requests[0].headers.get("authorization"), "Bearer typed-key");
});

scenario("a bad setting is an error that names the valid values", async (world) => {
  for (
    const [args, env, message] of [
      [["--permission-mode", "yolo"], {}, /"yolo" as --permission-mode: choose one of full-access, accept-edits/],
      [[], { PI_ACPINATOR_APPROVAL: "some" }, /PI_ACPINATOR_APPROVAL: choose one of off, mutating, all/],
      [["--idle-sleep", "soon"], {}, /number of minutes/],
      [["--", "--mode", "json"], {}, /Cannot pass "--mode"/],
      [["--", "--continue"], {}, /Cannot pass "--continue"/],
      [["--", "--offline", "fix it"], {}, /Cannot pass "fix it"/],
    ]
  ) {
    const { code, stdout, stderr } = await world.run(args, { env });
    assert.deepEqual([code, stdout], [1, ""]);
    assert.match(stderr, message);
  }
  assert.equal((await world.open({ env: { PI_ACPINATOR_APPROVAL: "all" } })).opened.modes.currentModeId, "strict");
  assert.equal(
    (await world.open({ args: ["--", "--model", "scripted/deep"] })).option("model").currentValue,
    "scripted/deep",
  );
});

scenario("pier-acp pi is pi's own command line", async (world) => {
  assert.match((await world.run(["pi", "--version"])).stdout, /^\d+\.\d+\.\d+\n$/);
  assert.deepEqual(await world.run(["pi", "-p", "Hi"]), { code: 0, stdout: "OK\n", stderr: "" });
  assert.equal((await world.run(["pi", "-zz"])).code, 1);
});

scenario(
  "--pi-command runs another pi, with the same gate and diffs, and refuses one that is too old",
  async (world) => {
    const script = (name, line) => world.write(join(world.dir, name), `#!/bin/sh\n${line}\n`, 0o755);
    const other = script(
      "pi",
      `exec "${Deno.execPath()}" run -A --no-config --node-modules-dir=manual "${
        join(ROOT, "tests/support/stand_ins/other_pi.ts")
      }" "$@"`,
    );
    world.model.says(calls("write", { path: "a", content: "A" }), calls("bash", { command: "cat a; touch b" }));
    const thread = await world.open({ ...ZED, env: { PI_ACP_PI_COMMAND: other } });
    await thread.prompt("/reload");
    await thread.prompt("Go");
    assert.deepEqual([thread.cards[0].diffs[0].newText, thread.cards[1].output, thread.editor.questions.length], [
      "A",
      "A",
      1,
    ]);

    await assert.rejects(world.open({ args: ["--pi-command", script("old", "echo 0.73.1")] }), {
      message: /pi 0\.73\.1 .* or later/,
    });
    await assert.rejects(world.open({ args: ["--pi-command", script("dies", "echo out of luck >&2; exit 7")] }), {
      message: /code 7.*out of luck/,
    });
    await assert.rejects(world.open({ args: ["--pi-command", "no-such-pi"] }), {
      message: /Cannot start pi as "no-such-pi"/,
    });
  },
);

const RELAUNCHER = `(pi) => pi.registerCommand("child", { handler: async (_, ctx) => {
  const { Type } = await import("typebox");
  const { stdout } = await pi.exec(process.execPath, [process.argv[1], "-p", "--no-session", "From the child"]);
  ctx.ui.notify(Type.String().type + " " + stdout);
} })`;

scenario("an extension that relaunches pi gets pi", { extensions: { relauncher: RELAUNCHER } }, async (world) => {
  assert.match(await (await world.open()).ask("/child"), /string OK/);
  assert.match(world.modelSaw(), /From the child/);
});

scenario("the system's certificates and a company proxy are used", { linux: true }, async (outer) => {
  const { ca, cert, key } = await makeCertificates(outer);
  await using world = new World({ tls: { cert, key } });
  await assert.rejects((await world.open()).prompt("Hi"), { data: { kind: "service" } });

  const { address, tunnels } = await startRelay(world, { asProxy: true });
  world.model.install(world.agentDir, { baseUrl: "https://model.test/v1" });
  const thread = await world.open({
    env: { SSL_CERT_FILE: ca, HTTPS_PROXY: `http://${address}` },
  });
  assert.equal(await thread.ask("Hi"), "OK");
  assert.deepEqual(tunnels, ["model.test:443"]);
});
