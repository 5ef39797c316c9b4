// Passes an engine's answer on to the client as it arrives, and shows the meter what passes.
import type { IncomingMessage, ServerResponse } from "node:http";
import { finished } from "node:stream/promises";
import { createParser } from "eventsource-parser";
import type { Exchange } from "../clients/exchange.ts";
import { usualRetrySeconds } from "../errors.ts";
import { isObject, MemberFinder, parseJson, withoutMember } from "../json.ts";
import type { Meter } from "../usage/meter.ts";
import { endToEndHeaders } from "./send.ts";

// A client that reads nothing for this long is cut off, as it holds a place on the graph.
const longestStallMs = 120_000;
const longestEvent = 32 * 2 ** 20;

/** Which reports of usage the client has asked for. The endpoint asks for all, and hides the others. */
export interface WantedUsage {
  atEnd: boolean;
  inEachEvent: boolean;
}

/** Takes a piece of the answer, and returns what the client gets for it. */
type Filter<Piece> = (piece: Piece) => Piece;

function eventFilter(meter: Meter, wanted: WantedUsage): Filter<string> {
  let output = "";
  const parser = createParser({
    maxBufferSize: longestEvent,
    onEvent({ event: name, id, data }) {
      const event = parseJson(data);
      if (isObject(event)) {
        meter.readEvent(event);
        const isFinalReport = Array.isArray(event.choices) && event.choices.length === 0 && isObject(event.usage);
        if (isFinalReport && !wanted.atEnd) return;
        if (!isFinalReport && !wanted.inEachEvent && event.usage) data = withoutMember(data, "usage");
      }
      if (name !== undefined) output += `event: ${name}\n`;
      if (id !== undefined) output += `id: ${id}\n`;
      output += `data: ${data.replaceAll("\n", "\ndata: ")}\n\n`;
    },
    // Servers send comments to keep a quiet connection open.
    onComment: (comment) => (output += `: ${comment}\n\n`),
    onError(error) {
      if (error.type === "max-buffer-size-exceeded") throw error;
    },
  });
  return (piece) => {
    output = "";
    parser.feed(piece);
    return output;
  };
}

function wholeAnswerFilter(meter: Meter): Filter<Buffer> {
  const usage = new MemberFinder("usage");
  return (piece) => {
    usage.feed(piece.toString("latin1"));
    meter.readWhole(usage.value);
    return piece;
  };
}

/** Reads no faster than the client does. */
function pump<Piece extends string | Buffer>(answer: IncomingMessage, filter: Filter<Piece>, response: ServerResponse) {
  let stall: NodeJS.Timeout | undefined;
  const resume = () => {
    clearTimeout(stall);
    answer.resume();
  };
  // When the client has left, what has already arrived is still read, for its counts and its end.
  response.on("drain", resume).once("close", resume);
  answer.on("data", (piece: Piece) => {
    try {
      const output = filter(piece);
      if (output.length === 0 || response.write(output) || response.destroyed) return;
      answer.pause();
      stall = setTimeout(() => response.destroy(), longestStallMs);
    } catch (error) {
      answer.destroy(error as Error);
    }
  });
}

/** Resolves when the answer has ended, or either side has broken off. */
export async function relay(answer: IncomingMessage, { response }: Exchange, meter: Meter, wanted: WantedUsage) {
  const status = answer.statusCode ?? 502;
  const isStream = answer.headers["content-type"]?.startsWith("text/event-stream") ?? false;
  // vLLM allows every origin.
  const cors = Object.keys(answer.headers).filter((name) => name.startsWith("access-control-"));
  const withheld = [...response.getHeaderNames(), ...cors, ...(isStream ? ["content-length"] : [])];
  response.writeHead(status, {
    ...(status === 503 && { "retry-after": String(usualRetrySeconds) }),
    ...endToEndHeaders(answer.headers, withheld),
    // Tells an ingress controller that is nginx not to buffer.
    "x-accel-buffering": "no",
  });

  if (isStream) {
    response.flushHeaders();
    pump(answer.setEncoding("utf8"), eventFilter(meter, wanted), response);
  } else pump(answer, wholeAnswerFilter(meter), response);

  try {
    await finished(answer);
    meter.finish();
    response.setTimeout(longestStallMs).end();
  } catch {
    // The client must see that its answer is not whole.
    response.destroy();
  }
}
