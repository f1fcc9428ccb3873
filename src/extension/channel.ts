/** pi's end of the channel. There is one per process, and it outlives reloads of the extension. @module */
import { writeSync } from "node:fs";
import type { ExtensionUIContext } from "@earendil-works/pi-coding-agent";
import { lineSplitter } from "../base/lines.ts";
import { groupExists, killTree } from "../base/processes.ts";
import { Peer } from "../channel/peer.ts";
import { type AdapterCalls, CHANNEL, INBOUND_PREFIX, type PiCalls } from "../channel/protocol.ts";
import { oncePerProcess } from "./once.ts";
import { holdDetachedShells, watchSpawns } from "./patches.ts";

export type Channel = Peer<PiCalls, AdapterCalls> & { ui?: ExtensionUIContext };

/** How long pi may take to shut down by itself once its stdin has ended. */
const EXIT_GRACE_MS = 1500;

export function openChannel(): Channel {
  return oncePerProcess("channel", () => {
    const channel: Channel = new Peer((message) => {
      const statusText = JSON.stringify(message);
      // The UI shares pi's write queue, which keeps our messages in order with its events.
      if (channel.ui) return channel.ui.setStatus(CHANNEL, statusText);
      const record = { type: "extension_ui_request", method: "setStatus", statusKey: CHANNEL, statusText };
      writeSync(1, `${JSON.stringify(record)}\n`);
    });
    listen(channel);
    shareProcesses(channel);
    return channel;
  });
}

function listen(channel: Channel): void {
  // An unhandled EPIPE would end pi without its clean-up.
  process.stdout.on("error", () => {});
  const feed = lineSplitter((line) => {
    if (line.startsWith(INBOUND_PREFIX)) channel.receive(JSON.parse(line).message);
  });
  process.stdin.on("data", feed);
  process.stdin.on("end", () => {
    channel.close(new Error("The editor has gone"));
    setTimeout(() => process.exit(0), channel.ui ? EXIT_GRACE_MS : 0);
  });
  // Our listener set stdin flowing, so a command sent before pi adds its own would be lost.
  process.stdin.on("newListener", (event) => {
    if (event === "data" && channel.ui) channel.notify("listening");
  });
}

/** The adapter learns of pi's processes, so that it can end them if pi is killed. */
function shareProcesses(channel: Channel): void {
  // They are tracked here too, as a broken pipe can end pi before it has ended them.
  const pids = new Set<number>();
  const report = (pid: number, alive: boolean): void => {
    if (alive) pids.add(pid);
    else pids.delete(pid);
    channel.notify("process", { pid, alive });
  };
  const leftBehind = new Set<number>();
  watchSpawns((child, { detached }) => {
    const { pid } = child;
    if (pid === undefined) return;
    report(pid, true);
    child.once("exit", () => {
      // A command such as `server &` leaves its group running after the shell has exited.
      if (detached) leftBehind.add(pid);
      else report(pid, false);
      for (const group of leftBehind) if (!groupExists(group) && leftBehind.delete(group)) report(group, false);
    });
  });
  holdDetachedShells((pid) => channel.call("process", { pid, alive: true }));
  process.on("exit", () => [...pids].filter((pid) => !leftBehind.has(pid) || groupExists(pid)).forEach(killTree));
}
