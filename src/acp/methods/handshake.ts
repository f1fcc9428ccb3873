/** The answer to `initialize`. Invariant: it imports no SDK and no session code, so an editor need not wait for them. @module */
import type * as v2 from "@agentclientprotocol/sdk/experimental/v2/unstable";
import type * as acp from "@agentclientprotocol/sdk/unstable";
import { NAME, VERSION } from "../../base/self.ts";
import { MAX_INPUT_BYTES } from "../../session/limits.ts";
import type { Profile } from "../profile.ts";
import type { Json } from "../wire/meta.ts";
import { loginMethods } from "./login_methods.ts";

export const AGENT_INFO = { name: NAME, title: "Pier", version: VERSION };
const SESSION_CAPABILITIES = {
  delete: {},
  additionalDirectories: {},
  systemPrompt: {},
  fork: {},
  archive: {},
  title: {},
};

export function v1Handshake(profile: Profile): acp.InitializeResponse {
  return {
    protocolVersion: 1,
    agentInfo: AGENT_INFO,
    agentCapabilities: {
      loadSession: true,
      promptCapabilities: { image: true, embeddedContext: true },
      mcpCapabilities: { http: true, sse: true, acp: true },
      sessionCapabilities: { list: {}, resume: {}, close: {}, ...SESSION_CAPABILITIES, ...profile.offer?.session },
      auth: { status: {}, logout: {} },
      providers: {},
      _meta: { authStatus: {} },
    },
    authMethods: loginMethods(profile),
    _meta: extensionsMeta(profile),
  };
}

export function v2Handshake(profile: Profile): v2.InitializeResponse {
  return {
    protocolVersion: 2,
    info: AGENT_INFO,
    capabilities: {
      session: {
        prompt: { image: {}, embeddedContext: {}, skill: {} },
        mcp: { stdio: {}, http: {}, acp: {} },
        ...SESSION_CAPABILITIES,
      },
      auth: { status: {}, _meta: { authStatus: {} } },
      providers: {},
    },
    authMethods: loginMethods(profile).map(({ id, ...rest }) =>
      ({ type: "agent", ...rest, methodId: id }) as v2.AuthMethod
    ),
    _meta: extensionsMeta(profile),
  };
}

/** Advertises the methods that ACP does not define. */
function extensionsMeta(profile: Profile): Json {
  const input = { supported: true, controlMethod: "_terminal/input", encoding: "utf8", maxBytes: MAX_INPUT_BYTES };
  return {
    steering: { supported: true },
    sessionRead: { supported: true },
    ...profile.terminalInput && { terminal_input: input },
    ...profile.offer?.meta,
  };
}
