/** Drives the real Zed on a virtual screen, and follows what Pier tells it. */
import { basename, join } from "node:path";
import { killTree } from "../src/base/processes.ts";
import { commandLine } from "../src/base/text.ts";
import { COMMAND, eventually } from "../tests/support/world.ts";

/** Zed's `zed-editor` program. */
export const ZED = Deno.env.get("ZED");
const PATIENCE_MS = 120_000;
const [WIDTH, HEIGHT] = [1280, 800];

const SETTINGS = {
  telemetry: { diagnostics: false, metrics: false },
  auto_update: false,
  auto_install_extensions: { html: false },
  enable_language_server: false,
  use_system_prompts: false,
  session: { trust_all_worktrees: true },
  cursor_blink: false,
  theme: "One Dark",
  title_bar: { show_sign_in: false },
  agent: { default_width: 620 },
};
const KEYS = {
  "f5": ["agent::NewExternalAgentThread", { agent: { custom: { name: "Pier" } } }],
  "f6": "agent::OpenHistory",
};

/** Where Zed draws these while the thread is long enough to fill the panel, and has edits to review. */
export const PLACES = { allow: [722, 522], reject: [724, 570], review: [1019, 647], message: [900, 720] };

export class Zed {
  static async install(world) {
    const zed = new Zed(world);
    const folder = join(world.home, ".config", "zed");
    const tapped = `#!/bin/bash\nexec ${commandLine([COMMAND])} > >(exec tee -a ${commandLine([zed.wirePath])})\n`;
    const Pier = { type: "custom", command: world.write(join(world.dir, "pier"), tapped, 0o755), args: [] };
    world.write(join(folder, "settings.json"), JSON.stringify({ ...SETTINGS, agent_servers: { Pier } }));
    world.write(join(folder, "keymap.json"), JSON.stringify([{ bindings: KEYS }]));

    // With Composite the window stays black.
    const screen = ["-displayfd", "1", "-screen", "0", `${WIDTH}x${HEIGHT}x24`, "-extension", "Composite"];
    for await (const number of zed.spawn("Xvfb", screen, "piped").stdout.pipeThrough(new TextDecoderStream())) {
      zed.env.DISPLAY = `:${number.trim()}`;
      break;
    }
    zed.spawn("openbox", []);
    return zed;
  }

  constructor(world) {
    this.world = world;
    this.wirePath = join(world.dir, "wire.jsonl");
    this.env = {
      ...world.env,
      SHELL: "/bin/bash",
      ZED_ALLOW_EMULATED_GPU: "1",
      ZED_ALLOW_ROOT: "true",
      XDG_RUNTIME_DIR: world.tmp,
      XKB_CONFIG_ROOT: "/usr/share/X11/xkb",
      VK_ICD_FILENAMES: `/usr/share/vulkan/icd.d/lvp_icd.${Deno.build.arch}.json`,
    };
  }

  spawn(program, args, stdout = "null") {
    const options = { args, clearEnv: true, env: this.env, stdout, stderr: "null", detached: true };
    const child = new Deno.Command(program, options).spawn();
    this.world.cleanUps.unshift(() => killTree(child.pid));
    return child;
  }

  async run(program, ...args) {
    const { code, stdout, stderr } = await this.world.run(args.map(String), { command: program, env: this.env });
    if (code !== 0) throw new Error(`${program} failed: ${stderr}`);
    return stdout.trim();
  }

  async start(...files) {
    this.process = this.spawn(ZED, [this.world.cwd, ...files.map((file) => this.world.path(file))]);
    this.window = await eventually(
      () => this.run("xdotool", "search", "--onlyvisible", "--name", basename(this.world.cwd)),
      PATIENCE_MS,
    );
    await this.run("xdotool", "windowsize", this.window, WIDTH, HEIGHT, "windowmove", this.window, 0, 0);
    await this.settled();
  }

  async quit() {
    await this.press("ctrl+q");
    await this.process.status;
  }

  press(...keys) {
    return this.run("xdotool", "key", ...keys);
  }

  click([x, y]) {
    return this.run("xdotool", "mousemove", x, y, "click", 1);
  }

  async type(text) {
    await this.run("xdotool", "type", "--delay", 30, text);
    await this.settled();
  }

  get frames() {
    return (this.world.read(this.wirePath) ?? "").split("\n").slice(0, -1);
  }

  /** Does something, then waits until Pier has sent a message that matches. */
  async until(pattern, act) {
    const from = this.frames.length;
    await act?.();
    const found = () => this.frames.slice(from).find((frame) => pattern.test(frame));
    const frame = await eventually(found, PATIENCE_MS).catch(async () => {
      await this.picture("stuck");
      throw new Error(`Pier never sent ${pattern}. Its last words: ${this.frames.at(-1)}`);
    });
    await this.settled();
    return frame;
  }

  /** Sends a prompt, and waits for the end of its turn or for a question. */
  async say(text, pattern = /"stopReason"|"error":\{|request_permission/) {
    await this.type(text);
    return await this.until(pattern, () => this.press("Return"));
  }

  /** Zed tells nobody that it has drawn, so this waits for a screen that has all but stopped changing. */
  async settled() {
    const look = async () => {
      await new Promise((resolve) => setTimeout(resolve, 600));
      return await this.run("import", "-window", "root", "-resize", "32x20!", "-depth", "4", "-format", "%#", "info:");
    };
    for (let last, tries = 0; tries < 10; tries++) {
      const now = await look();
      if (now === last) return;
      last = now;
    }
  }

  /** Saves a picture of the screen in `PICTURES`, if that is set. */
  async picture(name) {
    const folder = Deno.env.get("PICTURES");
    if (folder) await this.run("import", "-window", "root", join(folder, `${name}.png`));
  }
}
