import { type Agent, type IncomingMessage, request as plainRequest } from "node:http";
import { request as secureRequest } from "node:https";
import { text } from "node:stream/consumers";
import { type Api, apiOver, type Request } from "../../release/api.ts";
import { type Credentials, credentialsOf } from "./credentials.ts";
import type { Kubeconfig } from "./kubeconfig.ts";
import { agentFor } from "./proxy.ts";

/** Sends one request with a kubeconfig's credentials, and resolves once the headers have arrived. */
export type Opener = (path: string, request?: Request) => Promise<IncomingMessage>;

/** A request's own signal cannot end it before it has a connection, so this limits the wait for a proxy's tunnel. */
const tunnelMilliseconds = 20_000;

export function openerOf(config: Kubeconfig, server: string): Opener {
  const cluster = { ...config.getCurrentCluster(), server };
  const startRequest = server.startsWith("http:") ? plainRequest : secureRequest;
  let sharedAgent: Promise<Agent> | undefined;

  async function send(path: string, request: Request | undefined, { options }: Credentials): Promise<IncomingMessage> {
    sharedAgent ??= agentFor(cluster, { keepAlive: true, maxSockets: 16, timeout: tunnelMilliseconds });
    // A stream has a connection of its own, as it may never end.
    const agent = await (request ? sharedAgent : agentFor(cluster));
    const headers = { ...request?.headers, ...options.headers };
    return new Promise((resolve, reject) => {
      startRequest(server + path, { ...options, method: request?.method, signal: request?.signal, headers, agent })
        .on("response", resolve)
        .on("error", reject)
        .end(request?.body);
    });
  }

  return async (path, request) => {
    const credentials = await credentialsOf(cluster, config.user);
    const response = await send(path, request, credentials);
    if (response.statusCode !== 401 || !credentials.fromPlugin) return response;
    // A plugin's token can end during a long run, also where the plugin named no expiry.
    response.resume();
    return send(path, request, await credentialsOf(cluster, config.user, credentials));
  };
}

/** The Kubernetes API as the release program calls it. */
export function apiOf(config: Kubeconfig, server: string): Api {
  const open = openerOf(config, server);
  return apiOver(async (path, request) => {
    const response = await open(path, request);
    return { status: response.statusCode ?? 503, text: await text(response) };
  }, 3);
}
