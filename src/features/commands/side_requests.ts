/** Questions to the model that stay out of the conversation and change nothing. @module */
import { Failure } from "../../base/failure.ts";
import { fence } from "../../base/text.ts";
import type { Needs } from "../../session/context.ts";
import type { Feature } from "../../session/feature.ts";
import { gitDiff, placeInRepository, recentSubjects, untrackedFiles } from "../../workspace/git.ts";

export function sideRequests({ conversation, workplace }: Needs<"conversation" | "workplace">): Feature {
  return {
    commands: [
      {
        name: "commit-message",
        description: "Suggest a commit message for the staged changes, or else for all",
        hint: "what to stress",
        async run(args, { signal }) {
          const { cwd } = workplace.roots;
          if (await placeInRepository(cwd, signal) === undefined) return "This folder is not in a Git repository.";
          const staged = await gitDiff(cwd, "staged", signal);
          const added = staged ? [] : (await untrackedFiles(cwd, signal)).map((path) => `New file: ${path}\n`);
          const changes = staged || added.slice(0, 200).join("") + await gitDiff(cwd, "all", signal);
          if (!changes) return "There are no changes to describe.";
          const recent = await recentSubjects(cwd, signal);
          const instructions = "Write a Git commit message for these changes, in the style of the recent subjects. " +
            `Reply with the message alone. ${args}`;
          return fence(
            await conversation.askModel(instructions, `Recent subjects:\n${recent}\nChanges:\n${changes}`, signal),
          );
        },
      },
      {
        name: "enhance",
        description: "Rewrite a prompt to be clearer, without running it",
        hint: "the prompt",
        async run(args, { signal }) {
          if (!args) throw new Failure("invalid", 'Cannot enhance an empty prompt: use "/enhance TEXT"');
          const instructions =
            "Rewrite this request to a coding agent so that it is clear and specific. Keep its meaning " +
            "and its language, and do not carry it out. Reply with the new request alone.";
          return fence(await conversation.askModel(instructions, args, signal));
        },
      },
    ],
  };
}
