// The memory of the nodes themselves, as opposed to that of their cards.
import { embeddingBufferGiB } from "../../catalog/dynamo.ts";
import { findInstanceType } from "../../catalog/instance-types.ts";
import { amountIn, valueIn } from "../args/read.ts";
import { isVllmWorker } from "../types/engines.ts";
import type { GraphPlan, GraphShape, RolePlan } from "../types/graphs.ts";
import type { Container, PodSpec } from "../types/pods.ts";
import type { PoolPlan } from "../types/pools.ts";
import { cardsPerPod, podRoles } from "./capacity.ts";

const runtimeGiBPerCard = 4;

export const movesKv = (graph: GraphShape, { name }: RolePlan): boolean =>
  graph.disaggregated && (name === "prefill" || name === "decode");

const buffersKv = (graph: GraphShape, role: RolePlan) => movesKv(graph, role) && graph.settings.kvTransfer === "host";

/** The runtime, the weights while they load, a host buffer as large as the card's KV cache, offloaded blocks and embeddings. */
export function defaultMemoryGiB(graph: GraphShape, role: RolePlan): number {
  const { memory, pool, settings } = role;
  const buffered = buffersKv(graph, role);
  // Gaudi's calibrated FP8 is made on the host, from 16-bit weights.
  const unquantized = settings.calibrationFile ? 2 : 1;
  // Weights and cache together never exceed the card, which bounds a model that is not known.
  const fromCard = memory
    ? memory.weightsGiB * unquantized + (buffered ? memory.kvGiB : 0)
    : pool.memoryGiB / (buffered ? 1 : 2);
  const offloadedWeights = amountIn(settings.args, "--cpu-offload-gb") ?? 0;
  const forCards = Math.max(1, cardsPerPod(role)) * (runtimeGiBPerCard + fromCard + offloadedWeights);
  return Math.ceil(forCards + (settings.kvOffloadGiB ?? 0) + embeddingsGiB(graph, role));
}

/** The KV cache that a pod keeps on the host for as long as it runs. Half a card is the guess for an unknown model. */
export function hostKvGiB(graph: GraphShape, role: RolePlan): number {
  const perCard = buffersKv(graph, role) ? Math.max(0, role.memory?.kvGiB ?? role.pool.memoryGiB / 2) : 0;
  return cardsPerPod(role) * perCard + (role.settings.kvOffloadGiB ?? 0);
}

/** What a worker that takes prompts sets aside to receive an encoder's embeddings. */
export function embeddingsGiB({ engine, dynamo, roles }: GraphShape, { name, settings }: RolePlan): number {
  const encodes =
    isVllmWorker(engine) && dynamo?.profile.roleArgs.encode && roles.some((role) => role.name === "encode");
  if (!encodes || (name !== "prefill" && name !== "worker")) return 0;
  const mode = valueIn(settings.args, "--embedding-transfer-mode") ?? settings.env?.DYN_VLLM_EMBEDDING_TRANSFER_MODE;
  return mode === "local" || mode === "nixl-read" ? 0 : embeddingBufferGiB;
}

/** A Kubernetes quantity in GiB; 0 for what is none. */
export function quantityGiB(quantity: unknown): number {
  const [, amount = 0, unit = "", binary] = /^([\d.]+(?:[eE][+-]?\d+)?)([mkKMGTPE]?)(i?)$/.exec(String(quantity)) ?? [];
  const power = unit === "m" ? -1 : unit ? "KMGTPE".indexOf(unit.toUpperCase()) + 1 : 0;
  return (Number(amount) * (binary ? 1024 : 1000) ** power) / 2 ** 30 || 0;
}

/** The memory limit of a frontend or the mocker. A frontend holds each open request, of up to 45 MiB, several times. */
export const usualLimitOf = ({ memory }: { memory?: string }): string =>
  `${Math.max(16, Math.ceil(2 * quantityGiB(memory)))}Gi`;

/** A patch may have put anything in a list's place. */
export const listed = <Item>(list: Item[] | undefined): Item[] => (Array.isArray(list) ? list.filter(Boolean) : []);

export const mainOf = ({ containers }: PodSpec): Container | undefined =>
  listed(containers).find(({ name }) => name === "main");

/** What the scheduler counts for a pod: its containers and sidecars together, or its largest step. */
export function requestedGiB(pod: PodSpec, resource = "memory"): number {
  const asked = ({ resources }: Pick<Container, "resources">) =>
    quantityGiB(resources?.requests?.[resource] ?? resources?.limits?.[resource]);
  const steps = listed(pod.initContainers);
  const lasting = [...listed(pod.containers), ...steps.filter(({ restartPolicy }) => restartPolicy === "Always")];
  const together = lasting.reduce((sum, each) => sum + asked(each), 0);
  return quantityGiB(pod.resources?.requests?.[resource]) || Math.max(together, ...steps.map(asked));
}

/** The host memory that each pod of a role reserves. Roles that share a pod each give the whole pod's. */
export function podMemoryGiB({ workloads }: GraphPlan, role: RolePlan): number {
  const workload = workloads.find((each) => each.role === role.name) ?? workloads.at(-1);
  return workload ? requestedGiB(workload.template.spec) : 0;
}

export const nodeMemoryGiB = ({ settings }: PoolPlan): number | undefined =>
  settings.nodeMemoryGiB ?? findInstanceType(settings.instanceType)?.memoryGiB;

export interface NodeLoad {
  /** Memory and huge pages that one of the pool's nodes must give, however the pods are placed. */
  gibibytes: number;
  /** The role with the largest pods. */
  largest: RolePlan;
}

export function fullestNode(pool: PoolPlan, graphs: GraphPlan[]): NodeLoad | undefined {
  const kinds = graphs
    .filter(({ parked }) => !parked)
    .flatMap((graph) =>
      podRoles(graph).flatMap((role) =>
        graph.workloads
          .filter((each) => role.pool === pool && each.role === role.name)
          .map(({ template: { spec } }) => ({
            role,
            replicas: role.replicas,
            size: requestedGiB(spec) + requestedGiB(spec, "hugepages-2Mi"),
          })),
      ),
    )
    .sort((a, b) => b.size - a.size);
  // A borrowed pool may be larger than its quota shows, and pods may then each have a node.
  const nodes = pool.settings.borrow && pool.settings.nodes === undefined ? Infinity : pool.nodeCount;
  let [pods, total, gibibytes] = [0, 0, 0];
  for (const { replicas, size } of kinds) {
    pods += replicas;
    total += replicas * size;
    // Some node holds its share of the whole, and some node its share of the pods that are this large or larger.
    gibibytes = Math.max(gibibytes, total / nodes, Math.max(1, Math.ceil(pods / nodes)) * size);
  }
  return kinds[0] && { gibibytes, largest: kinds[0].role };
}
