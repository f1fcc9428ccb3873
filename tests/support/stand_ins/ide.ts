/** A stand-in for a JetBrains IDE's MCP server. It checks the token and the project, and really edits files. */
import { dirname, join, relative, resolve } from "node:path";
import type { McpServerStdio } from "@agentclientprotocol/sdk/unstable";
import { applyPatch, parsePatch } from "diff";
import { lineSplitter } from "../../../src/base/lines.ts";
import type { Frame, Json } from "../connection.ts";
import { denoArgs, pairs } from "./mcp.ts";

export const TOKEN = "ide-token-canary";

const COMMON =
  "get_all_open_file_paths open_file_in_editor:filePath create_new_file:pathInProject,text get_file_problems:filePath,errorsOnly " +
  "rename_refactoring:pathInProject,symbolName,newName build_project execute_terminal_command:command execute_tool:command xdebug_get_stack jvm_debug_pause invoke_ide_action";
const EDIT_BY_TEXT = "replace_text_in_file:pathInProject,oldText,newText";
export const RELEASES = {
  "2025.2": `${COMMON} ${EDIT_BY_TEXT} get_file_text_by_path:pathInProject search_in_files_by_text:searchText`,
  "2026.1": `${COMMON} ${EDIT_BY_TEXT} read_file:file_path,start_line search_text:q search_in_files_by_text:searchText`,
  "2026.2": `${COMMON} read_file:file_path,offset search_text:q apply_patch:input,patch lint_files:files`,
};

/** A tool's arguments, taken on trust: a call that lacks one fails, and the failure is its result. */
type Input = Record<string, string> & { files: string[] };

interface Params {
  protocolVersion: string;
  name: string;
  arguments: Input;
}

export class Ide {
  readonly root: string;
  routerOnly: boolean;
  sseOnly: boolean;
  catalog: { name: string; description: string; inputSchema: Json }[];
  port?: number;
  /** Each call that reached a tool: its name and arguments. */
  calls: { name: string; input: Input }[] = [];
  #server!: Deno.HttpServer<Deno.NetAddr>;
  #stop!: AbortController;

  constructor(root: string, { tools = RELEASES["2026.2"], routerOnly = false, sseOnly = false } = {}) {
    this.root = root;
    this.routerOnly = routerOnly;
    this.sseOnly = sseOnly;
    this.catalog = tools.split(" ").map((entry) => {
      const [name, args = ""] = entry.split(":");
      const properties = Object.fromEntries(
        [...args.split(",").filter(Boolean), "projectPath"].map((arg) => [arg, {}]),
      );
      return { name, description: name, inputSchema: { type: "object", properties } };
    });
  }

  start(port = this.port ?? 0): this {
    let events: ReadableStreamDefaultController<string>;
    this.#stop = new AbortController();
    this.#server = Deno.serve(
      { hostname: "127.0.0.1", port, onListen() {}, signal: this.#stop.signal },
      async (request) => {
        const { pathname } = new URL(request.url);
        if (request.headers.get("IJ_MCP_AUTH_TOKEN") !== TOKEN) return new Response(null, { status: 401 });
        if (pathname === "/sse") {
          const body = new ReadableStream<string>({
            start: (controller) =>
              (events = controller).enqueue("event: endpoint\r\ndata: /message?sessionId=1\r\n\r\n"),
          });
          return new Response(body.pipeThrough(new TextEncoderStream()), {
            headers: { "content-type": "text/event-stream" },
          });
        }
        if (request.method !== "POST" || (pathname === "/stream" && this.sseOnly)) {
          return new Response(null, {
            status: this.sseOnly ? 404 : 405,
          });
        }
        const answer = this.answer(await request.json());
        if (answer && pathname === "/stream") return Response.json(answer);
        if (answer) events.enqueue(`event: message\r\ndata: ${JSON.stringify(answer)}\r\n\r\n`);
        return new Response(null, { status: 202 });
      },
    );
    this.port = this.#server.addr.port;
    return this;
  }

  async stop(): Promise<void> {
    this.#stop.abort();
    await this.#server.finished;
  }

  /** The entry that the IDE passes in `session/new`. Its command serves the project too, or else exits in silence. */
  descriptor({ commandWorks = false, root = this.root } = {}): McpServerStdio {
    const env = pairs({
      DENO_NO_UPDATE_CHECK: "1",
      IJ_MCP_SERVER_PROJECT_PATH: root,
      IJ_MCP_SERVER_PORT: `${this.port}`,
      IJ_MCP_AUTH_TOKEN: TOKEN,
    });
    return {
      name: "idea",
      env,
      ...commandWorks
        ? { command: Deno.execPath(), args: denoArgs("tests/support/stand_ins/ide.ts") }
        : { command: "true", args: [] },
    };
  }

  called(name: string): Input[] {
    return this.calls.filter((call) => call.name === name).map(({ input }) => input);
  }

  answer({ id, method, params }: Frame<Params>): Frame | undefined {
    if (id === undefined) return undefined;
    const results: Record<string, () => Json> = {
      "initialize": () => ({
        protocolVersion: params!.protocolVersion,
        capabilities: { tools: { listChanged: true } },
        serverInfo: { name: "IntelliJ IDEA MCP Server", version: "1" },
      }),
      "tools/list": () => ({ tools: this.catalog.filter(({ name }) => !this.routerOnly || name === "execute_tool") }),
      "tools/call": () => this.#result(params!.name, params!.arguments),
    };
    return { jsonrpc: "2.0", id, result: results[method!]?.() ?? {} };
  }

  #result(name: string, { projectPath, ...input }: Input): Json {
    const text = (text: string, more?: Json) => ({ content: [{ type: "text", text }], ...more });
    try {
      if (relative(this.root, projectPath).startsWith("..")) {
        throw new Error(
          `No such project. Currently open projects: ${JSON.stringify({ projects: [{ path: this.root }] })}`,
        );
      }
      const value = name === "execute_tool" ? this.#run(...parseCommand(input.command)) : this.#run(name, input);
      if (typeof value !== "object") return text(value ?? "[success]");
      return text(JSON.stringify(value), name === "execute_tool" ? {} : { structuredContent: value });
    } catch (error) {
      return text((error as Error).message, { isError: true });
    }
  }

  #run(name: string, input: Input): string | Json | void {
    if (!this.catalog.some((tool) => tool.name === name)) {
      throw new Error(`Tool '${name}' not found. Available tools: ${this.catalog.map(({ name }) => name).join(", ")}`);
    }
    this.calls.push({ name, input });
    const path = input.file_path ?? input.pathInProject ?? input.filePath;
    const holding = (text: string) => this.#files().filter((file) => this.#read(file).includes(text));
    const problems = (file: string) =>
      this.#read(file).includes("oops") ? [{ severity: "ERROR", description: "Unresolved oops", line: 1 }] : [];
    switch (name) {
      case "read_file":
      case "get_file_text_by_path":
        return this.#read(path);
      case "search_text":
      case "search_in_files_by_text":
        return {
          [input.q ? "items" : "entries"]: holding(input.q ?? input.searchText).map((filePath) => ({ filePath })),
        };
      case "create_new_file":
        return this.#write(path, input.text);
      case "replace_text_in_file":
        return this.#write(path, this.#read(path).replaceAll(input.oldText, input.newText));
      case "rename_refactoring":
        for (const file of holding(input.symbolName)) {
          this.#write(file, this.#read(file).replaceAll(input.symbolName, input.newName));
        }
        return "Successfully renamed";
      case "apply_patch":
        return this.#patch(input.input ?? input.patch);
      case "get_file_problems":
        return { filePath: path, errors: problems(path) };
      case "lint_files":
        return {
          items: input.files.map((filePath) => ({ filePath, problems: problems(filePath) })).filter(({ problems }) =>
            problems.length
          ),
        };
    }
  }

  #patch(patch: string): string {
    const change = (path: string, text: string | false) => {
      if (text === false) throw new Error(`${path}: Hunk context not found`);
      this.#write(path, text);
    };
    const operations = /^(--- |diff --git )/m.test(patch)
      ? parsePatch(patch).map((file) => () =>
        change(file.newFileName!.slice(2), applyPatch(this.#read(file.newFileName!.slice(2)), file))
      )
      : [...patch.matchAll(/^\*\*\* (Add|Update|Delete) File: (.+)\n((?:[^*].*\n)*)/gm)].map(
        ([, verb, path, body]) => () => {
          const side = (marks: string) =>
            body.split("\n").filter((line) => marks.includes(line[0])).map((line) => `${line.slice(1)}\n`).join("");
          if (verb === "Delete") return Deno.removeSync(resolve(this.root, path));
          change(
            path,
            verb === "Add"
              ? side("+")
              : this.#read(path).includes(side(" -")) && this.#read(path).replace(side(" -"), () => side(" +")),
          );
        },
      );
    const errors = operations.flatMap((operation) => {
      try {
        operation();
        return [];
      } catch (error) {
        return (error as Error).message;
      }
    });
    return [`${operations.length - errors.length} out of ${operations.length} operations applied.`, ...errors].join(
      "\n",
    );
  }

  #files(folder = ""): string[] {
    return [...Deno.readDirSync(join(this.root, folder))].flatMap(({ name, isFile, isDirectory }) =>
      isFile ? join(folder, name) : isDirectory ? this.#files(join(folder, name)) : []
    ).sort();
  }

  #read(path: string): string {
    return Deno.readTextFileSync(resolve(this.root, path));
  }

  #write(path: string, text: string): void {
    Deno.mkdirSync(dirname(resolve(this.root, path)), { recursive: true });
    Deno.writeTextFileSync(resolve(this.root, path), text);
  }
}

function parseCommand(command: string): [name: string, input: Input] {
  const [name, ...words] = command.match(/(?:'[^']*'|"[^"]*"|[^\s'"])+/g)!.map((word) =>
    word.replace(/'([^']*)'|"([^"]*)"/g, "$1$2")
  );
  const valueOf = (word: string): unknown => word.startsWith("[") ? JSON.parse(word) : word;
  return [
    name,
    Object.fromEntries(
      words.flatMap((word, index) => index % 2 ? [] : [[word.slice(2), valueOf(words[index + 1])]]),
    ) as Input,
  ];
}

if (import.meta.main) {
  const ide = new Ide(Deno.env.get("IJ_MCP_SERVER_PROJECT_PATH")!);
  const feed = lineSplitter((line) =>
    [ide.answer(JSON.parse(line)) ?? []].flat().forEach((answer) => console.log(JSON.stringify(answer)))
  );
  for await (const chunk of Deno.stdin.readable) feed(chunk);
}
