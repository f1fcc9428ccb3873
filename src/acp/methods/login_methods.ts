/** The ways to log in that an editor is offered. @module */
import type { AuthMethod } from "@agentclientprotocol/sdk/unstable";
import { npxArguments, publicCommand } from "../../base/self.ts";
import type { Profile } from "../profile.ts";

const TERMINAL_LOGIN = "login";
const STORED_LOGIN = "pi-credentials";

export function loginCommand(): [string, ...string[]] {
  return publicCommand(["login", ...agentDirArgs()]);
}

export function loginMethods(profile: Profile): AuthMethod[] {
  const { terminalAuth, undeclaredTerminalAuth, terminalAuthCommand, loginDropsArgs } = profile;
  const stored = {
    id: STORED_LOGIN,
    name: "Use pi's credentials",
    description: "Continue with a key or login that pi already has",
  };
  if (!terminalAuth && !undeclaredTerminalAuth) return [stored];
  const [command, ...args] = loginCommand();
  // The login must reach the same credentials as the sessions.
  const env = { PI_CODING_AGENT_DIR: Deno.env.get("PI_CODING_AGENT_DIR") };
  // Under npx, the configured arguments include our name.
  const restored = loginDropsArgs
    ? [...Deno.env.get("npm_command") === "exec" ? npxArguments() ?? [] : [], ...agentDirArgs()]
    : [];
  const name = "Log in to a model provider";
  return [{
    id: TERMINAL_LOGIN,
    type: "terminal",
    name,
    description: "Sign in, or save an API key, in a terminal",
    args: [...restored, "--terminal-login"],
    ...terminalAuthCommand && { _meta: { "terminal-auth": { label: name, command, args, env } } },
  }, stored];
}

function agentDirArgs(): string[] {
  const index = Deno.args.lastIndexOf("--agent-dir");
  return index === -1 ? [] : ["--", ...Deno.args.slice(index, index + 2)];
}
