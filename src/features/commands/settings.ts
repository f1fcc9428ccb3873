/** The commands that change how the session, or pi, behaves. @module */
import { dirname, join, resolve } from "node:path";
import { expandHome, makePrivateDir, stat, statePath } from "../../base/disk.ts";
import { Failure, messageOf, oneOf } from "../../base/failure.ts";
import { bullets, code } from "../../base/text.ts";
import { approvalsOf, narrowed, saveApprovals } from "../../permissions/approvals.ts";
import type { Needs } from "../../session/context.ts";
import type { Choice } from "../../session/events.ts";
import type { Command, Feature } from "../../session/feature.ts";
import type { PiLink } from "../../session/pi/link.ts";
import type { Workplace } from "../../session/workplace.ts";
import type { McpHub } from "../mcp/hub.ts";

const SAVED_GLOBALLY = "This is saved in pi's settings, so it holds for every session, in the terminal too.";
const QUEUE_MODES = ["all", "one-at-a-time"] as const;

export function settingCommands(
  { choices, conversation, pi, self, workplace }: Needs<"choices" | "conversation" | "pi" | "self" | "workplace">,
  mcp: Pick<McpHub, "close">,
): Feature {
  return {
    commands: [
      {
        name: "model",
        description: "Show or choose the model",
        hint: "provider/model",
        async run(args) {
          if (!args) return listChoices(choices.options.model);
          await choices.setModel(matchModel(choices.options.model.choices, args));
          return `The model is now ${code(choices.options.model.current)}.`;
        },
      },
      {
        name: "thinking",
        description: "Show or choose the thinking level",
        hint: "level",
        async run(args) {
          if (!args) return listChoices(choices.options.thinking);
          await choices.setThinking(args);
          return `The thinking level is now ${choices.options.thinking.current}.`;
        },
      },
      {
        name: "compact",
        description: "Summarise the conversation to free context",
        hint: "what to keep",
        async run(args, { signal }) {
          try {
            await conversation.compact(args || undefined, signal);
          } catch (error) {
            if (/^(Nothing to compact|Already compacted)/.test(messageOf(error))) return `${messageOf(error)}.`;
            throw error;
          }
        },
      },
      {
        name: "autocompact",
        description: "Switch automatic compaction on or off, for every session",
        hint: "on | off | toggle",
        async run(args) {
          const { rpc } = await pi.get();
          const was = (await rpc.settings()).autoCompaction;
          if (!args) return `Automatic compaction is ${was ? "on" : "off"}.`;
          const enabled =
            { on: true, off: false, toggle: !was }[oneOf("the setting", args, ["on", "off", "toggle"] as const)];
          await rpc.setAutoCompaction(enabled);
          return `Automatic compaction is now ${enabled ? "on" : "off"}. ${SAVED_GLOBALLY}`;
        },
      },
      queueMode(pi, "steering"),
      queueMode(pi, "follow-up"),
      {
        name: "export",
        description: "Save the session as a web page",
        hint: "file.html",
        async run(args) {
          if (!pi.file) return "There is nothing to export yet.";
          // By default it stays out of the project, where it could be committed by mistake.
          const outputPath = args
            ? resolve(workplace.roots.cwd, expandHome(args))
            : join(makePrivateDir(statePath("exports")), `${self.id}.html`);
          if (!/\.html?$/i.test(outputPath)) {
            throw new Failure("invalid", `Cannot export to "${args}": give a name that ends in .html`);
          }
          if (args && stat(outputPath)) throw new Failure("refused", `Cannot export to "${args}" as it exists`);
          workplace.roots.requireFolderOf(outputPath);
          Deno.mkdirSync(dirname(outputPath), { recursive: true });
          const path = await (await pi.get()).rpc.exportHtml(outputPath);
          return `Exported to ${code(path)}.`;
        },
      },
      {
        name: "reload",
        description: "Reload extensions, skills, templates and MCP servers",
        async run() {
          // The set-up connects the servers again.
          await mcp.close();
          await self.setUp();
          await pi.call("reload");
          await pi.describe();
          return "Reloaded.";
        },
      },
      {
        name: "approvals",
        description: 'Show your rules, and show or forget this project\'s "always allow" answers',
        hint: "forget [number]",
        run: (args) => approvals(workplace, args),
      },
    ],
  };
}

function queueMode(pi: PiLink, name: "steering" | "follow-up"): Command {
  return {
    name,
    description: `Choose how pi takes queued ${name} messages, for every session`,
    hint: QUEUE_MODES.join(" | "),
    async run(args) {
      const { rpc } = await pi.get();
      if (!args) return `The ${name} mode is ${(await rpc.settings())[name]}.`;
      await rpc.setQueueMode(name, oneOf("the mode", args, QUEUE_MODES));
      return `The ${name} mode is now ${args}. ${SAVED_GLOBALLY}`;
    },
  };
}

function listChoices({ current, choices }: { current: string; choices: Choice[] }): string {
  return bullets(choices.map(({ value }) => `${code(value)}${value === current ? " (current)" : ""}`));
}

/** Accepts any part of a name that fits a single model. */
function matchModel(choices: Choice[], text: string): string {
  const values = choices.map(({ value }) => value);
  const tests = [
    (value: string) => value === text,
    (value: string) => value.endsWith(`/${text}`),
    (value: string) => value.toLowerCase().includes(text.toLowerCase()),
  ];
  const matches = tests.map((test) => values.filter(test)).find((found) => found.length > 0) ?? [text];
  return matches.length === 1 ? matches[0] : oneOf("the model", text, matches);
}

function approvals({ roots: { cwd }, rules }: Workplace, args: string): string {
  const { allowed: keys, scripts } = approvalsOf(cwd);
  if (!args) {
    const answers = keys.map((key, index) => `${index + 1}. ${code(narrowed(key))}`).join("\n");
    const listed = rules.length > 0 ? `\n\nRules:\n\n${bullets(rules.map((rule) => code(String(rule))))}` : "";
    return (answers || "Nothing is remembered for this project.") + listed;
  }
  const match = args.match(/^(?:forget|clear)(?:\s+(?:all|(\d+)))?$/);
  const forgotten = match?.[1] ? keys.filter((_, index) => index + 1 === Number(match[1])) : keys;
  if (!match || (match[1] && forgotten.length === 0)) {
    throw new Failure("invalid", `Cannot do "${args}": use "/approvals forget", or add a number from the list`);
  }
  saveApprovals(cwd, { allowed: keys.filter((key) => !forgotten.includes(key)), scripts });
  return forgotten.length > 0 ? `Forgotten:\n\n${bullets(forgotten.map(code))}` : "Nothing was remembered.";
}
