// The proxy's own errors, in the shape of OpenAI's.

/** The directive that answers with an error. `message` is Tandem's own text, with no quote or dollar sign. */
export function refusal(status: number, code: string, message: string): string {
  const type = status < 500 ? "invalid_request_error" : "server_error";
  return `return ${status} '${JSON.stringify({ error: { message, type, param: null, code } })}';`;
}

export const refusals = {
  noKey: refusal(401, "invalid_api_key", "Send an API key, as Authorization: Bearer KEY."),
  noRoute: refusal(404, "unknown_url", "This route is not exposed."),
  noModel: refusal(404, "model_not_found", "No such model is served on this route. GET /v1/models lists the models."),
  down: refusal(503, "service_unavailable", "Nothing is ready to serve this request. Try again shortly."),
};

/** The errors that nginx raises by itself, and would answer with a page of HTML. Those from 494 to 497 are its own. */
export const builtInErrors = (largestRequestMiB: number): Record<number, string> => ({
  400: refusal(400, "bad_request", "This is not a valid HTTP request."),
  404: refusals.noRoute,
  405: refusal(405, "method_not_allowed", "This method is not allowed."),
  413: refusal(413, "request_too_large", `The body of a request may have at most ${largestRequestMiB} MiB.`),
  414: refusal(414, "url_too_long", "The URL is too long."),
  494: refusal(400, "headers_too_large", "The headers are too large."),
  497: refusal(400, "https_required", "This port speaks HTTPS."),
  500: refusal(500, "proxy_error", "The proxy failed. Its log has the cause."),
  501: refusal(501, "not_implemented", "This transfer encoding is not supported."),
  505: refusal(505, "http_version_not_supported", "Use HTTP/1.1."),
});
