#!/usr/bin/env node
// Starts Pier's binary for this platform or, in a package built from source, the payload on the `deno` package.
"use strict";
const { spawn } = require("node:child_process");
const { existsSync, readFileSync } = require("node:fs");
const { constants, homedir } = require("node:os");
const { dirname, join } = require("node:path");
const manifest = require("../package.json");

const platform = `${process.platform}-${process.arch}`;
const suffix = process.platform === "win32" ? ".exe" : "";

const env = { ...process.env, PI_ACP_LAUNCHER: __filename, PI_ACP_LAUNCHER_NODE: process.execPath };
const [file, ...args] = manifest.optionalDependencies.deno ? payloadOnDeno() : binary();
// Before the spawn, or a signal in between would end us and leave the child behind.
for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => child.kill(signal));
const child = spawn(file, [...args, ...process.argv.slice(2)], { stdio: "inherit", env });
child.on("exit", (code, signal) => process.exit(code ?? 128 + constants.signals[signal]));
child.on("error", (error) => {
  const needsGlibc = error.code === "ENOENT" && process.platform === "linux";
  fail(`Cannot start ${file}: ${needsGlibc ? "it needs glibc, which Alpine lacks" : error.message}`);
});

function binary() {
  const name = `${manifest.name}-${platform}`;
  if (!manifest.optionalDependencies[name]) {
    const supported = Object.keys(manifest.optionalDependencies).map((key) => key.slice(manifest.name.length + 1));
    fail(`Cannot run ${manifest.name} on ${platform}: it is built for ${supported.join(", ")}`);
  }
  return [join(folderOf(name), "bin", manifest.name + suffix)];
}

function payloadOnDeno() {
  const app = join(__dirname, "..", "dist", "node_modules", "app");
  if (!existsSync(app)) fail(`Cannot find ${app}: install again without --ignore-scripts`);
  // The `deno` package's own command would start a second Node.
  const build = `@deno/${platform}${process.platform === "linux" ? "-glibc" : ""}`;
  const deno = join(folderOf(build, folderOf("deno")), `deno${suffix}`);
  const { flags, variables, savedPrefix, codeCache } = JSON.parse(readFileSync(join(app, "package.json"), "utf8")).deno;
  // Pier puts the user's own values back as it starts.
  for (const [name, value] of Object.entries({ ...variables, DENO_DIR: env.DENO_DIR || join(homedir(), codeCache) })) {
    env[savedPrefix + name] = name in env ? `=${env[name]}` : "unset";
    env[name] = value ?? undefined;
  }
  return [deno, "run", ...flags, join(app, "main.js")];
}

function folderOf(name, from = __dirname) {
  try {
    return dirname(require.resolve(`${name}/package.json`, { paths: [from] }));
  } catch {
    fail(`Cannot find the package ${name}: install again without --omit=optional. On Linux it needs glibc`);
  }
}

function fail(message) {
  console.error(message);
  process.exit(1);
}
