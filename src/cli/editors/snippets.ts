/** `pier-acp config`: the settings for an editor, to paste. @module */
import { oneOf } from "../../base/failure.ts";
import { AGENTS_KEY, ENTRY_NAME, JSON_EDITORS, type JsonEditor } from "./editors.ts";
import { commandToPrint } from "./lasting_command.ts";

const SNIPPETS = {
  jetbrains: (words: string[]): string => json(JSON_EDITORS.jetbrains, words),
  zed: (words: string[]): string => json(JSON_EDITORS.zed, words),
  neovim: codeCompanion,
  emacs: (words: string[]): string => `(setq agent-shell-pi-acp-command '(${words.map(quoted).join(" ")}))`,
};

export function printConfig(editor: string, args: string[]): void {
  const snippet = SNIPPETS[oneOf("the editor", editor, Object.keys(SNIPPETS) as (keyof typeof SNIPPETS)[])];
  console.log(snippet([...commandToPrint(), ...args]));
}

function json(editor: JsonEditor, [command, ...args]: string[]): string {
  return JSON.stringify({ [AGENTS_KEY]: { [ENTRY_NAME]: editor.entry(command, args) } }, null, 2);
}

function codeCompanion(words: string[]): string {
  return `require("codecompanion").setup({
  interactions = { chat = { adapter = "pier" } },
  adapters = {
    acp = {
      pier = function()
        return {
          name = "pier",
          formatted_name = "${ENTRY_NAME}",
          type = "acp",
          roles = { llm = "assistant", user = "user" },
          opts = { vision = true },
          commands = { default = { ${words.map(quoted).join(", ")} } },
          defaults = { mcpServers = {}, timeout = 20000 },
          parameters = {
            protocolVersion = 1,
            clientInfo = { name = "CodeCompanion.nvim", version = "1.0.0" },
            clientCapabilities = { fs = { readTextFile = true, writeTextFile = true } },
          },
          handlers = {
            auth = function() return true end,
            form_messages = require("codecompanion.adapters.acp.helpers").form_messages,
          },
        }
      end,
    },
  },
})`;
}

/** A string in both Lua and Emacs Lisp. */
function quoted(word: string): string {
  return `"${word.replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n")}"`;
}
