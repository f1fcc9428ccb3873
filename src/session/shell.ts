/** Every command of a session passes through `prepare` here, whoever then runs it. @module */
import { MAX_TIMER_MS, onAbort } from "../base/async.ts";
import { Failure } from "../base/failure.ts";
import { commandLine } from "../base/text.ts";
import { endWithUs } from "../base/watchdog.ts";
import type { ResultOf } from "../channel/peer.ts";
import type { AdapterCalls, CommandRequest, ShellLaunch } from "../channel/protocol.ts";
import { type RunningCommand, startCommand } from "../workspace/command.ts";
import type { Editor } from "./editor.ts";
import type { Card } from "./events.ts";
import type { Confinement } from "./guard/confinement.ts";
import { MAX_INPUT_BYTES } from "./limits.ts";
import type { Output } from "./output/output.ts";
import type { PiLink } from "./pi/link.ts";
import type { OpenCards } from "./transcript/open_cards.ts";
import type { Workplace } from "./workplace.ts";

interface Parts {
  confinement: Confinement;
  editor: Editor;
  out: Output;
  cards: OpenCards;
  pi: PiLink;
  workplace: Workplace;
}

/** Who starts a command: pi, the adapter, the editor's terminal, or a background command's runner. */
type Route = "pi" | "adapter" | "editor" | "runner";

/** No person sits at a command, so it must not open an editor or ask for a password. `true` leaves Git's text as it is. */
const UNATTENDED = {
  GIT_EDITOR: "true",
  GIT_SEQUENCE_EDITOR: "true",
  EDITOR: "false",
  VISUAL: "false",
  GIT_TERMINAL_PROMPT: "0",
  GCM_INTERACTIVE: "never",
};
/** In an editor's terminal, a program also sees a screen to page on. */
const PAGERS = ["PAGER", "GIT_PAGER", "GH_PAGER", "MANPAGER", "SYSTEMD_PAGER", "AWS_PAGER", "PSQL_PAGER"];
const NO_PAGERS = Object.fromEntries(PAGERS.map((name) => [name, "cat"]));

export class Shell {
  readonly #takingInput = new Map<string, { card: Card; command: RunningCommand }>();

  constructor(private readonly parts: Parts) {}

  async prepare(
    callId: string,
    given: ShellLaunch,
    use: CommandRequest["use"] | "background",
  ): Promise<{ launch: ShellLaunch; route: Route }> {
    const { remote, editorShell, roots } = this.parts.workplace;
    const plain = { ...given, env: { ...given.env, ...UNATTENDED } };
    // What the user types is their own.
    const launch = use === "typed"
      ? plain
      : await this.parts.confinement.confine(callId, plain, { inBackground: use === "background" });
    if (use === "background") return { launch, route: "runner" };
    // An editor's terminal has no way to take input from us.
    if (use === "interactive" && !remote) return { launch, route: "adapter" };
    if (!remote && !(use === "tool" && editorShell)) return { launch, route: "pi" };
    if (launch.script !== undefined) {
      throw new Failure("refused", `Cannot run "${launch.file}" in the editor's terminal: use --terminal local`);
    }
    // The terminal is the command's stdin too.
    const command = launch.args.at(-2) === "-c" && use !== "interactive"
      ? `exec </dev/null; ${launch.args.at(-1)}`
      : undefined;
    const args = command ? launch.args.with(-1, command) : launch.args;
    return { launch: { ...launch, args, cwd: roots.cwd, env: { ...launch.env, ...NO_PAGERS } }, route: "editor" };
  }

  /** Runs a command that pi has asked about, or tells pi to. */
  async run(
    { id, use, timeout, ...request }: CommandRequest,
    cancel: AbortSignal,
  ): Promise<ResultOf<AdapterCalls["runCommand"]>> {
    // Input that cannot come must not be waited for.
    const possible = use === "interactive" && !this.parts.editor.can.sendsInput ? "tool" : use;
    const { launch, route } = await this.prepare(id, request.launch, possible);
    if (route === "pi") {
      const isAsGiven = launch.args === request.launch.args;
      return {
        inPi: launch.env,
        instead: isAsGiven ? undefined : `exec ${commandLine([launch.file, ...launch.args])}`,
      };
    }
    const overdue = new AbortController();
    const timer = timeout && timeout > 0
      ? setTimeout(() => overdue.abort(), Math.min(timeout * 1000, MAX_TIMER_MS))
      : undefined;
    const signal = AbortSignal.any([cancel, overdue.signal]);
    try {
      const exitCode =
        await (route === "editor" ? this.#runInEditor(id, launch, signal) : this.#runHere(id, launch, signal));
      return overdue.signal.aborted ? { timedOut: true } : { exitCode };
    } finally {
      clearTimeout(timer);
    }
  }

  /** Writes to the stdin of the command on this card, or of the only one that takes input. */
  input(cardId: string | undefined, text: string, eof: boolean): void {
    if (cardId === undefined && this.#takingInput.size > 1) {
      throw new Failure("invalid", "Cannot tell which command the input is for, as several take input");
    }
    const target = cardId === undefined ? [...this.#takingInput.values()][0] : this.#takingInput.get(cardId);
    if (!target) throw new Failure("invalid", "Cannot send the input as no such command is taking any");
    if (new TextEncoder().encode(text).length > MAX_INPUT_BYTES) {
      throw new Failure("invalid", `Cannot send more than ${MAX_INPUT_BYTES} bytes of input at once`);
    }
    if (text) this.parts.out.show({ type: "input", card: target.card, text });
    target.command.write(text, eof);
    if (eof) this.#takingInput.delete(target.card.id);
  }

  async #runHere(id: string, launch: ShellLaunch, signal: AbortSignal): Promise<number> {
    const { cards, editor, pi } = this.parts;
    const card = cards.get(id);
    if (!card) throw new Failure("cancelled", "The call has ended");
    const command = startCommand(launch, {
      interactive: true,
      async onOutput(text) {
        cards.output(id, text);
        await Promise.allSettled([pi.running?.extension.call("commandOutput", { id, text }), editor.backlog()]);
      },
    });
    const endings = [endWithUs(command.pid), onAbort(signal, command.kill)];
    this.#takingInput.set(card.id, { card, command });
    cards.update(card, { takesInput: true });
    try {
      return await command.done;
    } finally {
      this.#takingInput.delete(card.id);
      for (const end of endings) end();
    }
  }

  async #runInEditor(id: string, launch: ShellLaunch, signal: AbortSignal): Promise<number> {
    const { cards, editor, pi } = this.parts;
    const { output, exitCode } = await editor.run(pi.info.sessionId, {
      launch,
      signal,
      onCreated(editorTerminal) {
        const card = cards.get(id);
        // The editor shows the output, so the card must not repeat it.
        cards.output(id, "");
        if (card) cards.update(card, { editorTerminal });
      },
    });
    pi.running?.extension.notify("commandOutput", { id, text: output });
    return exitCode;
  }
}
