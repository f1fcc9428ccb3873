/**
 * What build tools need in order to work in the sandbox. Invariant: no remedy lets a write reach what other projects share.
 * An overlay starts as the folder is, and all that is written to it is thrown away. @module
 */
import { basename, dirname, join } from "node:path";
import { listDir } from "../../base/disk.ts";
import { type Environment, homeDir } from "../../base/environment.ts";
import { unlessThrown } from "../../base/failure.ts";
import { payloadPath } from "../../base/self.ts";
import { lstat } from "../file_state.ts";
import { expandGlob } from "../glob.ts";
import { exists, isWithin, realPath } from "../roots.ts";

export interface Allowances {
  env: Environment;
  overlays: string[];
  /** Inside an overlay, the project's own caches, which are really written. */
  kept: string[];
  writable: string[];
  readOnly: string[];
}

interface Place {
  env: Environment;
  scratch: string;
  writable: string[];
  packages: string[];
}

interface Remedy {
  /** Variables that it always needs. */
  env?(place: Place): Environment;
  /** A shared folder that it insists on writing to, which gets an overlay. */
  cache?(env: Environment): string;
  /** The variables that do instead where there can be none. */
  otherwise?(own: string, shared: string, env: Environment): Environment;
}

const home = (...parts: string[]): string => join(homeDir(), ...parts);
const userCache = (env: Environment, name: string): string =>
  join(Deno.build.os === "darwin" ? home("Library", "Caches") : env.XDG_CACHE_HOME || home(".cache"), name);
const gradleHome = (env: Environment): string => env.GRADLE_USER_HOME || home(".gradle");
const adding = (env: Environment, name: string, option: string): Environment => ({
  [name]: `${env[name] ?? ""} ${option}`.trim(),
});

const REMEDIES: Record<string, Remedy> = {
  "every program": { env: ({ scratch }) => ({ TMPDIR: scratch }) },
  java: {
    env: ({ env, scratch }) => {
      const agent = byteBuddyAgent(env);
      const options = [
        // It ignores TMPDIR.
        `-Djava.io.tmpdir=${scratch}`,
        // Kotlin's compiler keeps the files of its daemon in the home folder.
        `-Dkotlin.daemon.options=runFilesPath=${join(scratch, ".kotlin")}`,
        // Mockito cannot attach its agent without a socket, so that is loaded beforehand.
        ...agent ? [`-javaagent:${agent}`] : [],
      ];
      return adding(env, "JAVA_TOOL_OPTIONS", options.map((option) => `"${option}"`).join(" "));
    },
  },
  // A daemon outside may hold the locks in the project's own cache, and could not be asked to let go.
  gradle: {
    env: ({ env, scratch }) =>
      adding(env, "GRADLE_OPTS", `"-Dorg.gradle.projectcachedir=${join(scratch, "gradle-project")}"`),
    cache: gradleHome,
    otherwise(own, shared) {
      shareDistributions(own, shared);
      return { GRADLE_USER_HOME: own, GRADLE_RO_DEP_CACHE: join(shared, "caches") };
    },
  },

  maven: {
    cache: () => home(".m2"),
    // Maven before 3.9 ignores this variable, and builds from a repository that it cannot write.
    otherwise: (own, shared, env) =>
      adding(env, "MAVEN_ARGS", `-Dmaven.repo.local=${own} -Dmaven.repo.local.tail=${join(shared, "repository")}`),
  },
  go: { cache: (env) => env.GOCACHE || userCache(env, "go-build"), otherwise: (own) => ({ GOCACHE: own }) },
  uv: {
    env: () => ({ UV_OFFLINE: "1" }),
    cache: (env) => env.UV_CACHE_DIR || join(env.XDG_CACHE_HOME || home(".cache"), "uv"),
    otherwise: (own) => ({ UV_CACHE_DIR: own, UV_NO_SYNC: "1" }),
  },
  npm: {
    env: () => ({ npm_config_update_notifier: "false" }),
    cache: (env) => env.npm_config_cache || home(".npm"),
    otherwise: (own) => ({ npm_config_cache: own }),
  },
  // Finding its store read-only, it would take another, and install everything again.
  pnpm: { env: () => ({ pnpm_config_verify_deps_before_run: "false", pnpm_config_update_notifier: "false" }) },
  // It stops if it cannot listen on a socket file, though it works without.
  tsx: {
    env: ({ env }) => adding(env, "NODE_OPTIONS", `--require ${JSON.stringify(payloadPath("sandbox", "tsx.cjs"))}`),
  },
};

/** By the file that marks the top of a build, the folders that it writes there even when only a part is built. */
const OUTPUTS: Record<string, string[]> = {
  "Cargo.toml": ["target"],
  "pom.xml": ["target"],
  "settings.gradle": ["build", ".kotlin"],
  "settings.gradle.kts": ["build", ".kotlin"],
};
const PROJECT_CACHES = [".cache", ".vite", ".vite-temp", ".vitest", ".tmp"];
const STORES = [".pnpm", ".deno", ".bun", "lib", "lib64", "bin"];

export async function allowancesFor(place: Place, canOverlay: (path: string) => Promise<boolean>): Promise<Allowances> {
  const allowances: Allowances = {
    env: {},
    overlays: [],
    kept: [],
    writable: place.writable.flatMap(outputsAbove),
    readOnly: [],
  };
  const overlaid = async (path: string): Promise<boolean> => {
    const can = isFolder(path) && await canOverlay(path);
    if (can) allowances.overlays.push(path);
    return can;
  };
  await Promise.all(
    Object.entries(REMEDIES).map(async ([name, { env, cache, otherwise }]) => {
      Object.assign(allowances.env, env?.(place));
      const shared = cache && realPath(cache(place.env));
      if (!shared || place.writable.some((root) => isWithin(root, shared)) || await overlaid(shared)) return;
      Object.assign(allowances.env, otherwise?.(join(place.scratch, `.${name}`), shared, place.env));
    }),
  );
  for (const folder of place.packages) {
    if (await overlaid(folder)) {
      allowances.kept.push(...PROJECT_CACHES.map((name) => join(folder, name)).filter(isFolder));
    } else allowances.readOnly.push(...hasHardLinks(folder) ? [folder] : STORES.map((name) => join(folder, name)));
  }
  return allowances;
}

/** Not a link to one, which could lead anywhere. */
function isFolder(path: string): boolean {
  return unlessThrown(() => lstat(path)?.isDirectory) ?? false;
}

/** By a sample of the packages that lie in the folder itself. */
function hasHardLinks(folder: string): boolean {
  const packages = listDir(folder).filter(({ name, isDirectory }) => isDirectory && !name.startsWith(".")).slice(0, 20);
  return packages.some(({ name }) =>
    listDir(join(folder, name)).slice(0, 5).some((file) =>
      file.isFile && (lstat(join(folder, name, file.name))?.nlink ?? 1) > 1
    )
  );
}

/** Only for a root that is a part of that build, as its own file of the same tool shows. */
function outputsAbove(root: string): string[] {
  const outputs: string[] = [];
  for (let folder = root; !exists(join(folder, ".git")) && !isWithin(dirname(folder), homeDir());) {
    folder = dirname(folder);
    for (const [marker, names] of Object.entries(OUTPUTS)) {
      const isPart = exists(join(folder, marker)) && exists(join(root, marker.replace("settings", "build")));
      if (isPart) outputs.push(...names.map((name) => join(folder, name)).filter(isFolder));
    }
  }
  return outputs;
}

function byteBuddyAgent(env: Environment): string | undefined {
  const places = [
    [home(".m2", "repository", "net", "bytebuddy", "byte-buddy-agent"), "*/byte-buddy-agent-*.jar"],
    [join(gradleHome(env), "caches/modules-2/files-2.1/net.bytebuddy/byte-buddy-agent"), "*/*/byte-buddy-agent-*.jar"],
  ];
  const jars = places.flatMap(([folder, pattern]) =>
    expandGlob(pattern, folder, true)?.map((name) => join(folder, name)) ?? []
  );
  return jars.filter((jar) => /\d\.jar$/.test(jar)).sort((a, b) =>
    basename(b).localeCompare(basename(a), "en", { numeric: true })
  )[0];
}

/** Gradle's wrapper takes a lock beside the distribution that it runs, so each gets a folder of links. */
function shareDistributions(own: string, shared: string): void {
  if (exists(own)) return;
  const distributions = expandGlob("wrapper/dists/*/*/*", shared, true)?.filter((path) => !path.endsWith(".lck")) ?? [];
  const setUp = ["init.d", "init.gradle", "jdks"].filter((name) => exists(join(shared, name)));
  for (const path of [...distributions, ...setUp]) {
    Deno.mkdirSync(dirname(join(own, path)), { recursive: true });
    Deno.symlinkSync(join(shared, path), join(own, path));
  }
}
