/** Which files and variables hold the user's secrets. @module */
import { Buffer } from "node:buffer";
import { basename, join } from "node:path";
import { tryStat } from "../base/disk.ts";
import { homeDir } from "../base/environment.ts";
import { unlessThrown } from "../base/failure.ts";

const ENV_FILE = /^(\.env([.-].+)?|.+\.env|\.dev\.vars)$/i;
const EXAMPLE = /(^|[._-])(example|sample|template|dist|defaults|schema)([._-]|$)/i;
const KEY_FILE = /^id_(rsa|dsa|ecdsa|ed25519)(?!.*\.pub$)|\.(key|p12|pfx|jks|keystore|ppk)$|(key|priv).*\.pem$/i;
const LOGIN_FILE = /^(\.netrc|_netrc|\.git-credentials|\.pgpass|\.pypirc|credentials\.json)$/i;
const KEY_HEADER = /-----BEGIN [A-Z ]*PRIVATE KEY/;

/** Below the home folder. */
const LOGINS = (
  ".pi-acp/mcp .ssh .gnupg .aws .azure .kube .config/gcloud .config/gh .config/glab-cli .config/git/credentials .docker/config.json " +
  ".netrc .git-credentials .npmrc .pypirc .pgpass .vault-token .env .cargo/credentials .cargo/credentials.toml " +
  ".gradle/gradle.properties .m2/settings-security.xml .terraform.d/credentials.tfrc.json .codex/auth.json " +
  ".claude/.credentials.json .gemini/oauth_creds.json .cache/huggingface/token .password-store .local/share/keyrings " +
  ".mozilla .config/google-chrome .config/chromium .bash_history .zsh_history Library/Keychains Library/Cookies"
).split(" ");

/** As a shell's patterns. They hold the keys of model providers, and of the services that stand in for one. */
export const KEY_VARIABLES: string[] = (
  "*_API_KEY *_AUTH_TOKEN *_OAUTH_TOKEN HF_TOKEN COPILOT_GITHUB_TOKEN GH_TOKEN GITHUB_TOKEN AWS_ACCESS_KEY_ID " +
  "AWS_SECRET_ACCESS_KEY AWS_SESSION_TOKEN AWS_BEARER_TOKEN_BEDROCK"
).split(" ");

export function isSecretName(name: string): boolean {
  return (ENV_FILE.test(name) && !EXAMPLE.test(name)) || KEY_FILE.test(name) || LOGIN_FILE.test(name);
}

/** The files and folders that hold the user's keys and logins, whether or not they exist. */
export function loginPlaces(agentDir: string, home: string = homeDir()): string[] {
  const pis = ["auth.json", "models.json", "mcp-auth.json"].map((name) => join(agentDir, name));
  return [...pis, ...LOGINS.map((name) => join(home, name))];
}

/** By its name or, for a private key, by how it starts. */
export function isSecretFile(path: string): boolean {
  const info = tryStat(path);
  // A virtual environment may be called `.env`.
  if (isSecretName(basename(path))) return !info?.isDirectory;
  if (!info?.isFile) return false;
  return unlessThrown(() => {
    using file = Deno.openSync(path);
    const start = Buffer.alloc(64);
    file.readSync(start);
    return KEY_HEADER.test(start.toString("latin1"));
  }) ?? false;
}

export function isExample(name: string): boolean {
  return ENV_FILE.test(name) && EXAMPLE.test(name);
}
