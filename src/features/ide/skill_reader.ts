/** With pi's `read` withdrawn, the model still needs skills and images, which the IDE cannot give it. @module */
import { Failure } from "../../base/failure.ts";
import { extname } from "node:path";
import { stat } from "../../base/disk.ts";
import { accessOf, isReadable, skillPlaces } from "../../permissions/action.ts";
import { type HostedTool, parameters, textResult } from "../../session/feature.ts";
import type { Session } from "../../session/session.ts";
import { readFromDisk } from "../../workspace/disk_files.ts";
import { isWithin, realPath } from "../../workspace/roots.ts";

export const SKILL_READER = "read_skill_or_image";

const IMAGES = new Map(
  Object.entries({
    ".png": "image/png",
    ".jpg": "image/jpeg",
    ".jpeg": "image/jpeg",
    ".gif": "image/gif",
    ".webp": "image/webp",
  }),
);
const MAX_BYTES = { image: 20 * 1024 * 1024, text: 256 * 1024 };

export function skillReader(session: Session): HostedTool {
  return {
    name: SKILL_READER,
    description:
      "Read an image, a skill's file or pi's documentation. Use the IDE's tools for the project's other files.",
    parameters: parameters({ path: { type: "string" } }, ["path"]),
    access: (input) => accessOf(session, { name: "read", input, builtin: false, readOnlyHint: false }),
    async run({ input }) {
      const path = session.roots.resolve(String(input.path));
      const mimeType = IMAGES.get(extname(realPath(path)).toLowerCase());
      const inSkill = skillPlaces(session).some((place) => isWithin(realPath(place), realPath(path)));
      if (!mimeType && !inSkill && (session.roots.contains(path) || !isReadable(session, path))) {
        throw new Failure("refused", `Cannot read "${path}" with this tool: use the IDE's`);
      }
      const info = stat(path);
      if (!info?.isFile || info.size > MAX_BYTES[mimeType ? "image" : "text"]) {
        throw new Failure("refused", `Cannot read "${path}" as it is missing or too large`);
      }
      if (mimeType) return { content: [{ type: "image", data: (await Deno.readFile(path)).toBase64(), mimeType }] };
      return textResult(readFromDisk(path) ?? "This file is not text.");
    },
  };
}
