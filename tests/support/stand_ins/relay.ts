/** A network between pi and the model, which can fail as a real one does. */
import { once } from "node:events";
import { createServer as createHttpServer, request as httpRequest } from "node:http";
import { createSecureServer } from "node:http2";
import { connect, createServer } from "node:net";

/** With `asProxy`, it takes CONNECT requests. Every connection goes to `port` on loopback. */
export async function startRelay(world, { asProxy = false, port = new URL(world.model.url).port } = {}) {
  const sockets = new Set();
  const pass = (socket) => {
    const upstream = connect(port, "127.0.0.1");
    sockets.add(socket);
    socket.on("close", () => sockets.delete(socket) && upstream.destroy());
    socket.on("error", () => {}).pipe(upstream.on("error", () => socket.destroy())).pipe(socket);
  };
  const tunnels = [];
  const tunnel = ({ url }, socket) => {
    tunnels.push(url);
    socket.write("HTTP/1.1 200 OK\r\n\r\n");
    pass(socket);
  };
  const server = asProxy ? createHttpServer().on("connect", tunnel) : createServer(pass);
  await once(server.listen(0, "127.0.0.1"), "listening");
  const reset = () => sockets.forEach((socket) => socket.resetAndDestroy());
  world.cleanUps.push(() => server.close(), reset);
  return { address: `127.0.0.1:${server.address().port}`, tunnels, reset };
}

/**
 * Serves the world's plain model over HTTP/2 and TLS, and returns the port. Bedrock's client says GOAWAY as soon as an
 * answer begins, at which `Deno.serve` cuts the answer off.
 */
export async function startHttp2Front(world, tls) {
  const server = createSecureServer({ ...tls, allowHTTP1: true }, (request, response) => {
    const onward = httpRequest(new URL(request.url, world.model.url), { method: "POST" }, (answer) => {
      const { "content-type": type, "x-amzn-errortype": error = "" } = answer.headers;
      answer.pipe(response.writeHead(answer.statusCode, { "content-type": type, "x-amzn-errortype": error }));
    });
    response.on("close", () => onward.destroy());
    request.pipe(onward.on("error", () => response.destroy()));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  world.cleanUps.push(() => server.close());
  return server.address().port;
}
