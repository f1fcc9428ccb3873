/** A JetBrains IDE as a feature: how far it stands in for pi's own tools, by the mode and by its health. @module */
import { abortable, ignore, within } from "../../base/async.ts";
import { Failure, messageOf } from "../../base/failure.ts";
import { plural } from "../../base/text.ts";
import type { Input } from "../../channel/protocol.ts";
import { EDITING_TOOLS, READING_TOOLS } from "../../permissions/action.ts";
import type { Card, Ending } from "../../session/events.ts";
import type { Feature } from "../../session/feature.ts";
import type { FeatureTool } from "../../session/tool.ts";
import { describeCall } from "../../session/transcript/cards.ts";
import type { Turn, TurnKind } from "../../session/turn/turn.ts";
import type { Connection } from "../mcp/connection.ts";
import { FIRST_PROMPT_WAIT_MS, McpHub } from "../mcp/hub.ts";
import { inspect } from "./after_turn.ts";
import { effectOf } from "./catalog.ts";
import { declaredRoot, IDE_SERVERS } from "./descriptor.ts";
import { refuseOutside } from "./edits.ts";
import { describeIdeCall, type IdeTool, ideTools, pathsOf } from "./ide_tools.ts";
import { type IdeParts, IdeProject } from "./project.ts";
import { SKILL_READER, skillReader } from "./skill_reader.ts";

export interface IdeSettings {
  ideMode: "off" | "assist" | "prefer" | "required";
  ideExtraTools?: string[];
  ideInspect: boolean;
  ideMutations: boolean;
}

const FILE_TOOLS = [...READING_TOOLS, ...EDITING_TOOLS];
const CHECK_MS = 2000;
/** How long a prompt that can do without the IDE waits for its return. */
const RETURN_MS = 500;

const ASSIST = "The ide_ tools reach the user's IDE. It does better than text tools at finding symbols and their " +
  "usages, renaming, building and running configurations, so use it for those.";
const DRIVE =
  "Read, search, create and edit the project's files only with the ide_ tools, never with shell commands. " +
  `Read skills and images with ${SKILL_READER}.`;

export class Ide implements Feature {
  #found?: { project: IdeProject; tools: IdeTool[] };
  /** Why the IDE cannot stand in for pi's tools, as the user was last told. */
  #problem?: string;
  #checking?: Promise<string | undefined>;
  /** The last turn that began with the IDE in charge of edits. */
  #watched?: Turn;

  constructor(
    private readonly parts: IdeParts,
    private readonly settings: IdeSettings,
    private readonly mcp: Pick<McpHub, "connections">,
  ) {}

  async beforeTurn(turn: Turn, kind: TurnKind): Promise<void> {
    if (kind !== "prompt") return;
    const { ideMode, ideMutations } = this.settings;
    const connection = this.#connection;
    if (!connection && ideMode !== "required") return void (this.#found = undefined);
    const relied = ideMode === "prefer" || ideMode === "required";
    // The hub has just begun another attempt. A first one has had its time already.
    const retry = connection?.problem ? connection.connecting : undefined;
    if (retry) await abortable(within(relied ? FIRST_PROMPT_WAIT_MS : RETURN_MS, retry), turn.signal);
    const problem = await abortable(this.#check(), turn.signal);
    if (problem && ideMode === "required") {
      throw new Failure("request", `Cannot work without the IDE, as PI_ACP_IDE_MODE is "required", and ${problem}`);
    }
    if (ideMode === "prefer" && problem !== this.#problem) {
      const title = problem
        ? "pi is using its own file tools instead of the IDE's"
        : "pi is using the IDE's file tools again";
      this.parts.out.notify(problem ? "warning" : "info", title, problem && `The IDE cannot be used: ${problem}`);
    }
    this.#problem = problem;
    if (this.#drives && ideMutations) this.#watched = turn;
  }

  async afterTurn(turn: Turn, { reason }: Ending): Promise<void> {
    const { parts } = this;
    const { ideMode, ideInspect } = this.settings;
    if (parts.self.depth > 0) return;
    const edited = [...turn.edited.keys()];
    const others = edited.filter((path) => this.#watched === turn && turn.edited.get(path) === "other").sort();
    if (others.length > 0) {
      turn.facts.mutationViolations = others;
      const names = others.slice(0, 20).map((path) => parts.workplace.roots.display(path));
      parts.out.notify("warning", `${plural(others.length, "file")} changed outside the IDE`, names.join("\n"));
    }
    if (ideMode === "off" || !ideInspect || reason === "cancelled" || turn.goesOn || !this.#project) return;
    await inspect(parts, this.#project, edited, turn.signal);
  }

  tools(): FeatureTool[] {
    // The IDE has come back, or changed its tools, in the middle of a turn.
    if (!this.#project && this.#connection?.link && this.#found && !this.#checking) {
      this.#check().then(() => this.parts.conversation.syncSoon(), ignore);
    }
    return [
      ...this.#project && this.#found ? this.#found.tools : [],
      ...this.#withdraws ? [skillReader(this.parts)] : [],
    ];
  }

  loadout: Feature["loadout"] = () => {
    const project = this.#project;
    const guidance = !project || this.settings.ideMode === "off"
      ? ""
      : `${this.#drives ? `${DRIVE} ` : ""}${ASSIST} Its paths are relative to ${project.root}.`;
    return { withdrawn: this.#withdraws ? FILE_TOOLS : [], sections: { ide: guidance } };
  };

  veto(name: string, input: Input): string | undefined {
    const { parts } = this;
    if (this.#withdraws && FILE_TOOLS.includes(name)) return `The ${name} tool is withdrawn: use the IDE's tools`;
    const tool = this.#found?.tools.find((tool) => tool.name === name)?.original;
    if (!tool || !this.#found) return undefined;
    const paths = pathsOf(this.#found.project, tool, input);
    if (effectOf(tool) === "edit") return refuseOutside(parts, paths);
    const outside = this.settings.ideMode === "required" &&
      paths.find((path) => !parts.workplace.territory.isReadable(path));
    return outside ? `${outside} is outside the session's folders` : undefined;
  }

  describe(name: string, input: Input | undefined): Partial<Card> | undefined {
    const { parts } = this;
    if (name === SKILL_READER) return describeCall(parts.workplace.roots, "read", input);
    if (!name.startsWith("ide_")) return undefined;
    const root = this.#found?.project.root ?? parts.workplace.setup.mcpServers.map(declaredRoot).find(Boolean) ??
      parts.workplace.roots.cwd;
    return describeIdeCall(root, parts.workplace.roots, name, input);
  }

  get #connection(): Connection | undefined {
    const claimed = this.mcp.connections.filter(IDE_SERVERS.claims);
    return claimed.find(({ link }) => link) ?? claimed[0];
  }

  /** The IDE, while it is connected and on this project. */
  get #project(): IdeProject | undefined {
    return this.#found?.project.current ? this.#found.project : undefined;
  }

  get #drives(): boolean {
    return ["prefer", "required"].includes(this.settings.ideMode) && this.#project?.lacks.length === 0;
  }

  get #withdraws(): boolean {
    return this.#drives || this.settings.ideMode === "required";
  }

  /** Asks the IDE how it is, and gives what keeps it from standing in for pi's tools. */
  #check(): Promise<string | undefined> {
    const { parts } = this;
    const connection = this.#connection;
    const look = async (): Promise<string | undefined> => {
      try {
        if (!connection) throw new Error('the editor has not passed its MCP server: switch on "use_idea_mcp"');
        if (!connection.link) {
          throw new Error(`it does not answer${connection.problem ? `: ${connection.problem}` : ""}`);
        }
        const project = await IdeProject.find(connection, parts.workplace.roots.cwd, {
          caller: parts,
          signal: AbortSignal.timeout(CHECK_MS),
        });
        const { ideMode, ideExtraTools: extra = [] } = this.settings;
        const drives = ["prefer", "required"].includes(ideMode) && project.lacks.length === 0;
        this.#found = { project, tools: ideTools(parts, project, { extra, drives, strict: ideMode === "required" }) };
        return project.lacks.length > 0 ? `it offers no tool to ${project.lacks.join(", ")}` : undefined;
      } catch (error) {
        this.#found = undefined;
        return messageOf(error);
      }
    };
    return this.#checking ??= look().finally(() => this.#checking = undefined);
  }
}
