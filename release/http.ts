// Requests with no time limit but the caller's. Node's fetch gives up after 300 silent seconds, whatever its signal
// says, and a card can compile for longer than that.
import { randomUUID } from "node:crypto";
import http, { type IncomingMessage } from "node:http";
import https from "node:https";
import { text } from "node:stream/consumers";

export interface Endpoint {
  url: string;
  apiKey?: string;
  /** How long one answer may take. Default: 10 minutes. */
  answerSeconds?: number;
  headers?: Record<string, string>;
}

/** The base URL of a pod's port, from inside the cluster. */
export const addressOf = async ({ ip = "" }: { ip?: string }, port: number): Promise<string> =>
  `http://${ip.includes(":") ? `[${ip}]` : ip}:${port}`;

/** The server answered, with another status than 200. */
export class Refusal extends Error {
  readonly status: number | undefined;

  constructor(path: string, status: number | undefined, answer: string) {
    super(`${path} answered ${status}: ${answer.slice(0, 400).trim()}`);
    this.status = status;
  }
}

/** An answer took all the time that it may. Asking again would take as long. */
export class Timeout extends Error {}

const longestTimerMs = 2 ** 31 - 1;
const keepAliveMs = 30_000;

const usualAnswerSeconds = 600;

export const timeLimitOf = ({ answerSeconds = usualAnswerSeconds }: Endpoint): AbortSignal =>
  AbortSignal.timeout(Math.min(Math.ceil(answerSeconds * 1000), longestTimerMs));

/** POSTs the body, or GETs without one. Resolves once the headers have arrived. */
export function open(
  { url, apiKey, headers: extraHeaders }: Endpoint,
  path: string,
  body: string | undefined,
  signal?: AbortSignal,
): Promise<IncomingMessage> {
  const headers = {
    "content-type": "application/json",
    "x-request-id": randomUUID(),
    ...(apiKey && { authorization: `Bearer ${apiKey}` }),
    ...extraHeaders,
  };
  return new Promise((resolve, reject) => {
    const target = new URL(url + path);
    const request = (target.protocol === "https:" ? https : http).request(
      target,
      { method: body === undefined ? "GET" : "POST", headers, signal },
      resolve,
    );
    // So that a long wait ends if the other node has gone.
    request.setSocketKeepAlive(true, keepAliveMs);
    request.on("error", reject).end(body);
  });
}

/** The whole of an answer with status 200. */
export async function send(endpoint: Endpoint, path: string, body: string | undefined): Promise<string> {
  const { answerSeconds: seconds = usualAnswerSeconds } = endpoint;
  const signal = timeLimitOf(endpoint);
  const { status, answer } = await open(endpoint, path, body, signal)
    .then(async (response) => ({ status: response.statusCode, answer: await text(response) }))
    .catch((error: Error) => {
      throw signal.aborted
        ? new Timeout(`${path} gave no answer in ${seconds} s.`)
        : new Error(`${path} gave no answer: ${error.message}`);
    });
  if (status !== 200) throw new Refusal(path, status, answer);
  return answer;
}
