// The Kubernetes API, with the very credentials that a component's provider has.
import { type Agent, request as plainRequest } from "node:http";
import { request as secureRequest, type RequestOptions } from "node:https";
import { text } from "node:stream/consumers";
import type { KubeConfig } from "@kubernetes/client-node";
import * as pulumi from "@pulumi/pulumi";
import { type Api, apiOver } from "../../release/api.ts";
import { type Credentials, isInsideCluster, loadKubeconfig } from "./kubeconfig.ts";

type ProviderSettings = Credentials & { renderYamlToDirectory?: string };

/** In a preview, only this way in tells an output that was never set from one that is not known yet. */
interface ProviderOutput {
  promise(withUnknowns: true): Promise<string | undefined>;
}

async function settingsOf(provider: pulumi.ProviderResource | undefined): Promise<ProviderSettings> {
  // A provider has an output for each input, although its type declares none.
  const outputs = provider as Record<string, ProviderOutput | undefined> | undefined;
  const defaults = new pulumi.Config("kubernetes");
  const entries = ["kubeconfig", "context", "cluster", "renderYamlToDirectory"].map(async (key) => {
    const output = outputs ? outputs[key] : (defaults.getSecret(key) as ProviderOutput | undefined);
    return [key, await output?.promise(true)];
  });
  return Object.fromEntries(await Promise.all(entries)) as ProviderSettings;
}

function apiOf(config: KubeConfig, server: string): Api {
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

export type Connection =
  | { api: Api }
  /** The cluster is still to be made, or the provider only writes files. */
  | { lacking: "cluster" }
  | { lacking: "credentials" }
  | { lacking: "answer"; cause: string };

export async function connect(provider: pulumi.ProviderResource | undefined): Promise<Connection> {
  if (!pulumi.runtime.hasEngine()) return { lacking: "credentials" };
  const settings = await settingsOf(provider);
  if (settings.renderYamlToDirectory || pulumi.containsUnknowns(settings)) return { lacking: "cluster" };
  const config = await loadKubeconfig(settings);
  if (isInsideCluster(config)) config.loadFromCluster();
  const server = config.getCurrentCluster()?.server;
  if (!server) return { lacking: "credentials" };
  const api = apiOf(config, server);
  // Any user may ask this. Alone, so that a credential plugin runs once.
  return api("GET", "/api").then(
    () => ({ api }),
    (error: Error) => ({ lacking: "answer", cause: error.message.slice(0, 300) }),
  );
}
