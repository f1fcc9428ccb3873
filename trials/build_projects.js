/** Small projects on real tools and libraries. `fetch` gets their dependencies, outside; `commands` must pass inside. */
const JUNIT = "org.junit.jupiter:junit-jupiter:5.11.4";
const MOCKITO = "org.mockito:mockito-core:5.14.2";
const KOTLIN = "2.2.20";

const JAVA_TEST = `class ATest {
  @org.junit.jupiter.api.Test void works() throws Exception {
    java.io.File.createTempFile("pier", ".txt").delete();
    org.junit.jupiter.api.Assertions.assertEquals(0, org.mockito.Mockito.mock(java.util.UUID.class).version());
  }
}`;
const KOTLIN_TEST = `class Shut { fun size() = 1 }
class ATest {
  @org.junit.jupiter.api.Test fun works() {
    java.io.File.createTempFile("pier", ".txt").delete()
    org.junit.jupiter.api.Assertions.assertEquals(0, org.mockito.Mockito.mock(Shut::class.java).size())
  }
}`;

const xml = (tag, name, more = "") => {
  const [group, artifact, version] = name.split(":");
  return `<${tag}><groupId>${group}</groupId><artifactId>${artifact}</artifactId><version>${version}</version>${more}</${tag}>`;
};
const pom = (dependencies, plugins = "") =>
  xml(
    "project",
    "example:a:1",
    `<modelVersion>4.0.0</modelVersion>
  <properties><maven.compiler.source>17</maven.compiler.source><maven.compiler.target>17</maven.compiler.target></properties>
  <dependencies>${[JUNIT, MOCKITO, ...dependencies].map((name) => xml("dependency", name)).join("")}</dependencies>
  <build><plugins>${xml("plugin", "org.apache.maven.plugins:maven-surefire-plugin:3.5.2")}${plugins}</plugins></build>`,
  );
const KOTLIN_PLUGIN = xml(
  "plugin",
  `org.jetbrains.kotlin:kotlin-maven-plugin:${KOTLIN}`,
  "<executions><execution><goals><goal>test-compile</goal></goals></execution></executions>",
);

const gradle = (plugin) => ({
  "settings.gradle": "pluginManagement { repositories { mavenCentral() } }",
  "build.gradle": `plugins { ${plugin} }
    repositories { mavenCentral() }
    dependencies { testImplementation '${JUNIT}', '${MOCKITO}'; testRuntimeOnly 'org.junit.platform:junit-platform-launcher' }
    test { useJUnitPlatform(); outputs.upToDateWhen { false } }`,
});

const NODE_PROJECT = {
  "package.json": JSON.stringify({
    type: "module",
    scripts: { test: "vitest run && tsx a.ts", build: "tsc --noEmit --skipLibCheck a.ts" },
    devDependencies: { vitest: "3", vite: "6", tsx: "4", typescript: "5" },
  }),
  "pnpm-workspace.yaml": "allowBuilds: { esbuild: true }\n",
  "a.ts": "export const one: number = 1;",
  "a.test.ts":
    'import { expect, test } from "vitest"; import { one } from "./a"; test("one", () => expect(one).toBe(1));',
};
const PYTHON_TEST = "def test_it(tmp_path):\n    (tmp_path / 'a').write_text('x')\n";

export const PROJECTS = {
  "Maven and Java": {
    needs: "mvn",
    files: { "pom.xml": pom([]), "src/test/java/ATest.java": JAVA_TEST },
    fetch: "mvn -q -B clean install && mvn -q -B clean",
    commands: ["mvn -B test", "mvn -B clean package"],
    withOverlays: ["mvn -B install"],
  },
  "Maven and Kotlin": {
    needs: "mvn",
    files: {
      "pom.xml": pom([`org.jetbrains.kotlin:kotlin-stdlib:${KOTLIN}`], KOTLIN_PLUGIN),
      "src/test/java/ATest.kt": KOTLIN_TEST,
    },
    fetch: "mvn -q -B test && rm -r target",
    commands: ["mvn -B test"],
  },
  "Gradle and Java": {
    needs: "gradle",
    files: { ...gradle("id 'java'"), "src/test/java/ATest.java": JAVA_TEST },
    fetch: "gradle -q test",
    commands: ["gradle build", "gradle test"],
    timed: "gradle test",
  },
  "Gradle and Kotlin": {
    needs: "gradle",
    files: { ...gradle(`id 'org.jetbrains.kotlin.jvm' version '${KOTLIN}'`), "src/test/kotlin/ATest.kt": KOTLIN_TEST },
    fetch: "gradle -q test && rm -r build",
    commands: ["gradle test"],
  },
  npm: {
    needs: "npm",
    files: NODE_PROJECT,
    fetch: "npm install",
    commands: ["npm test", "npm run build", "npx tsx a.ts"],
  },
  pnpm: { needs: "pnpm", files: NODE_PROJECT, fetch: "pnpm install", commands: ["pnpm test", "pnpm build"] },
  pytest: {
    needs: "python3",
    files: { "test_a.py": PYTHON_TEST },
    fetch: "python3 -m venv .venv && .venv/bin/pip -q install pytest pytest-xdist",
    commands: [".venv/bin/pytest -n 2", "source .venv/bin/activate && python -m pytest"],
  },
  uv: {
    needs: "uv",
    files: {
      "test_a.py": PYTHON_TEST,
      "pyproject.toml": '[project]\nname = "a"\nversion = "1"\nrequires-python = ">=3.11"\ndependencies = ["pytest"]\n',
    },
    fetch: "uv sync",
    commands: ["uv run pytest"],
  },
  "cargo, in a member of a workspace": {
    needs: "cargo",
    cwd: "a",
    files: {
      "Cargo.toml": '[workspace]\nmembers = ["a"]\nresolver = "2"\n',
      "a/Cargo.toml": '[package]\nname = "a"\nedition = "2021"\n[dependencies]\nitoa = "1"\n',
      "a/src/lib.rs": '#[test] fn works() { assert_eq!(itoa::Buffer::new().format(1), "1"); }',
    },
    fetch: "cargo check",
    commands: ["cargo build", "cargo test"],
  },
  go: {
    needs: "go",
    files: {
      "go.mod": "module a\ngo 1.21\nrequire github.com/google/uuid v1.6.0\n",
      "a_test.go":
        'package a\nimport ("testing"; "github.com/google/uuid")\nfunc TestA(t *testing.T) { t.TempDir(); uuid.New() }\n',
    },
    fetch: "go mod tidy && go vet",
    commands: ["go test ./...", "go test -count=1 ./..."],
  },
};
