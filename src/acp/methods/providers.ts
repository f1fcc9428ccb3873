/** `providers/*`: lets the editor send a provider's requests elsewhere, or switch the provider off. @module */
import type * as acp from "@agentclientprotocol/sdk/unstable";
import type { Api } from "@earendil-works/pi-ai";
import { oneOf } from "../../base/failure.ts";
import type { ProviderInfo } from "../../channel/protocol.ts";
import type { Adapter } from "../adapter.ts";
import { invalid } from "../wire/errors.ts";

/** pi's APIs by ACP's protocol, the usual one first. Vertex and Bedrock would sign with the user's cloud credentials. */
const APIS: Record<string, Api[]> = {
  anthropic: ["anthropic-messages"],
  openai: ["openai-completions", "openai-responses"],
};
const SUPPORTED = Object.keys(APIS);

export function providerMethods({ host, auth }: Adapter) {
  const { providers } = host;
  let catalog: Promise<ProviderInfo[]> | undefined;
  const known = (): Promise<ProviderInfo[]> =>
    catalog ??= host.probe(({ extension }) => extension.call("providers"))
      .then((all) => all.filter(({ id }) => providers.publicId(id) === id), (error) => {
        catalog = undefined;
        throw error;
      });
  const apply = async (): Promise<Record<string, never>> => {
    await Promise.allSettled(
      host.open.map(({ conversation, choices }) => conversation.sync().then(() => choices.show())),
    );
    auth.recheck();
    return {};
  };

  return {
    async list(): Promise<acp.ListProvidersResponse> {
      const rows = (await known()).flatMap(({ id, ...own }) => {
        const { api, baseUrl } = providers.routes.find(({ provider }) => provider === id) ?? own;
        const current = providers.isDisabled(id)
          ? null
          : { apiType: protocolOf(api), baseUrl: withoutSecrets(baseUrl) };
        // Azure and its like have no address until the user gives one, and no `current` would mean "disabled".
        if (current && (!URL.canParse(current.baseUrl) || /[{}\s]/.test(current.baseUrl))) return [];
        return { providerId: id, supported: SUPPORTED, required: false, current };
      });
      return { providers: rows };
    },

    async set({ providerId, apiType, baseUrl, headers = {} }: acp.SetProviderRequest): Promise<object> {
      const own = (await known()).find(({ id }) => id === providerId);
      if (!own) throw invalid(`Cannot find the provider "${providerId}": providers/list names them`);
      const apis = APIS[oneOf("the API type", apiType, SUPPORTED)];
      if (!/^https?:$/.test(URL.parse(baseUrl)?.protocol ?? "")) {
        throw invalid("Cannot use a base URL that is not HTTP or HTTPS");
      }
      // An HTTP client's own error would quote the value.
      for (const [name, value] of Object.entries(headers)) {
        if (/^[\w!#$%&'*+.^`|~-]+$/.test(name) && !/[^\t -~\x80-\xff]/.test(value)) continue;
        throw invalid(`Cannot use the header ${JSON.stringify(name)}, as HTTP does not allow its name or its value`);
      }
      providers.route({ provider: providerId, api: apis.includes(own.api) ? own.api : apis[0], baseUrl, headers });
      return await apply();
    },

    disable({ providerId }: acp.DisableProviderRequest): Promise<acp.DisableProviderResponse> {
      providers.disable(providerId);
      return apply();
    },
  };
}

function protocolOf(api: Api): string {
  return ["azure", "vertex", "bedrock", "anthropic", "openai"].find((name) => api.includes(name)) ?? `_${api}`;
}

function withoutSecrets(baseUrl: string): string {
  return baseUrl.replace(/\/\/[^/]*@/, "//").replace(/\?.*/, "");
}
