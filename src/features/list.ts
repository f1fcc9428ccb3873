/** The features that every session has. Their turn hooks run in this order. @module */
import { settingCommands } from "./commands/settings.ts";
import { sideRequests } from "./commands/side_requests.ts";
import { statusCommands } from "./commands/status.ts";
import { treeCommands } from "./commands/tree.ts";
import type { FeatureFactory } from "../session/feature.ts";
import { dialogs } from "./dialogs.ts";
import { Goal } from "./goal.ts";
import { Instructions } from "./instructions.ts";
import { diffCommand } from "./changes/diff.ts";
import { undoCommand } from "./changes/undo.ts";
import { Links } from "../session/output/links.ts";
import { plan } from "./plan.ts";
import { stdin } from "./stdin.ts";
import { Title } from "./title.ts";
import { trust } from "./trust.ts";
import { Usage } from "./usage.ts";

export const CORE_FEATURES: FeatureFactory[] = [
  (session) => new Title(session),
  trust,
  (session) => new Instructions(session),
  statusCommands,
  settingCommands,
  treeCommands,
  sideRequests,
  diffCommand,
  undoCommand,
  (session) => new Goal(session),
  stdin,
  dialogs,
  (session) => new Links(session),
  (session) => new Usage(session),
  plan,
];
