// The routes of the model APIs, for the endpoint and for each graph's proxy.
import { apiPaths } from "../release/gate-spec.ts";

/** How a route's answers report their tokens. */
export type UsageFormat = "completions" | "responses" | "messages";

export const modelsPath = "/v1/models";
export const countTokensPath = `${apiPaths.messages}/count_tokens`;

/** The routes on which a model writes text. */
export const writingRoutes: ReadonlyMap<string, UsageFormat> = new Map([
  [apiPaths.chat, "completions"],
  [apiPaths.completions, "completions"],
  [apiPaths.responses, "responses"],
  [apiPaths.messages, "messages"],
]);

/** Anthropic's routes. Their errors have Anthropic's shape, and all others have OpenAI's. */
export const anthropicRoutes: readonly string[] = [apiPaths.messages, countTokensPath];
