/** `pier-acp trash`. @module */
import { oneLine, plural } from "../base/text.ts";
import { emptyExpired, emptyTrash, listTrash, restoreFromTrash, TRASH_DAYS } from "../history/trash.ts";

export function list(): void {
  emptyExpired();
  const rows = listTrash().map(({ id, deletedAt, title, cwd }) =>
    `${id}  ${deletedAt.slice(0, 10)}  ${oneLine(title ?? "Untitled", 60)}  ${cwd}`
  );
  const help = `Each is kept for ${TRASH_DAYS} days. "pier-acp trash restore ID" brings one back.`;
  console.log(rows.length > 0 ? `${rows.join("\n")}\n\n${help}` : "The trash is empty.");
}

export function restore(id: string): void {
  console.log(`Restored ${restoreFromTrash(id).path}`);
}

export function empty(): void {
  console.log(`Erased ${plural(emptyTrash(), "session")}.`);
}
