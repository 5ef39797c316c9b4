import { type Agent, type IncomingMessage, request as plainRequest } from "node:http";
import { request as secureRequest, type RequestOptions } from "node:https";
import { text } from "node:stream/consumers";
import type { KubeConfig } from "@kubernetes/client-node";
import { type Api, apiOver, type Request } from "../../release/api.ts";

/** Sends one request with a kubeconfig's credentials, and resolves once the headers have arrived. */
type Opener = (path: string, request?: Request) => Promise<IncomingMessage>;

export function openerOf(config: KubeConfig, server: string): Opener {
  const agents = new Map<string, Agent>();
  return async (path, request) => {
    const { body, headers, ...rest } = request ?? {};
    const options: RequestOptions = { ...rest, headers: { ...headers } };
    await config.applyToHTTPSOptions(options);
    // The library makes an agent for each request, and so a handshake. A stream keeps its own, as it may never end.
    const identity = String(options.cert);
    if (request && !agents.has(identity))
      agents.set(identity, Object.assign(options.agent as Agent, { keepAlive: true, maxSockets: 16 }));
    const agent = request ? agents.get(identity) : options.agent;
    const send = server.startsWith("http:") ? plainRequest : secureRequest;
    return new Promise((resolve, reject) => {
      send(server + path, { ...options, agent }, resolve)
        .on("error", reject)
        .end(body);
    });
  };
}

/** The Kubernetes API as the release program calls it. */
export function apiOf(config: KubeConfig, server: string): Api {
  const open = openerOf(config, server);
  return apiOver(async (path, request) => {
    const response = await open(path, request);
    return { status: response.statusCode ?? 503, text: await text(response) };
  }, 3);
}
