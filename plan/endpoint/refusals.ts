// The endpoint's own errors, in the shape of OpenAI's.
import { asleepCode } from "../../release/contract.ts";
import { bodyBytes } from "./contract.ts";

const refusal = (
  status: number,
  code: string,
  message: string,
  type = status < 500 ? "invalid_request_error" : "server_error",
) => ({
  status,
  body: JSON.stringify({ error: { message, type, param: null, code } }),
});

export const refusals = {
  notJson: refusal(400, "invalid_body", "Send a JSON object that names one model."),
  noKey: refusal(401, "invalid_api_key", "Send an API key, as Authorization: Bearer KEY."),
  noRoute: refusal(404, "unknown_url", "This route is not exposed."),
  noModel: refusal(
    404,
    "model_not_found",
    "This key has no such model on this route. GET /v1/models lists its models.",
  ),
  wrongMethod: refusal(405, "method_not_allowed", "This route takes POST."),
  tooLarge: refusal(
    413,
    "request_too_large",
    `The body of a request may have at most ${bodyBytes.largest / 2 ** 20} MiB.`,
  ),
  tooFrequent: refusal(429, "rate_limit_exceeded", "The team has reached its limit of requests a minute.", "requests"),
  tooMany: refusal(429, "rate_limit_exceeded", "The team has reached its limit of requests at once.", "requests"),
  tokensSpent: refusal(429, "insufficient_quota", "The team has spent its tokens for today.", "insufficient_quota"),
  busy: refusal(503, "service_unavailable", "Too many large requests are under way. Try again shortly."),
  down: refusal(503, "service_unavailable", "Nothing is ready to serve this model. Try again shortly."),
  asleep: refusal(503, asleepCode, "This graph is asleep, and the gate does not wake it."),
};

/** Those that HAProxy raises by itself, and would answer with a page of HTML. */
export const builtInRefusals = [
  refusal(400, "bad_request", "This is not a valid HTTP request."),
  refusal(408, "request_timeout", "The request took too long to arrive."),
  refusals.tooLarge,
  refusal(414, "url_too_long", "The URL is too long."),
  refusal(431, "headers_too_large", "The headers are too large."),
  refusal(500, "proxy_error", "The endpoint failed. Its log has the cause."),
  refusal(501, "not_implemented", "This kind of request is not supported."),
  refusal(502, "bad_gateway", "The model broke off its answer."),
  refusals.down,
  refusal(504, "timeout", "The model did not answer in time."),
];
