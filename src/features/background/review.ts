/** `/review`: the `review` role examines a change, and its findings go to the user and to the model. @module */
import { onAbort } from "../../base/async.ts";
import { Failure } from "../../base/failure.ts";
import { code, fence } from "../../base/text.ts";
import type { Needs } from "../../session/context.ts";
import type { Feature } from "../../session/feature.ts";
import { placeInRepository } from "../../workspace/git.ts";
import { type Revision, revisionOf } from "../../workspace/revision.ts";
import { withLinks } from "./line_links.ts";
import type { TaskControl } from "./task_tools.ts";

type Parts = Needs<"cards" | "conversation" | "hider" | "workplace">;

const MAX_PATCH_LENGTH = 100_000;
const MAX_NAMES = 200;
export function review(parts: Parts, tasks: Pick<TaskControl, "spawnAgent">): Feature {
  const { cards, conversation, workplace } = parts;
  const run = async (target: string, signal: AbortSignal): Promise<string | undefined> => {
    const { cwd } = workplace.roots;
    const place = await placeInRepository(cwd, signal);
    if (place === undefined) return "This folder is not in a Git repository.";
    const revision = await revisionOf(cwd, target, signal);
    const prompt = await briefFor(parts, revision);
    if (!prompt) return `There is nothing to review in ${revision.title}${place ? `, within ${code(place)}` : ""}.`;

    const job = { agent: "review", name: `Review ${revision.title}`, prompt };
    const card = cards.openLoose(`review-${crypto.randomUUID()}`, "spawn_agent", { ...job, prompt: job.name });
    const task = tasks.spawnAgent(card, job);
    task.waiters++;
    await task.done.finally(onAbort(signal, () => void task.stop()));
    const { state, error, output } = task.report();
    if (state === "stopped") return "The review was stopped.";
    if (state !== "completed" || !output.trim()) {
      throw new Failure("refused", `Cannot finish the review: ${error ?? "the model gave no answer"}`);
    }
    await conversation.tell(`A subagent reviewed ${revision.title}:\n\n${withLinks(output, workplace.roots, place)}`, {
      shownAs: "Review",
    });
  };
  const description = "Have a subagent review the uncommitted changes, a branch's or a commit";
  return {
    commands: [{ name: "review", description, hint: "branch | commit", run: (args, { signal }) => run(args, signal) }],
  };
}

/** Gives `undefined` if there is nothing that the model may see. */
async function briefFor(
  { hider, workplace }: Parts,
  { title, changed, added, command, patch }: Revision,
): Promise<string | undefined> {
  const { roots, rules, territory } = workplace;
  const isWithheld = (name: string): boolean => {
    const { real, secret } = territory.locate(roots.resolve(name));
    return secret || rules.some((rule) => rule.kind === "read" && rule.verdict !== "allow" && rule.matches(real));
  };
  const listed = (lead: string, names: string[]): string[] => {
    const rest = names.length > MAX_NAMES ? [`and ${names.length - MAX_NAMES} more`] : [];
    return names.length > 0 ? [[lead, ...names.slice(0, MAX_NAMES), ...rest].join("\n")] : [];
  };
  const text = hider.hide(await patch(changed.filter(isWithheld)));
  const shown = text.length <= MAX_PATCH_LENGTH ? [fence(text, "diff")] : listed(
    `The patch is too long to give. Read it file by file, with ${code(`${command} -- FILE`)}:`,
    changed.filter((name) => !isWithheld(name)),
  );
  const untracked = listed("These files are new, so read them too:", added.filter((name) => !isWithheld(name)));
  if (!text && untracked.length === 0) return undefined;
  return [`Review ${title}. Give each finding's place as path:line.`, ...text ? shown : [], ...untracked].join("\n\n");
}
