// Lets the pages of named origins call the endpoint from a browser.
import type { Exchange } from "./exchange.ts";

/** Sets the headers for an origin that is allowed. Returns whether the request was its preflight, which has no key. */
export function answerCors({ request, response }: Exchange, origins: string[]): boolean {
  if (origins.length === 0) return false;
  response.setHeader("vary", "origin");
  const { origin = "", "access-control-request-headers": wantedHeaders = "" } = request.headers;
  if (!origins.includes(origin)) return false;

  response.setHeader("access-control-allow-origin", origin);
  if (request.method !== "OPTIONS") {
    response.setHeader("access-control-expose-headers", "x-request-id, request-id, x-tandem-graph, retry-after");
    return false;
  }
  response.writeHead(204, {
    "access-control-allow-methods": "GET, POST",
    // The makers' clients send a dozen headers of their own.
    "access-control-allow-headers": wantedHeaders,
    "access-control-max-age": "600",
  });
  response.end();
  return true;
}
