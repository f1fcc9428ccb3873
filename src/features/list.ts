/** Every feature. A new one is one more entry here, with the other features that it needs as its arguments. @module */
import type { SessionContext } from "../session/context.ts";
import type { Feature } from "../session/feature.ts";
import { SubagentSlots } from "./background/subagent.ts";
import { Tasks } from "./background/tasks.ts";
import { diffCommand } from "./changes/diff.ts";
import { undoCommands } from "./changes/undo.ts";
import { watchChanges } from "./changes/watch.ts";
import { settingCommands } from "./commands/settings.ts";
import { sideRequests } from "./commands/side_requests.ts";
import { statusCommands } from "./commands/status.ts";
import { treeCommands } from "./commands/tree.ts";
import { dialogs } from "./dialogs.ts";
import { Goal } from "./goal.ts";
import { groundRules } from "./ground_rules.ts";
import { IDE_SERVERS } from "./ide/descriptor.ts";
import { Ide, type IdeSettings } from "./ide/ide.ts";
import { Instructions } from "./instructions.ts";
import { McpHub } from "./mcp/hub.ts";
import { plan } from "./plan.ts";
import { Resources } from "./resources/resources.ts";
import { stdin } from "./stdin.ts";
import { Title } from "./title.ts";
import { trust } from "./trust.ts";
import { Usage } from "./usage.ts";

/** Those that the editor's requests, or a subagent's features, reach by name. */
export type Features = Record<string, Feature> & {
  goal: Goal;
  mcp: McpHub;
  resources: Resources;

  tasks: Tasks;
  title: Title;
};

/** Returns the function that makes a session's features. A subagent's are given its parent's. */
export function featuresOfConnection(settings: IdeSettings): (session: SessionContext, parent?: Features) => Features {
  const slots = new SubagentSlots();
  return (session, parent) => {
    const instructions = new Instructions(session);
    const mcp = new McpHub(session, IDE_SERVERS, parent?.mcp);
    const resources = new Resources(session, parent?.resources);

    const title = new Title(session);
    const usage = new Usage(session);
    // Hooks run in this order, and commands are offered in it.
    return {
      // After a turn it may wait for subagents, whose edits and cost the others must see.
      tasks: new Tasks(session, { instructions, slots, usage }),
      // After a turn, it has the last changes recorded before anyone asks for them.
      watch: watchChanges(session),
      // Before a turn, the title is shown ahead of any question. Trust comes next, as it decides what is loaded.
      title,
      trust: trust(session, resources),
      instructions,
      groundRules: groundRules(session),
      status: statusCommands(session, { mcp, resources, title }),
      settings: settingCommands(session, mcp),
      tree: treeCommands(session),
      sideRequests: sideRequests(session),
      diff: diffCommand(session),
      undo: undoCommands(session),
      goal: new Goal(session),
      stdin: stdin(session),
      dialogs: dialogs(session),
      usage,
      // An approved plan makes the turn go on, and the IDE inspects only a turn that does not.
      plan: plan(session),
      resources,
      // The IDE is one of the servers that the hub connects.
      mcp,
      ide: new Ide(session, settings, mcp),
    };
  };
}
