/** The set-ups that `config neovim` and `config emacs` print, run by the real editors and their plugins. */
import assert from "node:assert/strict";
import { join } from "node:path";
import { calls } from "../tasks/scripted_model.ts";
import { edit } from "../tests/support/samples.ts";
import { scenario } from "../tests/support/world.ts";

const foldersIn = (variable) => Deno.env.get(variable)?.split(":") ?? [];
const [NEOVIM, EMACS] = ["NEOVIM_PLUGINS", "EMACS_PLUGINS"].map(foldersIn);
const files = { "a.txt": "one\ntwo\n" };

const NEOVIM_USER = `
vim.cmd("edit a.txt")
local chat = require("codecompanion").chat()
-- Given a prompt before its session is open, CodeCompanion opens a second one and drops the first one's answer.
assert(vim.wait(60000, function() return chat.acp_connection and chat.acp_connection.session_id end), "No session opened")
chat:add_buf_message({ role = "user", content = "Fix it" })
chat:submit()
local function said(text) return table.concat(vim.api.nvim_buf_get_lines(chat.bufnr, 0, -1, false)):find(text) end
assert(vim.wait(60000, function() return said("All done") end), "No answer came")
vim.cmd("qall!")`;

const EMACS_USER = `
(require 'agent-shell)
(setq agent-shell-permission-responder-function #'agent-shell-permission-allow-always)
(let ((shell (agent-shell--start :config (agent-shell-pi-make-agent-config) :new-session t :session-strategy 'new)))
  (with-timeout (60 (error "No answer came: %s" (with-current-buffer shell (buffer-string))))
    (agent-shell-insert :text "Fix it" :submit t :shell-buffer shell)
    (while (not (with-current-buffer shell (string-search "All done" (buffer-string))))
      (accept-process-output nil 0.1))))`;

async function setUp(world, editor, user, name) {
  return world.write(join(world.dir, name), (await world.run(["config", editor])).stdout + user);
}

for (const [kind, dropped] of Object.entries({ "as printed": /^$/, "without its clientInfo": /clientInfo.*/ })) {
  scenario(
    `Neovim, ${kind}: an edit to an open file changes only what it names`,
    { skip: !NEOVIM[0], files },
    async (world) => {
      world.model.says(edit("a.txt", "one", "1"), edit("a.txt", "two", "2"), { text: "All done" });
      const script = await setUp(world, "neovim", NEOVIM_USER, "init.lua");
      world.write(script, world.read(script).replace(dropped, ""));
      const args = [
        "--headless",
        "--clean",
        "--cmd",
        `set rtp+=${NEOVIM.join()}`,
        "-c",
        `luafile ${script}`,
        "-c",
        "cquit",
      ];
      const { code, stderr } = await world.run(args, { command: "nvim" });
      assert.deepEqual([code, world.read("a.txt")], [0, "1\n2\n"], stderr);
    },
  );
}

scenario("Emacs: a turn with an edit and a permission", { skip: !EMACS[0], files }, async (world) => {
  world.model.says(edit("a.txt", "one", "1"), calls("bash", { command: "touch allowed" }), { text: "All done" });
  const args = [
    "--batch",
    ...EMACS.flatMap((folder) => ["-L", folder]),
    "-l",
    await setUp(world, "emacs", EMACS_USER, "init.el"),
  ];
  const { code, stderr } = await world.run(args, { command: "emacs" });
  assert.deepEqual([code, world.read("a.txt"), world.exists("allowed")], [0, "1\ntwo\n", true], stderr);
});
