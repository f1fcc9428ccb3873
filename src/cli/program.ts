/** The command line. An editor that passes no arguments never loads it. @module */
import { Command, Option } from "commander";
import { LOGIN_FLAG, NAME, VERSION } from "../base/self.ts";
import { runPiCommand } from "./pi_command.ts";
import { checkedPiArgs } from "./pi_args.ts";
import { runAdapter } from "./serve.ts";
import { resolveSettings, type Setting, SETTINGS, type Settings } from "./settings.ts";

/** Editors add these to the configured arguments, so they may come anywhere, even after `--`. */
const LOGIN_FLAGS = ["--setup", "--terminal-login"];

export async function runProgram(args: string[]): Promise<void> {
  const rest = args.filter((arg) => !LOGIN_FLAGS.includes(arg));
  const split = rest.includes("--") ? rest.indexOf("--") : rest.length;
  const own = [...rest.length < args.length && !rest.includes("login") ? ["login"] : [], ...rest.slice(0, split)];

  const program = new Command(NAME)
    .description(
      "Runs the pi coding agent in any Agent Client Protocol editor. Editors start it and talk to it on stdio.",
    )
    .usage("[options] [command] [-- pi's options]")
    .version(VERSION);
  for (const { flag, help, values, default: fallback } of Object.values<Setting<unknown>>(SETTINGS)) {
    const choices = flag?.includes("<") && values ? `: ${values} (default: ${fallback})` : "";
    if (flag) program.addOption(new Option(flag, help + choices));
  }
  const settings = (): Settings => resolveSettings(program.opts(), checkedPiArgs(rest.slice(split + 1)));
  /** The options given, checked, for an editor to pass. */
  const options = (): string[] => {
    const { piArgs } = settings();
    const flags = program.options.flatMap((option) => {
      const value = program.getOptionValue(option.attributeName());
      return value === undefined ? [] : [`--${option.name()}`, ...value === true ? [] : [value]];
    });
    return [...flags, ...piArgs.length > 0 ? ["--", ...piArgs] : []];
  };
  program.argument("[command]").action((command?: string) => {
    if (command) program.error(`Cannot find the command "${command}": see ${NAME} --help`);
    return args.length === 0 ? program.help() : runAdapter(settings());
  });

  program.command("install").description("Add Pier, with any options given, to an editor's settings")
    .argument("[editor]", "jetbrains or zed (default: each one found)")
    .action(async (editor?: string) => (await import("./editors/install.ts")).install(editor, options()));
  program.command("uninstall").description("Take Pier out of an editor's settings")
    .argument("[editor]", "jetbrains or zed (default: both)")
    .action(async (editor?: string) => (await import("./editors/install.ts")).uninstall(editor));
  program.command("config").description("Print the settings for an editor")
    .argument("<editor>", "jetbrains, zed, neovim or emacs")
    .action(async (editor: string) => (await import("./editors/snippets.ts")).printConfig(editor, options()));
  program.command("login").description("Sign in to a model provider, save an API key, or add a local server")
    .argument("[provider]", "its name, or a server's address")
    .action(async (provider?: string) => {
      const { SessionFolders } = await import("../history/folders.ts");
      Deno.env.set("PI_CODING_AGENT_DIR", new SessionFolders(settings().piArgs).agentDir);
      return runPiCommand([LOGIN_FLAG, ...provider ? [provider] : []]);
    });
  program.command("doctor").description("Check the set-up, and say how to mend it").option("--json", "Print JSON")
    .action(async ({ json = false }) => (await import("./doctor/doctor.ts")).runDoctor(settings(), options(), json));
  program.command("trace").description("Print a file that --trace wrote, as a timeline").argument("<file>")
    .action(async (file: string) => (await import("./timeline.ts")).printTimeline(file));
  program.command("pi").description("Run the bundled pi, with its whole command line").argument("[arguments...]");

  const trash = program.command("trash").description("List, restore or erase deleted sessions");
  const loadTrash = () => import("./trash.ts");
  trash.command("list", { isDefault: true }).action(async () => (await loadTrash()).list());
  trash.command("restore").argument("<session-id>").action(async (id: string) => (await loadTrash()).restore(id));
  trash.command("empty").action(async () => (await loadTrash()).empty());

  await program.parseAsync(own, { from: "user" });
}
