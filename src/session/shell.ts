/** The commands that pi hands over: those for the editor's terminal, and those that take the user's input. @module */
import type { ParamsOf } from "../channel/peer.ts";
import type { AdapterCalls, CommandEnd, ShellLaunch } from "../channel/protocol.ts";
import { MAX_TIMER_MS, onAbort } from "../base/async.ts";
import { Failure } from "../base/failure.ts";
import { endWithUs } from "../base/watchdog.ts";
import { type RunningCommand, startCommand } from "../workspace/command.ts";
import type { Card } from "./events.ts";
import { MAX_INPUT_BYTES } from "./limits.ts";
import type { Session } from "./session.ts";

export class Terminals {
  readonly #session: Session;
  readonly #takingInput = new Map<string, { card: Card; command: RunningCommand }>();

  constructor(session: Session) {
    this.#session = session;
  }

  async run(
    { id, launch, interactive, timeout }: ParamsOf<AdapterCalls["runCommand"]>,
    cancel: AbortSignal,
  ): Promise<CommandEnd> {
    const overdue = new AbortController();
    const timer = timeout && timeout > 0
      ? setTimeout(() => overdue.abort(), Math.min(timeout * 1000, MAX_TIMER_MS))
      : undefined;
    const signal = AbortSignal.any([cancel, overdue.signal]);
    try {
      // An editor's terminal has no way to take input from us.
      const here = interactive && !this.#session.place.remote;
      const exitCode = await (here ? this.#runHere(id, launch, signal) : this.#runInEditor(id, launch, signal));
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
    if (text) this.#session.show({ type: "input", card: target.card, text });
    target.command.write(text, eof);
    if (eof) this.#takingInput.delete(target.card.id);
  }

  async #runHere(id: string, launch: ShellLaunch, signal: AbortSignal): Promise<number> {
    const session = this.#session;
    const { cards } = session.transcript;
    const card = cards.get(id)!;
    const command = startCommand(launch, {
      interactive: true,
      onOutput(text) {
        cards.output(id, text);
        const taken = session.pi.running?.extension.call("commandOutput", { id, text });
        return Promise.allSettled([taken, session.editor.backlog()]).then(() => {});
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
    const session = this.#session;
    const { cards } = session.transcript;
    if (launch.script !== undefined) {
      throw new Failure("refused", `Cannot run "${launch.file}" in the editor's terminal: use --terminal local`);
    }
    const { output, exitCode } = await session.editor.run(session.id, {
      launch: { ...launch, cwd: session.roots.cwd },
      signal,
      onCreated(editorTerminal) {
        const card = cards.get(id);
        // The editor shows the output, so the card must not repeat it.
        cards.output(id, "");
        if (card) cards.update(card, { editorTerminal });
      },
    });
    session.pi.running?.extension.notify("commandOutput", { id, text: output });
    return exitCode;
  }
}
