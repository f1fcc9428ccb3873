/** Every feature. A new one is one more entry here, with the other features that it needs as its arguments. @module */
import type { SessionContext } from "../session/context.ts";
import type { Feature } from "../session/feature.ts";
import { review } from "./background/review.ts";
import { Roles } from "./background/roles.ts";
import { SubagentSlots } from "./background/subagent.ts";
import { Tasks } from "./background/tasks.ts";
import { Wakeups } from "./background/wakeups.ts";
import { blanks } from "./blanks.ts";
import { Budget } from "./brakes/budget.ts";
import { Repeats } from "./brakes/repeats.ts";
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
import { smallWindow } from "./small_window.ts";
import { stdin } from "./stdin.ts";
import { Title } from "./title.ts";
import { trust } from "./trust.ts";
import { Usage } from "./usage.ts";

/** Those that the editor's requests, or a subagent's features, reach by name. */
export type Features = Record<string, Feature> & {
  budget: Budget;
  goal: Goal;
  mcp: McpHub;
  resources: Resources;
  roles: Roles;
  tasks: Tasks;
  title: Title;
  usage: Usage;
};

/** Returns the function that makes a session's features. A subagent's are given its parent's. */
export function featuresOfConnection(settings: IdeSettings): (session: SessionContext, parent?: Features) => Features {
  const slots = new SubagentSlots();
  return (session, parent) => {
    const instructions = new Instructions(session);
    const mcp = new McpHub(session, IDE_SERVERS, parent?.mcp);
    const resources = new Resources(session, parent?.resources);
    const repeats = new Repeats(session);
    const roles = new Roles(session, parent?.roles);
    const title = new Title(session);
    const usage = new Usage(session, parent?.usage);
    const wakeups = new Wakeups(session);
    const tasks = new Tasks(session, { instructions, repeats, roles, slots, usage, wakeups });
    // Hooks run in this order, and commands are offered in it.
    return {
      tasks,
      // After a turn it may wait for tasks, whose edits and cost the others must see.
      wakeups,
      // After a turn, it has the last changes recorded before anyone asks for them.
      watch: watchChanges(session),
      // Before a turn, the title is shown ahead of any question. Trust comes next, as it decides what is loaded.
      title,
      trust: trust(session, [resources, roles]),
      instructions,
      roles,
      smallWindow: smallWindow(session),
      groundRules: groundRules(session),
      status: statusCommands(session, { mcp, resources, title }),
      settings: settingCommands(session, mcp),
      tree: treeCommands(session),
      sideRequests: sideRequests(session),
      diff: diffCommand(session),
      undo: undoCommands(session),
      review: review(session, tasks),
      goal: new Goal(session, { repeats, wakeups }),
      repeats,
      budget: new Budget(session, usage, parent?.budget),
      stdin: stdin(session),
      dialogs: dialogs(session),
      blanks: blanks(session),
      usage,
      // An approved plan, like a goal, makes the turn go on, and the IDE inspects only a turn that does not.
      plan: plan(session, wakeups),
      resources,
      // The IDE is one of the servers that the hub connects.
      mcp,
      ide: new Ide(session, settings, mcp),
    };
  };
}
