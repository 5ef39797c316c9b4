// One try of a request on one graph.
import { type IncomingHttpHeaders, type IncomingMessage, type OutgoingHttpHeaders, request } from "node:http";
import type { Socket } from "node:net";
import type { Exchange } from "../clients/exchange.ts";
import { type GraphPolicy, longestPause } from "../contract.ts";
import { faults, Rejection } from "../errors.ts";

const hopByHop = ["connection", "keep-alive", "proxy-connection", "te", "trailer", "transfer-encoding", "upgrade"];

/** The headers that are for the next party too, less those named. */
export function endToEndHeaders(headers: IncomingHttpHeaders, withheld: string[]): OutgoingHttpHeaders {
  const passes = (name: string) => !hopByHop.includes(name) && !withheld.includes(name);
  return Object.fromEntries(Object.entries(headers).filter(([name]) => passes(name)));
}

const credentials = ["authorization", "proxy-authorization", "x-api-key", "cookie"];
// An answer must come uncompressed, for its tokens to be counted.
const withheldFromEngine = [...credentials, "accept-encoding", "content-encoding", "expect", "x-tenant-id"];

export interface EngineRequest {
  body: Buffer[];
  cacheSalt?: string;
}

/** Resolves when the answer begins. The connection closes when the client leaves, which makes the engine stop. */
export function send(
  socket: Socket,
  { host, port }: GraphPolicy,
  exchange: Exchange,
  { body, cacheSalt }: EngineRequest,
): Promise<IncomingMessage> {
  const headers = {
    ...endToEndHeaders(exchange.request.headers, withheldFromEngine),
    host: `${host}:${port}`,
    "content-type": "application/json",
    "content-length": body.reduce((sum, piece) => sum + piece.length, 0),
    "x-request-id": exchange.id,
    // Dynamo takes the salt from here on every route, and routes by it.
    ...(cacheSalt && { "x-tenant-id": cacheSalt }),
  };
  const { path, signal } = exchange;
  const outgoing = request({ createConnection: () => socket, method: "POST", path, headers, signal });
  outgoing.setTimeout(longestPause * 1000, () => outgoing.destroy(new Rejection(faults.timeout)));
  for (const piece of body) outgoing.write(piece);
  outgoing.end();
  return new Promise((resolve, reject) => outgoing.on("response", resolve).on("error", reject));
}
