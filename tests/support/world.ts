/** A user's machine for one test: a home, a project, a scripted model, and editors that run the built command. */
import assert from "node:assert/strict";
import { delimiter, dirname, join, resolve } from "node:path";
import { abortable } from "../../src/base/async.ts";
import { tryStat } from "../../src/base/disk.ts";
import { killTree } from "../../src/base/processes.ts";
import { starterName } from "../../src/base/starter.ts";
import { DIST, ROOT } from "../../tasks/release.ts";
import { ScriptedModel } from "../../tasks/scripted_model.ts";
import type { Json, Truthy } from "./connection.ts";
import { Editor, type EditorOptions, type Thread } from "./editor.ts";

export { ROOT };
export const COMMAND = Deno.env.get("PIER_ACP_COMMAND") ??
  join(DIST, starterName());
export const IS_BINARY = Number(tryStat(COMMAND)?.size) > 1e6;
/** Shared by all tests, so that only the first start is a cold one. */
const DENO_DIR = join(ROOT, "node_modules", ".cache", "deno");
const SCENARIO_LIMIT_MS = 10 * 60_000;

interface WorldOptions {
  settings?: Json;
  files?: Record<string, string | Uint8Array>;
  /** By name, the source of its default export. */
  extensions?: Record<string, string>;
  provider?: Json;
  tls?: { cert: string; key: string };
}

interface ScenarioOptions extends WorldOptions {
  skip?: boolean;
  linux?: boolean;
  needs?: string;
  limitMs?: number;
}

interface RunOptions {
  env?: Record<string, string>;
  command?: string;
  cwd?: string;
}

type Body = (world: World) => unknown;

export class World {
  dir = Deno.realPathSync(Deno.makeTempDirSync({ prefix: "pier-test-" }));
  home = join(this.dir, "home");
  cwd = join(this.dir, "project");
  tmp = join(this.dir, "tmp");
  agentDir = join(this.home, ".pi", "agent");
  readonly model: ScriptedModel;
  editors: Editor[] = [];
  /** Called as the test ends, after its editors have gone. */
  cleanUps: (() => unknown)[] = [];

  constructor({ settings, files = {}, extensions = {}, provider, tls }: WorldOptions = {}) {
    for (const folder of [this.cwd, this.tmp]) Deno.mkdirSync(folder);
    this.model = new ScriptedModel(tls);
    this.model.install(this.agentDir, provider);
    this.settings(settings);
    for (const [path, content] of Object.entries(files)) this.write(path, content);
    for (const [name, source] of Object.entries(extensions)) {
      this.write(join(this.agentDir, "extensions", `${name}.ts`), `export default ${source}`);
    }
  }

  get env(): Record<string, string> {
    const system = ["PATH", "SystemRoot", "ProgramFiles", "ComSpec"].flatMap((name) =>
      Deno.env.has(name) ? [[name, Deno.env.get(name)]] : []
    );
    return {
      ...Object.fromEntries(system),
      HOME: this.home,
      USERPROFILE: this.home,
      TMPDIR: this.tmp,
      ...Deno.build.os === "windows" && { TMP: this.tmp, TEMP: this.tmp },
      PI_OFFLINE: "1",
      // So that a test does the same on every machine. Those of the sandbox switch it on.
      PI_ACP_SANDBOX: "off",
      DENO_DIR,
      NO_COLOR: "1",
    };
  }

  settings(more?: Json): void {
    const usual = {
      defaultProvider: "scripted",
      defaultModel: "fast",
      quietStartup: true,
      retry: { enabled: false, provider: { maxRetries: 0 } },
    };
    this.write(join(this.agentDir, "settings.json"), JSON.stringify({ ...usual, ...more }));
  }

  /** A relative path is in the project. */
  path(path: string): string {
    return /^([a-z]:)?[\\/]/i.test(path) ? path : join(this.cwd, path);
  }

  write(path: string, content: string | Uint8Array, mode?: number): string {
    Deno.mkdirSync(dirname(this.path(path)), { recursive: true });
    Deno.writeFileSync(this.path(path), typeof content === "string" ? new TextEncoder().encode(content) : content, {
      mode,
    });
    return this.path(path);
  }

  read(path: string): string | undefined {
    return this.exists(path)
      ? new TextDecoder("utf-8", { ignoreBOM: true }).decode(Deno.readFileSync(this.path(path)))
      : undefined;
  }

  exists(path: string): boolean {
    return process.getBuiltinModule("node:fs").existsSync(this.path(path));
  }

  /** Every file below a folder. */
  filesIn(folder: string): string[] {
    if (!this.exists(folder)) return [];
    return [...Deno.readDirSync(folder)].flatMap(({ name, isDirectory }) =>
      isDirectory ? this.filesIn(join(folder, name)) : join(folder, name)
    );
  }

  get log(): string {
    return this.read(join(this.home, ".pi-acp", "logs", "pier-acp.log")) ?? "";
  }

  sessionFile(id: string): string | undefined {
    return this.filesIn(this.dir).find((path) => path.endsWith(`_${id}.jsonl`));
  }

  /** Everything that the model was sent in a request, the last one by default. */
  modelSaw(index = -1): string {
    return JSON.stringify(this.model.requests.at(index)!.messages);
  }

  toolsOffered(index = -1): string[] {
    return this.model.requests.at(index)!.tools!.map((tool) => tool.function.name);
  }

  /** Starts the adapter without talking to it. */
  spawn(options: EditorOptions = {}): Editor {
    this.editors.push(new Editor(this, options.command ?? [COMMAND, ...options.args ?? []], options));
    return this.editors.at(-1)!;
  }

  async connect(options?: EditorOptions): Promise<Editor> {
    const editor = this.spawn(options);
    await editor.initialize();
    return editor;
  }

  /** Connects an editor and opens a session in it. */
  async open(options: EditorOptions = {}): Promise<Thread> {
    return await (await this.connect(options)).newSession(options.session);
  }

  /** Runs the built command to its end. */
  async run(
    args: string[],
    { env, command = COMMAND, cwd = this.cwd }: RunOptions = {},
  ): Promise<{ code: number; stdout: string; stderr: string }> {
    const options: Deno.CommandOptions = {
      args,
      cwd,
      clearEnv: true,
      env: { ...this.env, ...env },
      stdin: "null",
      signal: AbortSignal.timeout(120_000),
    };
    const { code, stdout, stderr } = await new Deno.Command(command, options).output();
    return { code, stdout: new TextDecoder().decode(stdout), stderr: new TextDecoder().decode(stderr) };
  }

  async git(...args: string[]): Promise<string> {
    const result = await this.run(["-c", "user.name=Test", "-c", "user.email=test@example.com", ...args], {
      command: "git",
    });
    assert.equal(result.code, 0, result.stderr);
    return result.stdout;
  }

  /** The processes that belong to this world, known by the home in their environment. Linux only. */
  processes(): { pid: number; command: string }[] {
    return [...Deno.readDirSync("/proc")].filter(({ name }) => /^\d+$/.test(name)).flatMap(({ name }) => {
      try {
        const read = (file: string) => Deno.readTextFileSync(`/proc/${name}/${file}`);
        return read("environ").includes(`=${this.home}\0`)
          ? [{ pid: Number(name), command: read("cmdline").replaceAll("\0", " ").trim() }]
          : [];
      } catch {
        return [];
      }
    });
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await Promise.allSettled(this.editors.map((editor) => editor.end()));
    // Whatever a failed test has left running would keep the whole run from ending.
    for (const editor of this.editors) editor.abandon();
    for (const cleanUp of this.cleanUps) await cleanUp();
    if (Deno.build.os === "linux") this.processes().forEach(({ pid }) => killTree(pid));
    this.model.close();
    const { log } = this;
    await eventually(() => {
      Deno.removeSync(this.dir, { recursive: true });
      return true;
    });
    assert.doesNotMatch(log, /Unexpected:|TypeError|Cannot handle a record/);
    for (const editor of this.editors) {
      assert.deepEqual(editor.problems, [], "Every frame must fit the schema");
      if (!editor.options.mayWriteStderr) assert.equal(editor.stderr, "", "A healthy run writes nothing to stderr");
    }
  }
}

/** For what gives no event, such as another process's child ending. */
export async function eventually<T>(check: () => T | Promise<T>, limitMs = 20_000): Promise<Truthy<T>> {
  for (const deadline = Date.now() + limitMs;; await new Promise((resolve) => setTimeout(resolve, 20))) {
    const value = await Promise.try(check).catch(() => undefined);
    if (value) return value as Truthy<T>;
    if (Date.now() > deadline) throw new Error(`Gave up waiting for ${check}`);
  }
}

export function isAlive(pid: number): boolean {
  try {
    process.kill(pid, 0);
    return Deno.build.os !== "linux" || !/\) Z /.test(Deno.readTextFileSync(`/proc/${pid}/stat`));
  } catch {
    return false;
  }
}

function isInstalled(program: string): boolean {
  const { existsSync } = process.getBuiltinModule("node:fs");
  const file = Deno.build.os === "windows" ? `${program}.exe` : program;
  return Deno.env.get("PATH")!.split(delimiter).some((folder) => existsSync(resolve(folder, file)));
}

/** A test with a world of its own. It is skipped off Linux if `linux` is set, and without the program that it `needs`. */
export function scenario(name: string, ...rest: [Body] | [ScenarioOptions, Body]): void {
  const [body, options = {}] = rest.reverse() as [Body, ScenarioOptions?];
  const run = async (): Promise<void> => {
    await using world = new World(options);
    await abortable(Promise.try(body, world), AbortSignal.timeout(options.limitMs ?? SCENARIO_LIMIT_MS));
  };
  Deno.test({
    name,
    ignore: options.skip || (options.linux && Deno.build.os !== "linux") ||
      (!!options.needs && !isInstalled(options.needs)),
    sanitizeOps: false,
    sanitizeResources: false,
  }, () =>
    run().catch((error) => {
      // Deno prints neither of the two.
      throw error instanceof SuppressedError ? new AggregateError([error.suppressed, error.error]) : error;
    }));
}
