// The ports that face clients: their bounds, and how they close without dropping a request.
import { once } from "node:events";
import { readFile } from "node:fs/promises";
import http, { type IncomingMessage, type ServerResponse } from "node:http";
import https from "node:https";
import net, { type Socket } from "node:net";
import { join } from "node:path";
import type { Duplex } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import type { Site } from "../contract.ts";
import { type ApiFault, errorBody, faults } from "../errors.ts";

const mostConnections = 4000;
// Requests that a client may send on one connection before it has the answer to the first.
const mostPipelined = 8;

const bounds = {
  maxHeaderSize: 16 * 1024,
  headersTimeout: 30_000,
  // Up to 30 seconds of this can be the wait for room.
  requestTimeout: 150_000,
  connectionsCheckingInterval: 2000,
  // Longer than the idle limits of load balancers, so that they close first.
  keepAliveTimeout: 620_000,
  // So that a client whose machine has gone does not hold its place in a limit.
  keepAlive: true,
  keepAliveInitialDelay: 30_000,
  // Node's own answer to a request with no Host is not JSON, and the endpoint has no use for the header.
  requireHostHeader: false,
} satisfies http.ServerOptions;

const parserFaults: Record<string, ApiFault> = {
  HPE_HEADER_OVERFLOW: faults.largeHeaders,
  ERR_HTTP_REQUEST_TIMEOUT: faults.slowRequest,
};

type Handler = (request: IncomingMessage, response: ServerResponse) => Promise<void>;

export class Listener {
  readonly #site: Site;
  readonly #handle: Handler;
  readonly #servers: (http.Server | https.Server)[] = [];
  /** The connections with no open request, from the longest idle. */
  readonly #idle = new Set<Duplex>();
  /** The others, with their unfinished answers. */
  readonly #busy = new Map<Duplex, ServerResponse[]>();
  readonly #handling = new Set<Promise<void>>();
  #secure?: https.Server;
  #certificate = "";
  #stopping = false;

  constructor(site: Site, handle: Handler) {
    this.#site = site;
    this.#handle = handle;
  }

  async start(): Promise<void> {
    const { ports, folders } = this.#site;
    await this.#listen(http.createServer(bounds), ports.http, "connection");
    if (!folders.tls) return;
    this.#secure = https.createServer({ ...bounds, handshakeTimeout: 10_000 });
    await this.loadCertificate();
    await this.#listen(this.#secure, ports.https, "secureConnection");
  }

  /** Takes the certificate from its files, which the kubelet renews. */
  async loadCertificate(): Promise<void> {
    const folder = this.#site.folders.tls;
    if (!folder) return;
    const cert = await readFile(join(folder, "tls.crt"), "utf8");
    if (cert === this.#certificate) return;
    this.#secure?.setSecureContext({ cert, key: await readFile(join(folder, "tls.key")), minVersion: "TLSv1.2" });
    this.#certificate = cert;
  }

  /**
   * Resolves when the last answer has ended. Closing a kept connection could cut a request that is on its way, so each
   * gets some seconds for one more, whose answer tells the client to connect anew.
   */
  async stop(): Promise<void> {
    const delayMs = this.#site.routingDelaySeconds * 1000;
    this.#stopping = true;
    for (const server of this.#servers) server.keepAliveTimeout = delayMs;
    for (const socket of this.#idle) (socket as Socket).setTimeout(delayMs);
    await sleep(delayMs);
    // The HTTP server's own `close` would end the idle connections at once.
    await Promise.all(this.#servers.map((server) => once(net.Server.prototype.close.call(server), "close")));
    await Promise.all(this.#handling);
  }

  async #listen(server: http.Server | https.Server, port: number, connectionEvent: string): Promise<void> {
    const onRequest = (request: IncomingMessage, response: ServerResponse) => this.#onRequest(request, response);
    // This bounds TLS handshakes too, which are not yet among the connections.
    server.maxConnections = 2 * mostConnections;
    server.on(connectionEvent, (socket: Socket) => this.#onConnection(socket));
    server.on("request", onRequest);
    // A client that asks first sends no body before its key has been checked.
    server.on("checkContinue", onRequest);
    server.on("clientError", (error: NodeJS.ErrnoException, socket: Duplex) => this.#onBadRequest(error, socket));
    this.#servers.push(server);
    await once(server.listen({ port, host: this.#site.host, backlog: mostConnections }), "listening");
  }

  /** At the limit, the longest idle connection makes way, so that strangers who hold connections shut no team out. */
  #onConnection(socket: Socket): void {
    this.#idle.add(socket);
    socket.once("close", () => {
      this.#idle.delete(socket);
      this.#busy.delete(socket);
    });
    if (this.#stopping) socket.setTimeout(this.#site.routingDelaySeconds * 1000);
    if (this.#idle.size + this.#busy.size <= mostConnections) return;
    const [longestIdle = socket] = this.#idle;
    this.#idle.delete(longestIdle);
    longestIdle.destroy();
  }

  #onRequest(request: IncomingMessage, response: ServerResponse): void {
    const { socket } = request;
    const answers = this.#busy.get(socket) ?? [];
    if (answers.push(response) > mostPipelined) return void socket.destroy();
    this.#busy.set(socket, answers);
    this.#idle.delete(socket);
    socket.setTimeout(0);
    response.once("close", () => {
      answers.shift();
      if (answers.length > 0 || socket.destroyed) return;
      this.#busy.delete(socket);
      this.#idle.add(socket);
    });

    const handle = () => {
      if (this.#stopping) response.setHeader("connection", "close");
      const handling = this.#handle(request, response)
        .catch((error) => {
          console.error("A request failed.", error);
          response.destroy();
        })
        .finally(() => this.#handling.delete(handling));
      this.#handling.add(handling);
    };
    // A pipelined request waits for its turn: until then, nothing would tell it that its client has left.
    if (response.socket) handle();
    else response.once("socket", () => process.nextTick(handle));
  }

  #onBadRequest({ code = "" }: NodeJS.ErrnoException, socket: Duplex): void {
    if (socket.writable && !this.#busy.get(socket)?.[0]?.headersSent) {
      const fault = parserFaults[code] ?? faults.notHttp;
      const body = errorBody(fault, "openai");
      const head = [
        `HTTP/1.1 ${fault.status} ${http.STATUS_CODES[fault.status]}`,
        "content-type: application/json",
        `content-length: ${body.length}`,
        "connection: close",
      ];
      socket.write([...head, "", body].join("\r\n"));
    }
    socket.destroy();
  }
}
