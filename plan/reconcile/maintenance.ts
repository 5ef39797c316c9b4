// Which of a stack's pods are on nodes that are being emptied, which of those can move, and what a drain would cost.
import type { Pod, Workload } from "../../release/cluster.ts";
import { label } from "../../release/contract.ts";
import { isAsleep } from "../../release/decide.ts";
import { nameOf } from "../../release/diagnosis.ts";
import type { PodObject } from "../../release/objects.ts";
import { membersOf, ofRole } from "../../release/situation.ts";
import { endpointName } from "../endpoint/contract.ts";
import { releaseSpecOf } from "../graphs/release-spec.ts";
import { followsPools } from "../pods/leaving-nodes.ts";
import type { GraphPlan, Workload as PlannedWorkload } from "../types/graphs.ts";
import type { PodSpec } from "../types/pods.ts";
import type { Plan } from "../types/stack.ts";
import { isLeaving, isSelected, type NodeObject, nodesIn, takes } from "./nodes.ts";
import { type KubernetesObject, labelOf } from "./objects.ts";
import { objectsOfKind, type Snapshot } from "./snapshot.ts";

/** A pod on a node that is being emptied. */
export interface Tenant {
  pod: string;
  node: string;
  /** As in "decode pod NAME". */
  title: string;
  /** The graph whose release moves it; or else the Deployment that is rolled for it. */
  graph?: string;
  deployment?: string;
  /** Its node is not one that its pool names or selects. */
  isOutsidePool?: boolean;
  /** What a drain would cost. Present where `up` leaves the pod. */
  cost?: string;
}

const isBeingEmptied = (plan: Plan, node: NodeObject, pod: PodSpec): boolean =>
  node.spec?.unschedulable === true || (followsPools(pod) && isLeaving(plan, node));

/** Takes cards for a replacement from the first node that has them. Pods of other stacks may leave it fewer. */
type Reserve = (workload: PlannedWorkload) => boolean;

function cardLedger(plan: Plan, snapshot: Snapshot): Reserve {
  const { pods = [], workloads = [] } = snapshot.observation ?? {};
  const isOf = (pod: Pod) => (each: Workload) =>
    each.graph === pod.graph && each.generation === pod.generation && each.role === pod.role;
  const used = new Map<string | undefined, number>();
  for (const pod of pods) used.set(pod.node, (used.get(pod.node) ?? 0) + (workloads.find(isOf(pod))?.cards ?? 0));
  return ({ template, cards }) => {
    const hasRoom = (name: string) => !cards || (used.get(name) ?? 0) + cards.count <= cards.pool.cardsPerNode;
    const names = nodesIn(snapshot).flatMap((node) => (takes(plan, node, template.spec) ? node.metadata.name : []));
    const name = names.find(hasRoom);
    if (name) used.set(name, (used.get(name) ?? 0) + (cards?.count ?? 0));
    return name !== undefined;
  };
}

function costOfStopping(graph: GraphPlan, pod: Pod, peers: Pod[], until: string): string {
  const staying = peers.filter(({ node }) => node !== pod.node).length;
  const effect = staying === 0 ? "would be down" : `would have ${staying} of its ${peers.length} ${pod.role} pods`;
  return `graph ${graph.name} ${effect} ${until}`;
}

function tenantsOfGraph(plan: Plan, snapshot: Snapshot, graph: GraphPlan, reserve: Reserve): Tenant[] {
  const seen = snapshot.observation;
  // An `up` removes every pod of a parked graph, or of another generation, anyway.
  if (graph.parked || seen?.routes.get(graph.name)?.generation !== graph.generation) return [];
  const { pods } = membersOf(seen, graph.name, graph.generation);
  return pods.flatMap((pod): Tenant[] => {
    const node = nodesIn(snapshot).find(({ metadata }) => metadata.name === pod.node);
    const workload = graph.workloads.find(({ role }) => role === pod.role);
    if (!node || !workload) return [];
    const { spec } = workload.template;
    const isOutsidePool = !isSelected(plan, node, spec.nodeSelector);
    if (!isOutsidePool && !isBeingEmptied(plan, node, spec)) return [];

    const peers = ofRole(pods, pod.role);
    function costOf(): string | undefined {
      if (isAsleep(releaseSpecOf(plan, graph), seen!)) return "nothing, as its graph is asleep";
      if (workload!.kind === "StatefulSet")
        return costOfStopping(graph, pod, peers, "for one model start: a worker across nodes cannot be replaced first");
      return reserve(workload!) ? undefined : costOfStopping(graph, pod, peers, "until another node has room");
    }
    const title = nameOf({ ...pod, node: undefined });
    return [{ pod: pod.name, node: node.metadata.name, title, graph: graph.name, isOutsidePool, cost: costOf() }];
  });
}

/** etcd and NATS hold state, so no second copy can start first. Three members outlast a drain by themselves. */
function costOfBacking(component: string, members: number): string {
  if (members > 1) return "no request, as a budget lets one member go at a time";
  if (component === "nats") return "the router its news of the workers' caches, until NATS has started elsewhere";
  return "every Dynamo graph an outage until its workers have restarted, as a lone etcd returns empty or waits for its volume. Set etcd.members: 3 first";
}

function supportTenants(plan: Plan, snapshot: Snapshot): Tenant[] {
  const nodes = nodesIn(snapshot);
  const pods = objectsOfKind(snapshot, "Pod", plan.namespace).filter(({ metadata }) => !metadata.deletionTimestamp);
  const workloadOf = (pod: KubernetesObject) =>
    labelOf(pod, label.memberOf) ?? pod.metadata.name.replace(/-\w+-\w+$/, "");
  const rolled = [...(plan.endpoint ? [endpointName] : []), ...plan.graphs.map(({ name }) => `${name}-proxy`)];
  return pods.flatMap((pod): Tenant[] => {
    const spec = pod.spec as PodSpec & PodObject["spec"];
    const node = nodes.find(({ metadata }) => metadata.name === spec.nodeName);
    if (!node || !isBeingEmptied(plan, node, spec)) return [];
    const component = labelOf(pod, label.component) ?? "";
    const workload = workloadOf(pod);
    const tenant = { pod: pod.metadata.name, node: node.metadata.name, title: `${component} pod ${pod.metadata.name}` };
    if (workload === plan.etcdName || workload === plan.natsName) {
      const members = pods.filter((each) => workloadOf(each) === workload).length;
      return [{ ...tenant, cost: costOfBacking(component, members) }];
    }
    if (!rolled.includes(workload)) return [];
    const canMove = nodes.some((each) => takes(plan, each, spec));
    return [
      { ...tenant, deployment: workload, cost: canMove ? undefined : "its address, until another node takes it" },
    ];
  });
}

export function tenantsOf(plan: Plan, snapshot: Snapshot): Tenant[] {
  const reserve = cardLedger(plan, snapshot);
  const members = plan.graphs.flatMap((graph) => tenantsOfGraph(plan, snapshot, graph, reserve));
  return [...members, ...supportTenants(plan, snapshot)];
}

/** The names of the pods that `up` moves, of one graph's generation or of one Deployment. */
export const podsToMove = (tenants: Tenant[], key: "graph" | "deployment", name: string): string[] =>
  tenants.flatMap((tenant) => (tenant[key] === name && !tenant.cost ? tenant.pod : [])).sort();

/** By node, what `up` does there and what it leaves to a drain. */
export function describeTenants(snapshot: Snapshot, tenants: Tenant[]): Map<string, string> {
  const byNode = [...Map.groupBy(tenants, ({ node }) => node)].map(([name, own]): [string, string] => {
    const isCordoned = nodesIn(snapshot).some(({ metadata, spec }) => metadata.name === name && spec?.unschedulable);
    const moved = own.filter(({ cost }) => !cost).map(({ title }) => title);
    const lines = [
      `Node ${name} ${isCordoned ? "is cordoned" : "has left its pool"}, and is not empty.`,
      ...(moved.length > 0 ? [`pulumi up starts replacements, and then stops: ${moved.join(", ")}.`] : []),
      ...own.flatMap(({ title, cost }) =>
        cost ? `The ${title} cannot be moved first. A drain would cost ${cost}.` : [],
      ),
    ];
    return [name, lines.join("\n  ")];
  });
  return new Map(byNode);
}

/** A graph is not as declared while one of its workers is on a node that its pool no longer has. */
export const describeStranded = (tenants: Tenant[]): string[] =>
  tenants.flatMap(({ title, node, isOutsidePool }) =>
    isOutsidePool
      ? `The ${title} runs on ${node}, which is not in its pool, so that node is not safe to switch off.`
      : [],
  );
