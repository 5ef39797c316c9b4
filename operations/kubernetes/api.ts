import { type Agent, request as plainRequest } from "node:http";
import { request as secureRequest, type RequestOptions } from "node:https";
import { text } from "node:stream/consumers";
import type { KubeConfig } from "@kubernetes/client-node";
import { type Api, apiOver } from "../../release/api.ts";

/** The Kubernetes API as the release program calls it, with a kubeconfig's credentials. */
export function apiOf(config: KubeConfig, server: string): Api {
  const agents = new Map<string, Agent>();
  return apiOver(async (path, { body, ...request }) => {
    const options: RequestOptions = { ...request, headers: { ...request.headers } };
    await config.applyToHTTPSOptions(options);
    // The library makes an agent for each request, and so a handshake.
    const identity = String(options.cert);
    if (!agents.has(identity))
      agents.set(identity, Object.assign(options.agent as Agent, { keepAlive: true, maxSockets: 16 }));
    const send = server.startsWith("http:") ? plainRequest : secureRequest;
    return new Promise((resolve, reject) => {
      send(server + path, { ...options, agent: agents.get(identity) }, (response) =>
        text(response).then((answer) => resolve({ status: response.statusCode ?? 503, text: answer }), reject),
      )
        .on("error", reject)
        .end(body);
    });
  }, 3);
}
