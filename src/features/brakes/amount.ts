/** Amounts of money, in the US dollars that pi prices models in. @module */
import { Failure } from "../../base/failure.ts";

/** `off` is `Infinity`. */
export function parseAmount(text: string, name: string): number {
  if (text === "off") return Infinity;
  const amount = Number(text.match(/^\$? ?(\d*\.?\d+) ?(\$|usd)?$/i)?.[1]);
  if (amount > 0) return amount;
  throw new Failure("invalid", `Cannot use "${text}" as ${name}: give US dollars above 0, such as 5 or 0.50, or off`);
}

export function dollars(amount: number): string {
  return `$${amount.toFixed(amount > 0 && amount < 0.1 ? 4 : 2)}`;
}
