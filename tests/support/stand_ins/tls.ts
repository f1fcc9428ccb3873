/** A private certificate authority, and a certificate from it for loopback. */
import assert from "node:assert/strict";
import { join } from "node:path";

export async function makeCertificates(world) {
  const path = (name) => join(world.dir, name);
  const issue = async (name, ...more) => {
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
  return { ca: path("ca.pem"), cert: world.read(path("server.pem")), key: world.read(path("server.key")) };
}
