/** A network between pi and the model, which can fail as a real one does. */
import { once } from "node:events";
import { createServer as createHttpServer, type IncomingMessage, request as httpRequest } from "node:http";
import { createSecureServer } from "node:http2";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";
import type { World } from "../world.ts";

interface Relay {
  address: string;
  /** The target of each CONNECT request. */
  tunnels: string[];
  reset(): void;
}

/** With `asProxy`, it takes CONNECT requests. Every connection goes to `port` on loopback. */
export async function startRelay(
  world: World,
  { asProxy = false, port = Number(new URL(world.model.url).port) } = {},
): Promise<Relay> {
  const sockets = new Set<Socket>();
  const pass = (socket: Socket) => {
    const upstream = connect(port, "127.0.0.1");
    sockets.add(socket);
    socket.on("close", () => sockets.delete(socket) && upstream.destroy());
    socket.on("error", () => {}).pipe(upstream.on("error", () => socket.destroy())).pipe(socket);
  };
  const tunnels: string[] = [];
  const tunnel = ({ url }: IncomingMessage, socket: Socket) => {
    tunnels.push(url!);
    socket.write("HTTP/1.1 200 OK\r\n\r\n");
    pass(socket);
  };
  const server = asProxy ? createHttpServer().on("connect", tunnel) : createServer(pass);
  await once(server.listen(0, "127.0.0.1"), "listening");
  const reset = () => sockets.forEach((socket) => socket.resetAndDestroy());
  world.cleanUps.push(() => server.close(), reset);
  return { address: `127.0.0.1:${(server.address() as AddressInfo).port}`, tunnels, reset };
}

/**
 * Serves the world's plain model over HTTP/2 and TLS, and returns the port. Bedrock's client says GOAWAY as soon as an
 * answer begins, at which `Deno.serve` cuts the answer off.
 */
export async function startHttp2Front(world: World, tls: { cert: string; key: string }): Promise<number> {
  const server = createSecureServer({ ...tls, allowHTTP1: true }, (request, response) => {
    const onward = httpRequest(new URL(request.url, world.model.url), { method: "POST" }, (answer) => {
      const { "content-type": type, "x-amzn-errortype": error = "" } = answer.headers;
      answer.pipe(response.writeHead(answer.statusCode!, { "content-type": type, "x-amzn-errortype": error }));
    });
    response.on("close", () => onward.destroy());
    request.pipe(onward.on("error", () => response.destroy()));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  world.cleanUps.push(() => server.close());
  return (server.address() as AddressInfo).port;
}
