/** A tool that a feature gives the model. @module */
import * as z from "zod";
import { Failure } from "../base/failure.ts";
import type { Input, ToolDeclaration, ToolResult } from "../channel/protocol.ts";
import { type Action, plainAction } from "../permissions/action.ts";
import type { Card } from "./events.ts";

export interface FeatureTool extends ToolDeclaration {
  action(input: Input): Action;
  run(call: ToolRun): ToolResult | Promise<ToolResult>;
}

export interface ToolRun<Arguments = Input> {
  /** pi's id for the call. */
  callId: string;
  card: Card;
  input: Arguments;
  signal: AbortSignal;
}

interface Definition<Arguments> {
  name: string;
  description: string;
  schema: z.ZodType<Arguments>;
  action: Action["effect"] | ((input: Arguments) => Action);
  run(call: ToolRun<Arguments>): ToolResult | Promise<ToolResult>;
}

const jsonSchemas = new WeakMap<z.ZodType, Input>();

/** The one schema both tells the model of the arguments and checks them. */
export function defineTool<Arguments>({ name, description, schema, action, run }: Definition<Arguments>): FeatureTool {
  const toJson = (): Input => z.toJSONSchema(schema, { io: "input" });
  const { $schema: _dialect, ...parameters } = jsonSchemas.getOrInsertComputed(schema, toJson);
  return {
    name,
    description,
    parameters,
    action: (input) => typeof action === "string" ? plainAction(name, action) : action(checked(schema, input)),
    run: (call) => run({ ...call, input: checked(schema, call.input) }),
  };
}

export function checked<Arguments>(schema: z.ZodType<Arguments>, input: unknown): Arguments {
  const result = schema.safeParse(input ?? {});
  if (result.success) return result.data;
  const problems = result.error.issues.map(({ path, message }) => `"${path.join(".")}": ${message}`);
  throw new Failure("invalid", `Cannot use these arguments: ${problems.join("; ")}`);
}

export function textResult(text: string, structuredContent?: unknown): ToolResult {
  return { content: [{ type: "text", text }], structuredContent };
}

export const NO_ARGUMENTS: z.ZodType<object> = z.object({});
