/** What the model is told about the editor's own instructions and about the session's folders. @module */
import { lastRecord } from "../history/records.ts";
import type { Needs } from "../session/context.ts";
import type { Feature } from "../session/feature.ts";

/** These search the disk that pi runs on. */
const LOCAL_TOOLS = ["grep", "find", "ls"];

export class Instructions implements Feature {
  text = "";

  constructor(private readonly needs: Needs<"journal" | "workplace">) {}

  restore: Feature["restore"] = ({ entries }) => void (this.text = lastRecord("instructions", entries)?.text ?? "");

  setUp(): void {
    const { instructions = this.text } = this.needs.workplace.setup;
    if (instructions !== this.text) this.needs.journal.appendOrWarn("instructions", { text: instructions });
    this.text = instructions;
  }

  loadout: Feature["loadout"] = () => {
    const { roots, remote } = this.needs.workplace;
    const others = roots.folders.slice(1);
    const folders = others.length > 0 ? `The project also includes these folders:\n${others.join("\n")}` : "";
    const sections = { editor_instructions: this.text, additional_directories: folders };
    return { withdrawn: remote ? LOCAL_TOOLS : [], sections };
  };
}
