#!/usr/bin/env node
// Starts Pier's binary for this platform or, in a package built from source, the payload on the `deno` package.
"use strict";
const { existsSync, readFileSync } = require("node:fs");
const { constants, homedir } = require("node:os");
const { dirname, join } = require("node:path");
const manifest = require("../package.json");

const isWindows = process.platform === "win32";
const platform = `${process.platform}-${process.arch}`;
const suffix = isWindows ? ".exe" : "";
const GLIBC_LOADERS = { "linux-x64": "/lib64/ld-linux-x86-64.so.2", "linux-arm64": "/lib/ld-linux-aarch64.so.1" };
const lacksGlibc = platform in GLIBC_LOADERS && !existsSync(GLIBC_LOADERS[platform]);

const env = { ...process.env, PI_ACP_LAUNCHER: __filename, PI_ACP_LAUNCHER_NODE: process.execPath };
const [file, ...ownArgs] = manifest.optionalDependencies.deno ? payloadOnDeno() : binary();
const args = [...ownArgs, ...process.argv.slice(2)];
if (!existsSync(file)) fail(`Cannot find ${file}: install again`);
// Node aborts if this fails, so a program that may not start is left to `spawn`, which says why.
if (process.execve && !isWindows && !lacksGlibc && isExecutable(file)) process.execve(file, [file, ...args], env);
else runAsChild();

function runAsChild() {
  // Before the spawn, or a signal in between would end us and leave the child behind.
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) {
    // Windows sends Ctrl-C to the child too, and `kill` would end it before it can tidy up.
    process.on(signal, () => isWindows || child.kill(signal));
  }
  const child = require("node:child_process").spawn(file, args, { stdio: "inherit", env });
  child.on("exit", (code, signal) => process.exit(code ?? 128 + constants.signals[signal]));
  child.on("error", (error) => {
    const cause = error.code === "ENOENT" && lacksGlibc ? "it needs glibc, which this system lacks" : error.message;
    fail(`Cannot start ${file}: ${cause}`);
  });
}

function binary() {
  const scope = `@${manifest.name}/`;
  if (!manifest.optionalDependencies[scope + platform]) {
    const supported = Object.keys(manifest.optionalDependencies).map((name) => name.slice(scope.length));
    fail(`Cannot run ${manifest.name} on ${platform}: it is built for ${supported.join(", ")}`);
  }
  env.PI_ACP_FROM_NPM = "1";
  return [join(folderOf(scope + platform), "bin", manifest.name + suffix)];
}

function payloadOnDeno() {
  const app = join(__dirname, "..", "dist", "node_modules", "app");
  if (!existsSync(app)) fail(`Cannot find ${app}, as npm did not run the build: see "Getting Pier" in docs/editors.md`);
  // The `deno` package's own command would start a second Node.
  const build = `@deno/${platform}${process.platform === "linux" ? "-glibc" : ""}`;
  const deno = join(folderOf(build, folderOf("deno")), `deno${suffix}`);
  const { flags, variables, savedPrefix, codeCache } = JSON.parse(readFileSync(join(app, "package.json"), "utf8")).deno;
  // Pier puts the user's own values back as it starts.
  for (const [name, value] of Object.entries({ ...variables, DENO_DIR: env.DENO_DIR || join(homedir(), codeCache) })) {
    env[savedPrefix + name] = name in env ? `=${env[name]}` : "unset";
    if (value === null) delete env[name];
    else env[name] = value;
  }
  return [deno, "run", ...flags, join(app, "main.js")];
}

function folderOf(name, from = __dirname) {
  try {
    return dirname(require.resolve(`${name}/package.json`, { paths: [from] }));
  } catch {
    const remedy = lacksGlibc ? "it needs glibc, which this system lacks" : "install again without --omit=optional";
    fail(`Cannot find the package ${name}: ${remedy}`);
  }
}

function isExecutable(path) {
  const { accessSync, constants: { X_OK } } = require("node:fs");
  try {
    accessSync(path, X_OK);
    return true;
  } catch {
    return false;
  }
}

function fail(message) {
  console.error(message);
  process.exit(1);
}
