/** A private certificate authority, and a certificate from it for loopback. */
import assert from "node:assert/strict";
import { join } from "node:path";
import type { World } from "../world.ts";

export async function makeCertificates(world: World): Promise<{ ca: string; cert: string; key: string }> {
  const path = (name: string) => join(world.dir, name);
  const issue = async (name: string, ...more: string[]) => {
    const args = [
      "req",
      "-x509",
      "-newkey",
      "ec",
      "-pkeyopt",
      "ec_paramgen_curve:P-256",
      "-nodes",
      "-days",
      "2",
      "-subj",
      `/CN=${name}`,
    ];
    const { code, stderr } = await world.run([
      ...args,
      "-keyout",
      path(`${name}.key`),
      "-out",
      path(`${name}.pem`),
      ...more,
    ], { command: "openssl" });
    assert.equal(code, 0, stderr);
  };
  await issue("ca");
  await issue(
    "server",
    "-CA",
    path("ca.pem"),
    "-CAkey",
    path("ca.key"),
    "-addext",
    "basicConstraints=CA:FALSE",
    "-addext",
    "subjectAltName=IP:127.0.0.1,DNS:model.test",
  );
  return { ca: path("ca.pem"), cert: world.read(path("server.pem"))!, key: world.read(path("server.key"))! };
}
