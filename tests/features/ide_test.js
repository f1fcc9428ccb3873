import assert from "node:assert/strict";
import { join } from "node:path";
import { calls } from "../../tasks/scripted_model.ts";
import { NOTICES } from "../support/editor.ts";
import { Ide, RELEASES, TOKEN } from "../support/stand_ins/ide.ts";
import { pairs } from "../support/stand_ins/mcp.ts";
import { PNG } from "../support/samples.ts";
import { scenario } from "../support/world.ts";

const FILES = { files: { "a.ts": "const cart = 1;\n", "sub/b.ts": "use(cart);\n" } };
const patch = (...lines) =>
  calls("ide_idea_apply_patch", { input: ["*** Begin Patch", ...lines, "*** End Patch\n"].join("\n") });
const ideTools = (world) =>
  world.toolsOffered().filter((name) => name.startsWith("ide_")).map((name) => name.replace("ide_idea_", ""));
const statuses = (thread) => thread.cards.map(({ status }) => status).join(" ");

function startIde(world, options) {
  const ide = new Ide(world.cwd, options).start();
  world.cleanUps.push(() => ide.stop());
  return ide;
}

function open(world, server, mode, { env, cwd = world.cwd, args } = {}) {
  return world.open({
    ...NOTICES,
    args,
    env: { PI_ACP_IDE_MODE: mode ?? "", ...env },
    session: { cwd, mcpServers: [server ?? []].flat() },
  });
}

for (const way of ["its port", "SSE", "its command", "its router", "the user's own entry"]) {
  scenario(
    `the IDE is reached through ${way}, with the project pinned and the same tools hidden`,
    FILES,
    async (world) => {
      const ide = startIde(world, { sseOnly: way === "SSE", routerOnly: way === "its router" });
      const own = {
        type: "http",
        name: "idea",
        url: `http://127.0.0.1:${ide.port}/stream`,
        headers: pairs({ IJ_MCP_AUTH_TOKEN: TOKEN }),
      };
      if (way === "its command") await ide.stop();
      const thread = await open(
        world,
        way.endsWith("entry") ? own : ide.descriptor({ commandWorks: way === "its command" }),
        "prefer",
      );
      world.model.says(
        calls("ide_idea_read_file", { file_path: "a.ts", projectPath: "/another" }),
        patch("*** Update File: a.ts", "@@", "-const cart = 1;", `+const cart = "it's";`),
      );
      await thread.prompt("Go");
      assert.deepEqual([thread.notices, statuses(thread), world.read("a.ts")], [
        [],
        "completed completed",
        `const cart = "it's";\n`,
      ]);
      assert.deepEqual(thread.cards.map(({ title, kind, locations }) => [title, kind, locations[0].path]), [[
        "Read a.ts",
        "read",
        world.path("a.ts"),
      ], ["Patch a.ts", "edit", world.path("a.ts")]]);
      assert.deepEqual(ideTools(world).filter((name) => /execute_tool|debug/.test(name)), []);
      assert.doesNotMatch(
        JSON.stringify([
          world.model.requests[0].tools,
          thread.editor.frames.filter(({ params }) => !params?.update?.rawInput),
        ]),
        /projectPath|canary/,
      );
    },
  );
}

scenario(
  "PI_ACP_IDE_EXTRA_TOOLS brings back hidden tools, and each tool has its place in the modes",
  FILES,
  async (world) => {
    const thread = await open(world, startIde(world).descriptor(), "off", {
      env: { PI_ACP_IDE_EXTRA_TOOLS: "execute_tool, xdebug_*" },
    });
    const asked = ["build_project", "invoke_ide_action", "execute_tool", "execute_terminal_command"];
    world.model.says(
      ...["search_text", "xdebug_get_stack", ...asked].map((name) =>
        calls(`ide_idea_${name}`, { q: "cart", command: "ls" })
      ),
    );
    world.model.says(
      patch("*** Add File: c.ts", "+oops"),
      patch("*** Add File: .git/hooks/x", "+x"),
      calls("ide_idea_read_file", { file_path: "jar:///lib/x.jar!/A.java" }),
    );
    thread.editor.answers("reject_once");
    await thread.prompt("Go");
    assert.deepEqual([thread.editor.questions.length, statuses(thread)], [
      6,
      "completed completed failed failed failed failed completed failed failed",
    ]);
    assert.deepEqual([
      ideTools(world).includes("jvm_debug_pause"),
      world.toolsOffered().includes("edit"),
      thread.notices,
    ], [false, true, []]);
    assert.doesNotMatch(world.modelSaw(), /ide_ tools/);
  },
);

scenario(
  "IDE edits stay inside the roots, in both grammars and through links, even with full access",
  FILES,
  async (world) => {
    const outside = world.write(join(world.dir, "out", "x.ts"), "old\n");
    Deno.symlinkSync(join(world.dir, "out"), world.path("link"));
    const ide = startIde(world);
    const thread = await open(world, ide.descriptor(), "assist", { args: ["--permission-mode", "full-access"] });
    const git = (name) => `--- ${name}\n+++ ${name}\n@@ -1 +1 @@\n-old\n+new\n`;
    const attempts = [
      patch("*** Add File: ../out/new.ts", "+x"),
      patch("*** Add File: ..\\out\\new.ts", "+x"),
      patch(`*** Delete File: ${outside}`),
      patch("*** Update File: a.ts", "*** Move to: link/moved.ts", "@@", " const cart = 1;"),
      patch("*** Update File: a.ts", git("b/link/x.ts")),
      patch("  diff --git a/a.ts b/a.ts", "  rename from a.ts", "  rename to ../out/y.ts"),
      calls("ide_idea_apply_patch", { patch: git('"b/\\056\\056/out/x.ts"') }),
      calls("ide_idea_create_new_file", { pathInProject: "link/new.ts", text: "x" }),
    ];
    world.model.says(...attempts);
    await thread.prompt("Go");
    assert.deepEqual(thread.cards.map(({ text }) => /only inside/.test(text)), attempts.map(() => true));
    assert.deepEqual([ide.called("apply_patch"), world.filesIn(join(world.dir, "out"))], [[], [outside]]);
  },
);

scenario("a partly failed patch fails, and IDE edits get diffs, inspections and /undo", FILES, async (world) => {
  const thread = await open(world, startIde(world).descriptor());
  world.model.says(patch("*** Add File: c.ts", "+oops", "*** Update File: a.ts", "@@", "-missing", "+x"));
  world.model.says(
    calls("ide_idea_rename_refactoring", { pathInProject: "a.ts", symbolName: "cart", newName: "basket" }),
  );
  await thread.prompt("Go");
  assert.equal(statuses(thread), "failed completed");
  assert.deepEqual(thread.cards.map(({ diffs }) => diffs.map(({ newText }) => newText)), [["oops\n"], [
    "const basket = 1;\n",
    "use(basket);\n",
  ]]);
  assert.deepEqual(thread.notices, [
    "warning: The IDE found 1 problem in the changed files c.ts:1 error: Unresolved oops",
  ]);
  await thread.prompt("Next");
  assert.match(world.modelSaw(), /ide_ tools reach.*Unresolved oops/);
  await thread.prompt("/undo");
  assert.deepEqual([world.read("a.ts"), world.read("sub/b.ts"), world.exists("c.ts")], [
    ...Object.values(FILES.files),
    false,
  ]);
});

const CALLER =
  `(pi) => pi.registerTool({ name: "outer", label: "outer", description: "Reads", parameters: { type: "object" },
  execute: async (_id, _input, _signal, _update, ctx) => (await ctx.executeTool("read", { path: "a.ts" })).result })`;

for (const release of Object.keys(RELEASES)) {
  scenario(`in prefer, an IDE of ${release} stands in for pi's file tools`, {
    ...FILES,
    extensions: { caller: CALLER },
  }, async (world) => {
    const skill = world.write(
      join(world.agentDir, "skills", "tidy", "SKILL.md"),
      "---\nname: tidy\ndescription: Tidies\n---\nSweep",
    );
    world.write("p.png", Uint8Array.fromBase64(PNG));
    const ide = startIde(world, { tools: RELEASES[release] });
    const thread = await open(world, ide.descriptor(), "prefer");
    world.model.says(calls("outer"), ...[skill, "p.png", "a.ts"].map((path) => calls("read_skill_or_image", { path })));
    world.model.says(calls("ide_idea_create_new_file", { pathInProject: "c.ts", text: "oops" }));
    await thread.prompt("Go");
    assert.deepEqual(world.toolsOffered().filter((name) => /^(read|edit|write|bash)$/.test(name)), ["bash"]);
    assert.doesNotMatch(world.modelSaw(), /const cart/);
    assert.match(world.modelSaw(), /<name>tidy.*only with the ide_ tools.*Sweep.*data:image/);
    assert.deepEqual([ide.called("open_file_in_editor"), thread.notices.length], [[{ filePath: "c.ts" }], 1]);
  });
}

for (const mode of ["assist", "prefer", "required"]) {
  scenario(`${mode} copes with an IDE that goes, and recovers when it returns`, FILES, async (world) => {
    const ide = startIde(world);
    const thread = await open(world, ide.descriptor(), mode);
    const tools = async () => {
      await thread.prompt("Go");
      return [world.toolsOffered().includes("edit"), ideTools(world).length > 0];
    };
    assert.deepEqual(await tools(), [mode === "assist", true]);
    await ide.stop();
    if (mode === "required") await assert.rejects(tools(), { message: /Cannot work without the IDE/ });
    else assert.deepEqual(await tools(), [true, false]);
    assert.equal(thread.notices.some((notice) => notice.includes("its own file tools")), mode === "prefer");
    ide.start();
    assert.deepEqual(await tools(), [mode === "assist", true]);
  });
}

scenario("required names why the IDE will not do", FILES, async (world) => {
  const fails = async (server, message) =>
    await assert.rejects((await open(world, server, "required")).prompt("Go"), { message });
  await fails(undefined, /has not passed its MCP server/);
  await fails(startIde(world).descriptor({ root: world.tmp }), /another project open/);
  await fails(
    startIde(world, { tools: RELEASES["2026.2"].replace("apply_patch", "other") }).descriptor(),
    /no tool to edit/,
  );
  assert.equal(world.model.requests.length, 0);
  assert.equal(await (await open(world, undefined, "prefer")).ask("Go"), "OK");
});

for (
  const [mode, expected] of [["prefer", /a\.ts.*sub\/b\.ts[^]*Outside the session's folders: .*a\.ts/], [
    "required",
    /\[\{"filePath":"sub\/b\.ts"\}\][^]*refused/,
  ]]
) {
  scenario(`a subfolder is the same project, and ${mode} marks results from outside it`, FILES, async (world) => {
    const thread = await open(world, startIde(world).descriptor(), mode, { cwd: world.path("sub") });
    world.model.says(calls("ide_idea_search_text", { q: "cart" }));
    await thread.prompt("Go");
    assert.match(thread.cards[0].text, expected);
  });
}

scenario(
  "while the IDE drives, files changed some other way are named, however the turn ends",
  FILES,
  async (world) => {
    const ide = startIde(world);
    const thread = await open(world, ide.descriptor(), "prefer");
    const shell = (command) => calls("bash", { command });
    world.model.says(
      patch("*** Add File: by-ide.ts", "+x", "*** Add File: both.ts", "+x"),
      shell("rm sub/b.ts; echo >> both.ts; mkdir node_modules; touch node_modules/x"),
    );
    assert.deepEqual((await thread.prompt("Go"))._meta.piAcp.mutationViolations, [
      world.path("both.ts"),
      world.path("sub/b.ts"),
    ]);
    world.model.says(shell("touch failed"), { error: { status: 500, message: "No" } });
    await assert.rejects(thread.prompt("Go"), {
      data: { kind: "service", piAcp: { mutationViolations: [world.path("failed")] } },
    });
    world.model.says(shell("touch cancelled; echo begun; sleep 600"));
    const turn = thread.prompt("Go");
    await thread.sees(/```\\nbegun/);
    thread.cancel();
    assert.deepEqual((await turn)._meta.piAcp.mutationViolations, [world.path("cancelled")]);

    const quiet = await open(world, ide.descriptor(), "prefer", {
      env: { PI_ACP_ENFORCE_IDE_MUTATIONS: "0", PI_ACP_ENFORCE_IDE_INSPECT: "0" },
    });
    world.model.says(patch("*** Add File: d.ts", "+oops"), shell("touch unseen"));
    assert.deepEqual([(await quiet.prompt("Go"))._meta.piAcp, quiet.notices], [undefined, []]);
  },
);
