/** What a login asks in the terminal. Calling one off ends the program. @module */
import { autocomplete, isCancel, password, text } from "@clack/prompts";

const ROWS = 10;

export async function choose<T extends { id: string; label: string }>(what: string, choices: T[]): Promise<T> {
  if (choices.length === 1) return choices[0];
  const index = await answerTo(() =>
    autocomplete({
      message: `Choose a ${what}: type part of a name, or use the arrows`,
      options: choices.map(({ label }, value) => ({ value, label })),
      filter: (typed, { value, label }) =>
        `${choices[value].id} ${label}`.toLowerCase().includes(typed.trim().toLowerCase()),
      validate: (value) => value === undefined ? `No ${what} has such a name` : undefined,
      maxItems: ROWS,
    })
  );
  return choices[index];
}

/** @param problem Says what is wrong with an answer. */
export function askText(
  message: string,
  fallback: string | undefined,
  problem: (answer: string) => string | undefined,
): Promise<string> {
  const validate = (answer = ""): string | undefined => problem(answer.trim() || (fallback ?? ""));
  return answerTo(() => text({ message, placeholder: fallback, defaultValue: fallback, validate }));
}

export async function askSecret(message: string): Promise<string> {
  return (await answerTo(() => password({ message })) ?? "").trim();
}

async function answerTo<T>(ask: () => Promise<T>): Promise<Exclude<T, symbol>> {
  // A terminal that has not been given a size yet says 0.
  for (const [name, value] of Object.entries({ columns: 80, rows: 24 })) {
    if (!Reflect.get(process.stdout, name)) Object.defineProperty(process.stdout, name, { value, writable: true });
  }
  // An editor takes status 0 for success, and a question exits with that at the end of its input.
  process.exitCode = 1;
  const answer = await ask();
  if (isCancel(answer)) process.exit(1);
  process.exitCode = 0;
  return answer as Exclude<T, symbol>;
}
