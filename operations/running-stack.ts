import type { Readable } from "node:stream";
import { text } from "node:stream/consumers";
import type { V1Pod, V1Secret } from "@kubernetes/client-node";
import { gateEntry } from "../endpoint/contract.ts";
import { endpointKeysName, endpointLabels, endpointPorts } from "../plan/endpoint/contract.ts";
import { proxyLabels } from "../plan/labels.ts";
import { keysSecretName } from "../plan/names.ts";
import { proxyPorts } from "../plan/proxy/config.ts";
import type { GraphPlan } from "../plan/types/graphs.ts";
import type { Plan } from "../plan/types/stack.ts";
import { type Api, ApiError } from "../release/api.ts";
import { gateKeyFor, wakeHeader } from "../release/contract.ts";
import type { Endpoint } from "../release/http.ts";
import { UserError } from "../settings/user-error.ts";
import { apiOf, openerOf } from "./kubernetes/api.ts";
import { type Kubeconfig, loadKubeconfig } from "./kubernetes/kubeconfig.ts";

// Most commands need no WebSocket, and its library is slow to load.
const streams = () => import("./kubernetes/streams.ts");

/** What the API server said, out of its Status object. */
const messageIn = (text: string) => /"message":"((?:[^"\\]|\\.)*)"/.exec(text)?.[1]?.replaceAll('\\"', '"') ?? text;

interface Connection {
  config: Kubeconfig;
  api: Api;
  /** The body at a path of the API; nothing where there is no such object. */
  read(path: string): Promise<string | undefined>;
}

/** The cluster of a context in the user's own kubeconfig, or else of its current one. */
export async function connectTo(context: string | undefined): Promise<Connection> {
  const config = await loadKubeconfig({ context });
  const server = config.getCurrentCluster()?.server;
  if (!server) {
    const lacks = context ? `context ${context}` : "current context";
    throw new UserError(`The kubeconfig has no ${lacks}. Check KUBECONFIG, or pass --context.`);
  }
  const api = apiOf(config, server);
  const read = (path: string) =>
    api("GET", path).catch((error: Error) => {
      if (error instanceof ApiError && error.status === 404) return undefined;
      throw new UserError(`${messageIn(error.message)}\nCheck KUBECONFIG, or pass --context.`);
    });
  return { config, api, read };
}

/** A stack that is running, reached with the user's own kubeconfig. */
export class RunningStack {
  readonly plan: Plan;
  readonly graphs: GraphPlan[];
  private readonly context?: string;
  private connection?: Promise<Connection>;
  private readonly forwards = new Map<string, Promise<string>>();

  /** `graph` narrows it to the one of that name. */
  constructor(plan: Plan, graph: string | undefined, context: string | undefined) {
    this.plan = plan;
    this.graphs = plan.graphs.filter(({ name }) => name === (graph ?? name));
    this.context = context;
  }

  private connect(): Promise<Connection> {
    return (this.connection ??= connectTo(this.context));
  }

  /** For what a command can do without, and so need not have the right to read. */
  readonly api: Api = async (...call) => (await this.connect()).api(...call);

  /** The body at a path of the API; nothing where there is no such object. */
  async read(path: string): Promise<string | undefined> {
    return (await this.connect()).read(path);
  }

  /** The same, of what every stack that is up has. */
  async require(path: string): Promise<string> {
    const found = await this.read(path);
    if (found !== undefined) return found;
    const remedy = `Is the stack up in namespace ${this.plan.namespace}? Run pulumi up, or pass --context.`;
    throw new UserError(`${path.split("/").slice(-2).join(" ")} was not found.\n${remedy}`);
  }

  /** The body at a path of the API as it arrives, with no limit of time. */
  async stream(path: string): Promise<Readable> {
    const { config } = await this.connect();
    const response = await openerOf(config, config.getCurrentCluster()?.server ?? "")(path);
    if (response.statusCode !== 200) throw new UserError(messageIn(await text(response)));
    return response;
  }

  async exec(pod: string, command: string[]): Promise<string> {
    return (await streams()).exec((await this.connect()).config, this.plan.namespace, pod, command);
  }

  /** The local URL of a port of a pod. */
  forward(pod: string, port: number): Promise<string> {
    const key = `${pod}:${port}`;
    const url =
      this.forwards.get(key) ??
      this.connect().then(async ({ config }) => (await streams()).forward(config, this.plan.namespace, pod, port));
    this.forwards.set(key, url);
    return url;
  }

  private async secretValue(name: string, key: string): Promise<string> {
    const { data } = JSON.parse(
      await this.require(`/api/v1/namespaces/${this.plan.namespace}/secrets/${name}`),
    ) as V1Secret;
    return Buffer.from(data?.[key] ?? "", "base64").toString();
  }

  apiKey({ name, settings }: GraphPlan): Promise<string> {
    return this.secretValue(keysSecretName(name), `key.${settings.apiKeys[0]}`);
  }

  /** The local URL of a port of any running pod with these labels. */
  private async forwardToAny(labels: Record<string, string>, port: number, lack: string): Promise<string> {
    const labelSelector = Object.entries(labels).map((pair) => pair.join("="));
    const query = new URLSearchParams({ labelSelector: labelSelector.join() });
    const { items } = JSON.parse(await this.require(`/api/v1/namespaces/${this.plan.namespace}/pods?${query}`)) as {
      items: V1Pod[];
    };
    const pod = items.find(({ metadata, status }) => !metadata?.deletionTimestamp && status?.phase === "Running");
    if (!pod?.metadata?.name) throw new UserError(`${lack} that runs. Run pulumi up.`);
    return this.forward(pod.metadata.name, port);
  }

  /** A graph's proxy, with a key that it admits. */
  async front(graph: GraphPlan): Promise<Endpoint> {
    const apiKey = await this.apiKey(graph);
    const url = await this.forwardToAny(proxyLabels(graph.name), proxyPorts.http, `Graph ${graph.name} has no proxy`);
    return { apiKey, url };
  }

  /** The stack's endpoint, which holds a request while it wakes the graph. The gate's key counts against no team. */
  async wakingFront(graph: GraphPlan): Promise<Endpoint> {
    const apiKey = gateKeyFor(await this.secretValue(endpointKeysName, gateEntry), graph.name);
    const url = await this.forwardToAny(endpointLabels, endpointPorts.http, "The endpoint has no pod");
    return { apiKey, url, headers: { [wakeHeader]: "true" } };
  }
}
