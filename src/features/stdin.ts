/** `/stdin` and `/eof`: input for a running command, in editors that have no box for it. It never reaches the model. @module */
import { messageOf } from "../base/failure.ts";
import type { Needs } from "../session/context.ts";
import type { Feature } from "../session/feature.ts";

export function stdin({ out, shell }: Needs<"out" | "shell">): Feature {
  const nothingRunning = (): string => "No command is taking input.";
  return {
    commands: [
      { name: "stdin", description: "Send a line to the running command", hint: "text", run: nothingRunning },
      { name: "eof", description: "Close the running command's input", run: nothingRunning },
    ],

    intercept({ command, typed }) {
      if (command?.name !== "stdin" && command?.name !== "eof") return false;
      const eof = command.name === "eof";
      try {
        // Spaces in the line may matter, so it is not taken from the trimmed arguments.
        shell.input(undefined, eof ? "" : `${typed.replace(/^\s*\/stdin\s?/, "")}\n`, eof);
      } catch (error) {
        out.notify("warning", messageOf(error));
      }
      return true;
    },
  };
}
