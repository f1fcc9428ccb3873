/** Tells from a failed command's output what the sandbox may have stopped. @module */

const SIGNS: [sign: RegExp, stopped: string][] = [
  [/read-only file system|EROFS/i, "a write outside the folders that it may change, or to .git or a protected file"],
  [/resource busy|EBUSY/i, "the removal of a protected file"],
  [
    /operation not permitted|EPERM|could not self-attach/i,
    "a Unix socket, a namespace or a write that it may not make",
  ],
  [
    /permission denied|EACCES|\.(ssh|aws|gnupg|kube)\/\S*: no such file/i,
    "a read of the user's keys or logins, or of what their rules hide",
  ],
  [
    /tunnel (failed|error)|proxy authentication required|could not (resolve|GET|transfer)|ENOTFOUND|EAI_AGAIN|UnknownHost|name resolution|network is unreachable|network connectivity is disabled/i,
    "a connection: only programs that obey HTTP_PROXY can reach a host, and downloads to a shared cache are not kept",
  ],
  [
    /connection refused|ECONNREFUSED|couldn't connect|failed to connect/i,
    "a connection to this machine, whose ports it cannot reach",
  ],
];

export function stoppedBySandbox(output: string): string[] {
  return SIGNS.filter(([sign]) => sign.test(output)).map(([, stopped]) => stopped);
}
