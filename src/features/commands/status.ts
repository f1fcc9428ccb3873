/** The commands that report on the session, and the summary shown as it starts. @module */
import { basename, dirname, join } from "node:path";
import { NAME, publicCommand, VERSION } from "../../base/self.ts";
import { bullets, code, commandLine, escapeMarkdown, fence, oneLine, stripAnsi } from "../../base/text.ts";
import type { Needs } from "../../session/context.ts";
import type { Feature } from "../../session/feature.ts";
import type { McpHub } from "../mcp/hub.ts";
import type { Resources } from "../resources/resources.ts";
import type { Title } from "../title.ts";

const CHANGELOG_RELEASES = 3;
/** Outside the terminal, some extensions use a widget to send JSON to a program that knows them. */
const IS_DATA = /^(\w+: ?)?\[?\{"/;

type Parts = Needs<
  "choices" | "confinement" | "conversation" | "editor" | "out" | "pi" | "self" | "turns" | "workplace"
>;

interface Others {
  mcp: Pick<McpHub, "servers">;
  resources: Pick<Resources, "summary">;
  title: Pick<Title, "text">;
}

export function statusCommands(parts: Parts, { mcp, resources, title }: Others): Feature {
  /** What extensions would put in the terminal's footer and widgets. */
  const statuses = new Map<string, string>();
  const status = (): Promise<string> => report(parts, title.text, statuses);
  let greeted = false;
  return {
    commands: [
      { name: "status", description: "Show the model, mode, cost and loaded resources", run: status },
      { name: "session", description: "Show the session, and how to continue it in a terminal", run: status },
      { name: "queue", description: "Show the input that is waiting", run: () => queue(parts) },
      { name: "changelog", description: "Show what is new in pi", run: () => changelog(parts) },
      {
        name: "mcp",
        description: "Show the MCP servers",
        hint: "a subcommand of pi's /mcp",
        run: (args) => servers(parts, mcp, args),
      },
    ],

    piEvent(event) {
      if (event.type !== "extension_ui_request") return;
      if (event.method !== "setStatus" && event.method !== "setWidget") return;
      const [key, text] = event.method === "setStatus"
        ? [event.statusKey, event.statusText]
        : [event.widgetKey, event.widgetLines?.join(" ")];
      if (text && !IS_DATA.test(text)) statuses.set(key, oneLine(stripAnsi(text), 200));
      else statuses.delete(key);
    },

    // Waiting its turn, it would only ever find the queue empty.
    intercept(prompt) {
      if (prompt.command?.name === "queue") parts.out.answer(queue(parts));
      return prompt.command?.name === "queue";
    },

    async opened() {
      await parts.self.started;
      const { quietStartup, version } = parts.pi.info;
      if (greeted || quietStartup || parts.self.depth > 0 || !parts.editor.can.notices) return;
      greeted = true;
      parts.out.notify("info", `pi ${version}`, resources.summary());
    },
  };
}

async function report(parts: Parts, title: string | undefined, statuses: Map<string, string>): Promise<string> {
  const { tokens, cost, contextUsage } = await parts.pi.call("stats");
  const { info, file } = parts.pi;
  const { model, thinking, mode } = parts.choices.options;
  const count = (value: number | null): string => value?.toLocaleString("en-US") ?? "unknown";
  const names = (label: string, paths: string[]): string[] =>
    paths.length > 0 ? [`${label}: ${paths.map(code).join(", ")}`] : [];
  const lack = await parts.confinement.lack();
  const { contextFiles, skills, prompts, extensions } = info.resources;
  const lines = [
    `Versions: ${NAME} ${VERSION}, pi ${info.version}`,
    `Session: ${escapeMarkdown(title ?? "untitled")} (${code(parts.self.id)})`,
    `Folder: ${parts.workplace.roots.folders.map(code).join(", ")} (${info.trust})`,
    `Model: ${code(model.current)}, thinking ${thinking.current}`,
    `Mode: ${mode.current}`,
    `Sandbox: ${lack ? escapeMarkdown(`none, as ${lack.problem}. ${lack.remedy ?? ""}`.trim()) : "ready"}`,
    `Tokens: ${count(tokens.input)} in, ${count(tokens.output)} out, ${count(tokens.cacheRead)} from the cache`,
    ...contextUsage ? [`Context: ${count(contextUsage.tokens)} of ${count(contextUsage.contextWindow)}`] : [],
    `Cost: $${cost.toFixed(4)}`,
    ...names("Context files", contextFiles.map((path) => parts.workplace.roots.display(path))),
    ...names("Skills", skills.map((path) => basename(basename(path) === "SKILL.md" ? dirname(path) : path, ".md"))),
    ...names("Prompt templates", prompts.map((path) => basename(path, ".md"))),
    ...names("Extensions", extensions.map((path) => parts.workplace.roots.display(path))),
    ...statuses.entries().map(([key, text]) => escapeMarkdown(`${key}: ${text}`)),
  ];
  const terminal = file
    ? `\n\nTo continue in a terminal:\n\n${fence(commandLine(publicCommand(["pi", "--session", file])), "sh")}`
    : "";
  return bullets(lines) + terminal;
}

function queue({ turns }: Parts): string {
  const { waiting } = turns;
  return waiting.length > 0
    ? bullets(waiting.map(({ typed }) => escapeMarkdown(oneLine(typed, 200))))
    : "No input is waiting.";
}

function changelog(parts: Parts): string {
  const text = Deno.readTextFileSync(join(parts.pi.info.packageDir, "CHANGELOG.md"));
  return text.split(/^(?=## )/m).slice(1, 1 + CHANGELOG_RELEASES).join("").trim();
}

/** pi reports on the servers of its own configuration, through notices. */
async function servers(parts: Parts, mcp: Others["mcp"], args: string): Promise<string | void> {
  const pi = await parts.conversation.ready();
  if (parts.pi.info.commands.some(({ name, source }) => name === "mcp" && source === "extension")) {
    await pi.rpc.runCommand(`/mcp ${args}`.trim());
  }
  const lines = mcp.servers();
  if (!args) {
    return lines.length > 0 ? `From the editor:\n\n${bullets(lines)}` : "The editor has passed no MCP servers.";
  }
}
