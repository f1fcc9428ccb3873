/** pi's types, with names for those that its package uses but does not export. @module */
import type { AgentSession, ExtensionAPI } from "@earendil-works/pi-coding-agent";

export type { SessionStats, SlashCommandInfo } from "@earendil-works/pi-coding-agent";
export type AgentMessage = AgentSession["messages"][number];
export type UsageRecord = Parameters<ExtensionAPI["appendUsage"]>[0];
