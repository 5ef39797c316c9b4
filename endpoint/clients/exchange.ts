// One request and its answer, as the client has them.
import { randomUUID } from "node:crypto";
import type { IncomingMessage, ServerResponse } from "node:http";
import { type Dialect, errorBody, type Rejection } from "../errors.ts";
import { anthropicRoutes } from "../routes.ts";

// How long a client may go on sending a body that has been refused.
const lingerMs = 5000;
const requestIdPattern = /^[\w.:-]{1,128}$/;

export class Exchange {
  readonly request: IncomingMessage;
  readonly response: ServerResponse;
  /** As the client spelled it, without its query. */
  readonly path: string;
  readonly id: string;
  readonly dialect: Dialect;
  readonly startedAt = performance.now();
  /** Aborts when the client leaves before the end of its answer. */
  readonly signal: AbortSignal;

  constructor(request: IncomingMessage, response: ServerResponse) {
    this.request = request;
    this.response = response;
    this.path = request.url?.split("?", 1)[0] ?? "";
    this.dialect = anthropicRoutes.includes(this.path) || request.headers["anthropic-version"] ? "anthropic" : "openai";

    const givenId = request.headers["x-request-id"];
    this.id = typeof givenId === "string" && requestIdPattern.test(givenId) ? givenId : randomUUID();
    response.setHeader("x-request-id", this.id);
    // Anthropic's clients read it under this name.
    if (this.dialect === "anthropic") response.setHeader("request-id", this.id);

    const departure = new AbortController();
    this.signal = departure.signal;
    response.once("close", () => {
      if (!response.writableFinished) departure.abort();
    });
  }

  /** Makes the client connect anew after this answer, and so draw a replica anew. */
  closeAfterwards(): void {
    this.response.setHeader("connection", "close");
  }

  /** Answers with the endpoint's own JSON. */
  answer(status: number, body: string): void {
    const { request, response } = this;
    response.writeHead(status, { "content-type": "application/json", "content-length": Buffer.byteLength(body) });
    if (request.complete) return void response.end(body);
    // Closing a connection with unread bytes resets it, and the client would then lose this answer.
    response.write(body);
    const limit = setTimeout(() => response.destroy(), lingerMs);
    response.once("close", () => clearTimeout(limit));
    request.once("end", () => response.end()).resume();
  }

  refuse({ fault, retrySeconds }: Rejection): void {
    if (retrySeconds !== undefined) this.response.setHeader("retry-after", Math.max(1, Math.ceil(retrySeconds)));
    // Another replica may have room.
    if (fault.status === 429) this.closeAfterwards();
    this.answer(fault.status, errorBody(fault, this.dialect));
  }
}
