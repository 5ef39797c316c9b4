// The errors that the endpoint and each graph's proxy answer by themselves.
// nginx's configuration holds these messages too, so none may have a quote, a backslash or a dollar sign.
import { asleepCode } from "../release/contract.ts";

export interface ApiFault {
  status: number;
  code: string;
  message: string;
  /** OpenAI's name for the kind of error, where the status does not give it. */
  type?: string;
}

const fault = (status: number, code: string, message: string, type?: string): ApiFault => ({
  status,
  code,
  message,
  type,
});

export const faults = {
  notHttp: fault(400, "bad_request", "This is not a valid HTTP request."),
  needsHttps: fault(400, "https_required", "This port speaks HTTPS."),
  notJson: fault(400, "invalid_body", "Send a JSON object, in UTF-8, that names one model."),
  noKey: fault(401, "invalid_api_key", "Send an API key, as Authorization: Bearer KEY or as x-api-key: KEY."),
  noRoute: fault(404, "unknown_url", "This route is not exposed."),
  noModel: fault(404, "model_not_found", "This key has no such model on this route. GET /v1/models lists its models."),
  wrongMethod: fault(405, "method_not_allowed", "This method is not allowed on this route."),
  slowRequest: fault(408, "request_timeout", "The request took too long to arrive."),
  longUrl: fault(414, "url_too_long", "The URL is too long."),
  tooFrequent: fault(429, "rate_limit_exceeded", "The team has reached its limit of requests a minute.", "requests"),
  tooMany: fault(429, "rate_limit_exceeded", "The team has reached its limit of requests at once.", "requests"),
  tokensSpent: fault(429, "insufficient_quota", "The team has spent its tokens for today.", "insufficient_quota"),
  overloaded: fault(429, "model_overloaded", "The model is at its capacity. Try again shortly.", "requests"),
  largeHeaders: fault(431, "headers_too_large", "The headers are too large."),
  internal: fault(500, "proxy_error", "The proxy failed. Its log has the cause."),
  unknownEncoding: fault(501, "not_implemented", "This transfer encoding is not supported."),
  brokenOff: fault(502, "bad_gateway", "The model broke off its answer."),
  noRoom: fault(503, "service_unavailable", "Too many large requests are under way. Try again shortly."),
  down: fault(503, "service_unavailable", "Nothing is ready to serve this model. Try again shortly."),
  asleep: fault(503, asleepCode, "This graph is asleep, and the gate does not wake it."),
  timeout: fault(504, "timeout", "The model did not answer in time."),
  httpVersion: fault(505, "http_version_not_supported", "Use HTTP/1.1."),
};

export const tooLarge = (mostMiB: number): ApiFault =>
  fault(413, "request_too_large", `The body of a request may have at most ${mostMiB} MiB.`);

export const invalidBody = (message: string): ApiFault => ({ ...faults.notJson, message });

/** The `Retry-After` of a 503, where nothing better is known. */
export const usualRetrySeconds = 5;

const anthropicTypes: Record<number, string> = {
  401: "authentication_error",
  404: "not_found_error",
  413: "request_too_large",
  429: "rate_limit_error",
  504: "timeout_error",
};

export type Dialect = "openai" | "anthropic";

export function errorBody({ status, code, message, type }: ApiFault, dialect: Dialect): string {
  if (dialect === "anthropic") {
    const kind = anthropicTypes[status] ?? (status < 500 ? "invalid_request_error" : "api_error");
    return JSON.stringify({ type: "error", error: { type: kind, message, code } });
  }
  const kind = type ?? (status < 500 ? "invalid_request_error" : "server_error");
  return JSON.stringify({ error: { message, type: kind, param: null, code } });
}

/** Thrown to end a request with an error. */
export class Rejection extends Error {
  readonly fault: ApiFault;
  readonly retrySeconds?: number;

  constructor(fault: ApiFault, retrySeconds?: number) {
    super(fault.message);
    this.fault = fault;
    this.retrySeconds = retrySeconds;
  }
}
