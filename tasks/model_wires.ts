/** How each of pi's providers spells an answer and an error. @module */
import { crc32 } from "node:zlib";

export interface Call {
  id: string;
  name: string;
  input: object;
}

export interface WireError {
  status: number;
  message: string;
  /** The provider's own name for it, such as `ExpiredTokenException`. */
  type?: string;
}

export interface Ending {
  called: boolean;
  inputTokens: number;
  /** Only in OpenAI's chat format. */
  finish?: string;
}

/** The events of one answer, each step's in order. */
export interface Answer {
  begin?(): object[];
  thinking?(text: string): object[];
  text(delta: string): object[];
  call(call: Call, index: number): object[];
  end(ending: Ending): object[];
}

export interface Wire {
  path: RegExp;
  contentType?: string;
  answer(): Answer;
  frame(event: object): string | Uint8Array;
  /** What follows the last event. */
  trailer?: string;
  error(error: WireError): Response;
}

const OUTPUT_TOKENS = 10;

const plainEvent = (event: object): string => `data: ${JSON.stringify(event)}\n\n`;
const namedEvent = (event: object): string => `event: ${(event as { type: string }).type}\n${plainEvent(event)}`;
const openAiError = ({ status, message, type }: WireError): Response =>
  Response.json({ error: { message, code: type } }, { status });

/** Mistral's conversations have this form too. */
const chat: Wire = {
  path: /\/chat\/completions$/,
  frame: plainEvent,
  trailer: "data: [DONE]\n\n",
  error: openAiError,
  answer() {
    const chunk = (delta: object, rest: object = {}, usage?: object): object => (
      { id: "reply", choices: [{ index: 0, delta, ...rest }], usage }
    );
    return {
      thinking: (text) => [chunk({ reasoning_content: text })],
      text: (content) => [chunk({ content })],
      call({ id, name, input }, index) {
        const json = JSON.stringify(input);
        const half = Math.ceil(json.length / 2);
        return [
          chunk({ tool_calls: [{ index, id, type: "function", function: { name, arguments: json.slice(0, half) } }] }),
          chunk({ tool_calls: [{ index, function: { arguments: json.slice(half) } }] }),
        ];
      },
      end: ({ called, finish = called ? "tool_calls" : "stop", inputTokens }) => [
        chunk({}, { finish_reason: finish }, { prompt_tokens: inputTokens, completion_tokens: OUTPUT_TOKENS }),
      ],
    };
  },
};

const anthropic: Wire = {
  path: /\/messages$/,
  frame: namedEvent,
  error: ({ status, message, type = "api_error" }) =>
    Response.json({ type: "error", error: { type, message } }, { status }),
  answer() {
    const block = (step: string, index: number, rest: object = {}): object => (
      { type: `content_block_${step}`, index, ...rest }
    );
    return {
      begin: () => [
        { type: "message_start", message: { id: "reply", role: "assistant", content: [], usage: {} } },
        block("start", 0, { content_block: { type: "text", text: "" } }),
      ],
      text: (text) => [block("delta", 0, { delta: { type: "text_delta", text } })],
      call: ({ id, name, input }, index) => [
        block("start", index + 1, { content_block: { type: "tool_use", id, name, input: {} } }),
        block("delta", index + 1, { delta: { type: "input_json_delta", partial_json: JSON.stringify(input) } }),
        block("stop", index + 1),
      ],
      end: ({ called, inputTokens }) => [block("stop", 0), {
        type: "message_delta",
        delta: { stop_reason: called ? "tool_use" : "end_turn" },
        usage: { input_tokens: inputTokens, output_tokens: OUTPUT_TOKENS },
      }, { type: "message_stop" }],
    };
  },
};

/** Codex sends the same events, over HTTP or a WebSocket. */
export const responses: Wire = {
  path: /\/responses$/,
  frame: namedEvent,
  error: openAiError,
  answer() {
    const id = `resp_${crypto.randomUUID()}`;
    const message = { type: "message", id: `msg_${id.slice(-12)}`, role: "assistant" };
    const item = (step: string, index: number, item: object): object => (
      { type: `response.output_item.${step}`, output_index: index, item }
    );
    let said = "";
    return {
      begin: () => [{ type: "response.created", response: { id } }, item("added", 0, { ...message, content: [] })],
      text(delta) {
        said += delta;
        return [{ type: "response.output_text.delta", output_index: 0, content_index: 0, delta }];
      },
      call({ id, name, input }, index) {
        const call = { type: "function_call", id: `fc_${id}`, call_id: id, name };
        return [
          item("added", index + 1, { ...call, arguments: "" }),
          item("done", index + 1, { ...call, arguments: JSON.stringify(input) }),
        ];
      },
      end: ({ inputTokens }) => [item("done", 0, { ...message, content: [{ type: "output_text", text: said }] }), {
        type: "response.completed",
        response: { id, status: "completed", usage: { input_tokens: inputTokens, output_tokens: OUTPUT_TOKENS } },
      }],
    };
  },
};

const GOOGLE_STATUSES = new Map([[400, "INVALID_ARGUMENT"], [401, "UNAUTHENTICATED"], [429, "RESOURCE_EXHAUSTED"]]);

const google: Wire = {
  path: /:streamGenerateContent$/,
  frame: plainEvent,
  error: ({ status, message }) =>
    Response.json({ error: { code: status, message, status: GOOGLE_STATUSES.get(status) ?? "INTERNAL" } }, { status }),
  answer() {
    const part = (part: object): object[] => [{ candidates: [{ content: { role: "model", parts: [part] } }] }];
    return {
      text: (text) => part({ text }),
      call: ({ id, name, input }) => part({ functionCall: { id, name, args: input } }),
      end: ({ inputTokens }) => [{
        candidates: [{ finishReason: "STOP" }],
        usageMetadata: { promptTokenCount: inputTokens, candidatesTokenCount: OUTPUT_TOKENS },
      }],
    };
  },
};

const BEDROCK_ERRORS = new Map([
  [400, "ValidationException"],
  [401, "UnrecognizedClientException"],
  [429, "ThrottlingException"],
]);

const bedrock: Wire = {
  path: /\/converse-stream$/,
  contentType: "application/vnd.amazon.eventstream",
  frame: awsFrame,
  error: ({ status, message, type = BEDROCK_ERRORS.get(status) ?? "InternalServerException" }) =>
    Response.json({ message }, { status: status === 401 ? 403 : status, headers: { "x-amzn-errortype": type } }),
  answer: () => ({
    begin: () => [{ messageStart: { role: "assistant" } }],
    text: (text) => [{ contentBlockDelta: { contentBlockIndex: 0, delta: { text } } }],
    call: ({ id, name, input }, index) => [
      { contentBlockStart: { contentBlockIndex: index + 1, start: { toolUse: { toolUseId: id, name } } } },
      { contentBlockDelta: { contentBlockIndex: index + 1, delta: { toolUse: { input: JSON.stringify(input) } } } },
      { contentBlockStop: { contentBlockIndex: index + 1 } },
    ],
    end: ({ called, inputTokens }) => [
      { messageStop: { stopReason: called ? "tool_use" : "end_turn" } },
      { metadata: { usage: { inputTokens, outputTokens: OUTPUT_TOKENS } } },
    ],
  }),
};

export const WIRES: Wire[] = [chat, anthropic, responses, google, bedrock];

/** Two lengths and their checksum, the headers, the payload, and a checksum of it all. */
function awsFrame(event: object): Uint8Array {
  const [[type, payload]] = Object.entries(event);
  const utf8 = (text: string): number[] => [...new TextEncoder().encode(text)];
  const uint32 = (value: number): number[] => [24, 16, 8, 0].map((shift) => (value >>> shift) & 0xff);
  const summed = (bytes: number[]): number[] => [...bytes, ...uint32(crc32(Uint8Array.from(bytes)))];
  const stringType = 7;
  const headers = Object.entries({ ":event-type": type, ":message-type": "event", ":content-type": "application/json" })
    .flatMap(([name, value]) => [name.length, ...utf8(name), stringType, 0, value.length, ...utf8(value)]);
  const body = utf8(JSON.stringify(payload));
  const prelude = summed([...uint32(16 + headers.length + body.length), ...uint32(headers.length)]);
  return Uint8Array.from(summed([...prelude, ...headers, ...body]));
}
