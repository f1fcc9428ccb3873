/** Each wire that pi speaks to providers, over TLS and a network that fails. */
import assert from "node:assert/strict";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { calls } from "../../tasks/scripted_model.ts";
import { never, NOTICES } from "../support/editor.ts";
import { startHttp2Front, startRelay } from "../support/stand_ins/relay.ts";
import { PID_COMMAND, piPid } from "../support/samples.ts";
import { makeCertificates } from "../support/stand_ins/tls.ts";
import { scenario, World } from "../support/world.ts";

const claims = btoa(JSON.stringify({ "https://api.openai.com/auth": { chatgpt_account_id: "account" } }));
const CODEX = {
  provider: { api: "openai-codex-responses", apiKey: `header.${claims}.signature` },
  // pi keeps only the words of Codex's errors.
  errors: [
    [401, "Provided authentication token is expired. Please try signing in again.", "token_expired", "auth"],
    [429, "The usage limit has been reached", "usage_limit_reached", "limit"],
    [400, "Invalid request: no such parameter", "invalid_request_error", "request"],
    [500, "Our side broke", "server_error", "service"],
  ],
};
const USUAL_ERRORS = [
  [401, "The key is wrong", undefined, "auth"],
  [429, "Slow down", undefined, "limit"],
  [400, "No such parameter", undefined, "request"],
  [500, "Our side broke", undefined, "service"],
];
const BEDROCK = {
  provider: { api: "bedrock-converse-stream" },
  errors: [
    ...USUAL_ERRORS,
    [403, "The security token included in the request is expired", "ExpiredTokenException", "auth"],
    [403, "The security token included in the request is invalid.", "UnrecognizedClientException", "auth"],
  ],
};

const WIRES = {
  "openai-completions": {},
  "openai-responses": {},
  "mistral-conversations": {},
  "google-generative-ai": {},
  "anthropic-messages": {
    errors: [
      ...USUAL_ERRORS,
      [403, "OAuth token has been revoked. Please obtain a new token.", "permission_error", "auth"],
      [400, "You're out of extra usage. Add more and keep going.", "invalid_request_error", "limit"],
    ],
  },
  "openai-codex-responses over SSE": { ...CODEX, settings: { transport: "sse" } },
  "openai-codex-responses over a WebSocket": { ...CODEX, settings: { transport: "websocket" }, webSocket: true },
  "bedrock-converse-stream": { ...BEDROCK, http2: true },
  "bedrock-converse-stream through a proxy": { ...BEDROCK, asProxy: true },
};

for (const [name, { provider, settings, errors = USUAL_ERRORS, webSocket, asProxy, http2 }] of Object.entries(WIRES)) {
  scenario(`${name}: a tool turn, a cancel, errors, a reset and a stall`, async (outer) => {
    const { ca, ...tls } = await makeCertificates(outer);
    await using world = new World({
      tls: http2 ? undefined : tls,
      settings: { ...settings, httpIdleTimeoutMs: 2500 },
      files: { "a.txt": "the walrus" },
      extensions: { pid: PID_COMMAND },
    });
    const relay = await startRelay(world, { asProxy, port: http2 ? await startHttp2Front(world, tls) : undefined });
    const baseUrl = `https://${asProxy ? "model.test" : relay.address}`;
    world.model.install(world.agentDir, { api: name, baseUrl, ...provider });
    const env = {
      NODE_EXTRA_CA_CERTS: ca,
      AWS_MAX_ATTEMPTS: "1",
      ...asProxy && { HTTPS_PROXY: `http://${relay.address}` },
    };
    const thread = await world.open({ ...NOTICES, env });
    const lastRequest = () => JSON.stringify(world.model.requests.at(-1));

    world.model.says(calls("read", { path: "a.txt" }), { text: ["It is ", "read"], pace: () => delay(30) });
    assert.equal(await thread.ask("Read it"), "It is read");
    assert.equal(thread.cards[0].status, "completed");
    assert.match(lastRequest(), /the walrus/);
    assert.equal(world.model.requests.at(-1).overWebSocket, webSocket);

    const pid = await piPid(thread);
    const cancelMs = [];
    // The best of a few, as other tests share the processor.
    while (cancelMs.length < 5 && !cancelMs.some((ms) => ms < 300)) {
      const words = `The answer so far ${cancelMs.length}`;
      world.model.says({ text: words, hold: never() });
      const turn = thread.prompt("Go on");
      await thread.sees(new RegExp(words));
      const start = performance.now();
      thread.cancel();
      assert.equal((await turn).stopReason, "cancelled");
      cancelMs.push(performance.now() - start);
      assert.ok(world.read(world.sessionFile(thread.id)).includes(words), "what was said is kept");
    }
    assert.ok(cancelMs.at(-1) < 300, String(cancelMs));
    assert.equal(await piPid(thread), pid);

    for (const [status, message, type, kind] of errors) {
      world.model.says({ error: { status, message, type } });
      const error = await thread.prompt("Fail").catch((error) => error);
      assert.equal(error.data?.kind, kind, error.message);
      assert.equal(error.code === -32000, kind === "auth");
    }

    for (const [fault, cause] of [["reset", relay.reset], ["stall", () => {}]]) {
      // After a failure, pi keeps to SSE for as long as it runs.
      const fresh = webSocket ? await thread.editor.newSession() : thread;
      world.model.says({ text: `Before the ${fault}`, hold: never() });
      const turn = fresh.prompt("Go on");
      await fresh.sees(new RegExp(`Before the ${fault}`));
      assert.equal(world.model.requests.at(-1).overWebSocket, webSocket);
      cause();
      await assert.rejects(turn, { data: { kind: "service" } });
      assert.equal(await fresh.ask("Again"), "OK");
    }
  });
}

scenario("a login that cannot be refreshed for want of a network is not taken for a dead one", {
  settings: { defaultProvider: "anthropic", defaultModel: "claude-haiku-4-5" },
}, async (world) => {
  const expired = { type: "oauth", access: "old", refresh: "good", expires: 1 };
  world.write(join(world.agentDir, "auth.json"), JSON.stringify({ anthropic: expired }));
  // Nothing listens there, so nothing leaves the machine.
  const thread = await world.open({ env: { HTTPS_PROXY: "http://127.0.0.1:1" } });
  await assert.rejects(thread.prompt("Hi"), { message: /OAuth refresh failed/, data: { kind: "service" } });
});
