/** Checks that the default model's server answers, and that a local one takes its key and has the model. @module */
import { join } from "node:path";
import { ModelRuntime, readStoredCredential } from "@earendil-works/pi-coding-agent";
import { Failure, messageOf } from "../../base/failure.ts";
import { fetchAsUser, isLoopback } from "../../base/http.ts";
import { NAME } from "../../base/self.ts";
import { literal, LLAMA } from "../../channel/protocol.ts";
import { COMPATIBLE, kindOf } from "../../model_servers/kinds.ts";
import { isLoading, ModelServer, servedAs } from "../../model_servers/server.ts";
import { fail, type Finding, ok, warn } from "./finding.ts";

const WAIT_MS = 10_000;

/** @param model As `provider/id`. Without one, the cause may be a llama.cpp that has never given its list. */
export async function checkModelServer(agentDir: string, model: string = LLAMA): Promise<Finding[]> {
  const [provider, id] = model.split(/\/(.*)/, 2);
  const files = { authPath: join(agentDir, "auth.json"), modelsPath: join(agentDir, "models.json") };
  const runtime = await ModelRuntime.create({ ...files, allowModelNetwork: false });
  // pi's own provider is an extension, and none of those is loaded here.
  const llama = provider === LLAMA ? llamaAddress(files.authPath) : undefined;
  if (llama) {
    runtime.registerProvider(LLAMA, { baseUrl: llama, apiKey: literal(Deno.env.get("LLAMA_API_KEY") ?? "none") });
  }
  const url = URL.parse(llama ?? (runtime.getModel(provider, id) ?? runtime.getModels(provider)[0])?.baseUrl);
  if (!url) return [];
  const kind = kindOf(provider) ?? (isLoopback(url) ? COMPATIBLE : undefined);
  if (!kind) return [await checkAddress(url)];
  const { apiKey: key, headers } = (await runtime.getAuth(provider))?.auth ?? {};
  return [
    await checkLocalServer(
      new ModelServer(kind, { baseUrl: url.href, key, headers, fetch: fetchAsUser }),
      provider,
      id,
    ),
  ];
}

function llamaAddress(authPath: string): string | undefined {
  const stored = readStoredCredential(LLAMA, authPath);
  return (stored?.type === "api_key" ? stored.env?.LLAMA_BASE_URL : undefined) ?? Deno.env.get("LLAMA_BASE_URL");
}

async function checkLocalServer(server: ModelServer, provider: string, id: string | undefined): Promise<Finding> {
  const login = `"${NAME} login ${kindOf(provider) ? server.address : provider}"`;
  try {
    const models = await (kindOf(provider) ? server.listAndTryKey() : server.list());
    const model = servedAs(models, id ?? "");
    if (models.length === 0) return fail("connection", `There is no model on ${server.name}`, "Give the server one");
    if (model?.state === "failed") return fail("connection", `${id} failed to load`, `Read the log of ${server.name}`);
    if (model || !id || server.kind === COMPATIBLE) return ok("connection", `${server.address} answers`);
    return fail("connection", `${id} is not on ${server.name}`, `Run ${login}, and choose another default`);
  } catch (error) {
    const [kind, detail] = [error instanceof Failure && error.kind, messageOf(error)];
    if (isLoading(error)) return warn("connection", detail, "Wait until the model is loaded");
    if (kind === "auth") return fail("connection", detail, `Run ${login}, and give the server's key`);
    if (kind !== "not_found") {
      return fail("connection", detail, remedyFor(detail, "Start the server, or correct its address"));
    }
    // It need not have a list.
    if (server.kind === COMPATIBLE) return ok("connection", `${server.address} answers`);
    return fail("connection", detail, `Run ${login}`);
  }
}

/** Any HTTP answer will do, so no credential is sent. */
async function checkAddress({ origin }: URL): Promise<Finding> {
  try {
    await fetchAsUser(origin, { method: "HEAD", redirect: "manual", signal: AbortSignal.timeout(WAIT_MS) });
    return ok("connection", `${origin} answers`);
  } catch (error) {
    const cause = messageOf(error instanceof Error && error.cause ? error.cause : error);
    const remedy = remedyFor(cause, "Check the provider's baseUrl, your network and HTTPS_PROXY");
    return fail("connection", `${origin} does not answer: ${cause}`, remedy);
  }
}

function remedyFor(cause: string, otherwise: string): string {
  return /certificate/i.test(cause)
    ? "Set NODE_EXTRA_CA_CERTS to the PEM file of the authority that signs for it"
    : otherwise;
}
