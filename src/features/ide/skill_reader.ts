/** With pi's `read` withdrawn, the model still needs skills and images, which the IDE cannot give it. @module */

import * as z from "zod";
import { stat } from "../../base/disk.ts";
import { Failure } from "../../base/failure.ts";
import { imageTypeOf } from "../../base/images.ts";
import { readAction } from "../../permissions/action.ts";
import { defineTool, type FeatureTool, textResult } from "../../session/tool.ts";
import { readFromDisk } from "../../workspace/disk_files.ts";
import { isWithin, realPath } from "../../workspace/roots.ts";
import type { IdeParts } from "./project.ts";

export const SKILL_READER = "read_skill_or_image";

const IMAGE = /\.(png|jpe?g|gif|webp)$/i;
const PATH = z.object({ path: z.string() });
const MAX_BYTES = { image: 20 * 1024 * 1024, text: 256 * 1024 };

export function skillReader(parts: IdeParts): FeatureTool {
  return defineTool({
    name: SKILL_READER,
    description:
      "Read an image, a skill's file or pi's documentation. Use the IDE's tools for the project's other files.",
    schema: PATH,
    action: (input) => readAction(parts.workplace.territory, "read", input),
    async run({ input }) {
      const { roots, territory } = parts.workplace;
      const path = roots.resolve(input.path);
      const isImage = IMAGE.test(realPath(path));
      const inSkill = territory.skills.some((place) => isWithin(realPath(place), realPath(path)));
      if (!isImage && !inSkill && (roots.contains(path) || !territory.isReadable(path))) {
        throw new Failure("refused", `Cannot read "${path}" with this tool: use the IDE's`);
      }
      const info = stat(path);
      if (!info?.isFile || info.size > MAX_BYTES[isImage ? "image" : "text"]) {
        throw new Failure("refused", `Cannot read "${path}" as it is missing or too large`);
      }
      const bytes = await Deno.readFile(path);
      const mimeType = imageTypeOf(bytes);
      if (mimeType) return { content: [{ type: "image", data: bytes.toBase64(), mimeType }] };
      return textResult(readFromDisk(path) ?? "This file is not text.");
    },
  });
}
