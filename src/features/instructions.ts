/** What the model is told about the editor's own instructions and about the session's folders. @module */
import { lastRecord } from "../history/records.ts";
import type { Feature } from "../session/feature.ts";
import type { Session } from "../session/session.ts";

/** These search the disk that pi runs on. */
const LOCAL_TOOLS = ["grep", "find", "ls"];

export class Instructions implements Feature {
  text = "";
  readonly #session: Session;

  constructor(session: Session) {
    this.#session = session;
  }

  restore: Feature["restore"] = ({ entries }) => void (this.text = lastRecord("instructions", entries)?.text ?? "");

  setUp(): void {
    const { instructions = this.text } = this.#session.place.setup;
    if (instructions !== this.text) this.#session.recordOrWarn("instructions", { text: instructions });
    this.text = instructions;
  }

  loadout: Feature["loadout"] = () => {
    const { roots, place } = this.#session;
    const others = roots.folders.slice(1);
    return {
      withdrawn: place.remote ? LOCAL_TOOLS : [],
      sections: {
        editor_instructions: this.text,
        additional_directories: others.length > 0
          ? `The project also includes these folders:\n${others.join("\n")}`
          : "",
      },
    };
  };
}
