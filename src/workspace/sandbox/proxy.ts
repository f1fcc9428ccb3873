/** The only way out of the sandbox. Invariant: a connection goes on only if the command that made it is told yes. @module */
import type { Server } from "node:http";
import { type AddressInfo, createServer, type Socket } from "node:net";
import { ignore, onAbort } from "../../base/async.ts";
import { logFailure } from "../../base/log.ts";

/** @param host With its port, unless that is the web's. */
export type AskHost = (host: string) => Promise<boolean>;

export class Proxy {
  readonly token: string = crypto.randomUUID();
  /** By an id that only the command itself knows. */
  readonly #commands = new Map<string, AskHost>();
  readonly #listener = createServer(
    { pauseOnConnect: true, allowHalfOpen: true },
    (socket) => void this.#serve(socket),
  );
  #http?: Promise<Server>;

  /** On a socket file, or else on loopback. */
  static async listen(path: string | undefined): Promise<Proxy> {
    const proxy = new Proxy();
    const address = path ? { path } : { host: "127.0.0.1", port: 0 };
    await new Promise<void>((resolve, reject) => proxy.#listener.on("error", reject).listen(address, resolve).unref());
    return proxy;
  }

  get port(): number {
    return (this.#listener.address() as AddressInfo).port;
  }

  /** Gives the command's id. */
  admit(ask: AskHost, ended: AbortSignal): string {
    const id = crypto.randomUUID();
    this.#commands.set(id, ask);
    onAbort(ended, () => this.#commands.delete(id));
    return id;
  }

  /** Most commands want no host, so the proxy's code is loaded for the first that does. */
  async #serve(socket: Socket): Promise<void> {
    socket.on("error", ignore);
    const http = await (this.#http ??= this.#createHttp()).catch(logFailure("start the sandbox's proxy"));
    if (!http) return void socket.destroy();
    http.emit("connection", socket);
    socket.resume();
  }

  async #createHttp(): Promise<Server> {
    const [{ createHttpProxyServer }, parents, { createResolvedAddressGuard }, { decodeSandboxedCommand }] =
      await Promise.all([
        import("@anthropic-ai/sandbox-runtime/dist/sandbox/http-proxy.js"),
        import("@anthropic-ai/sandbox-runtime/dist/sandbox/parent-proxy.js"),
        import("@anthropic-ai/sandbox-runtime/dist/sandbox/resolved-address-guard.js"),
        import("@anthropic-ai/sandbox-runtime/dist/sandbox/sandbox-utils.js"),
      ]);
    // A name that the user has allowed must not lead to this machine.
    const guard = createResolvedAddressGuard();
    return createHttpProxyServer({
      proxyAuthToken: this.token,
      parentProxy: parents.resolveParentProxy(undefined),
      lookupFor: (port) => guard.lookupFor(port),
      filter: async (port, given, _socket, encodedId = "") => {
        const ask = this.#commands.get(decodeSandboxedCommand(encodedId));
        const host = parents.isValidHost(given) ? parents.canonicalizeHost(given) : undefined;
        return ask !== undefined && host !== undefined &&
          await ask([80, 443].includes(port) ? host : `${host}:${port}`);
      },
    });
  }
}
