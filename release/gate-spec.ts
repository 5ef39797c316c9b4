// What the plan tells the gate to ask.

export const apiPaths = {
  chat: "/v1/chat/completions",
  completions: "/v1/completions",
  responses: "/v1/responses",
  messages: "/v1/messages",
  embeddings: "/v1/embeddings",
  rerank: "/v1/rerank",
};

export type TextApi = "chat" | "completions";
/** What an engine offers on top of chat. */
export type AgentApi = "responses" | "messages";
export type PoolingApi = "embeddings" | "rerank";

/** A stack's own question. */
export interface OwnQuestion {
  api: TextApi;
  text: string;
  expect: string;
  maxTokens: number;
}

/** How a generation is timed before it gets traffic. */
export interface SpeedCheck {
  api: TextApi;
  promptTokens: number;
  /** By what share it may be slower than the last generation. */
  maxSlowdown?: number;
}

/** The questions for a graph that speaks OpenAI's API. */
export interface ModelGate {
  kind: "model";
  model: string;
  /** Other names that must answer, such as LoRA adapters. */
  adapters: string[];
  /** Whether to send a picture too, which is the only way to reach an encode worker. */
  picture: boolean;
  /** Present where the model must also tell what pictures show. */
  sight?: { maxTokens: number };
  /** Present where a parser is set, which must then take its markup out of the answers. */
  parsers?: { tools: boolean; reasoning: boolean; maxTokens: number };
  /** Whether Dynamo's workers stand behind the entry, with counters that show who took part. */
  countsWorkers: boolean;
  /** Whether each decode worker must show that its KV cache came from prefill. */
  kvTransfer: boolean;
  /** The routes that the model is served on. Default: chat and completions. */
  apis?: (TextApi | PoolingApi)[];
  agentApis?: AgentApi[];
  /** Whether a model that embeds or reranks must match texts with their paraphrases. */
  sense?: boolean;
  questions?: OwnQuestion[];
  /** Present where the model writes text. */
  speed?: SpeedCheck;
  /** Present where a round may ask for probabilities, in which a NaN shows. */
  logprobs?: number;
  /** Present where the model is compared with itself. */
  comparison?: {
    /** The long prompts span three blocks of this size. */
    blockTokens: number;
    /** Whether to keep each prompt from decode's prefix cache, so that all of it is transferred. */
    cacheSalt?: boolean;
    /** How many of the likeliest tokens to ask for beside the chosen one. Default: 0. */
    logprobs?: number;
  };
}

/** The question for any other server. */
export interface RouteGate {
  kind: "route";
  path: string;
  body?: string;
  expect?: string;
}

export type Gate = ModelGate | RouteGate;
