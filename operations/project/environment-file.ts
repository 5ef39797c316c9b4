// The `Pulumi.NAME.yaml` that `tandem init` writes for an environment.
import { Document, isMap, isScalar } from "yaml";
import { planStack } from "../../plan/index.ts";
import { exposuresOf } from "../../plan/stack/exposures.ts";
import type { GraphPlan } from "../../plan/types/graphs.ts";
import type { Plan } from "../../plan/types/stack.ts";
import { formatTopology } from "../../settings/graphs/topology.ts";
import type { Spec } from "../../settings/load.ts";
import { placeholder } from "../../settings/placeholders.ts";
import { stageByName } from "./environments.ts";

export interface NewEnvironment {
  stack: string;
  /** The file that it extends, and that file's settings. */
  base: string;
  spec: Spec;
  /** Whether another environment extends that file too, or the file is only an example. */
  isShared: boolean;
  isExample: boolean;
  /** The stack that a production is proven by. */
  staging: string;
}

type Entry = [path: string, value: unknown, comment?: string];

/** What no two environments can have in common. */
function* ownEntries({ settings, pools }: Plan, { stack, isShared }: NewEnvironment): Iterable<Entry> {
  if (settings.namespace && isShared) yield ["namespace", placeholder, `A namespace for ${stack} alone.`];
  for (const { name, nodesToLabel } of pools.filter((pool) => pool.nodesToLabel.length > 0))
    yield [
      `pools.${name}.nodes`,
      [placeholder],
      `The names of nodes that no other environment has, as in [${nodesToLabel[0]}].`,
    ];
  for (const { path, expose } of exposuresOf(settings))
    if (expose.host) yield [`${path}.host`, placeholder, `A host name for ${stack} alone.`];
}

function* redundantEntries({ path, settings, roles, engine, dynamo, gate, parked }: GraphPlan): Iterable<Entry> {
  const canGrow = !engine.userPrograms && !engine.loadsOnDemand && !settings.scale && !parked;
  if (canGrow && roles.some(({ replicas }) => replicas < 2)) {
    const counts = roles.map(({ name, replicas }) => [name, Math.max(2, replicas)]);
    yield [`${path}.topology`, formatTopology(Object.fromEntries(counts))];
  }
  if (dynamo && !engine.userPrograms && settings.frontend.replicas < 2) yield [`${path}.frontend.replicas`, 2];
  if (gate && settings.proxy.replicas < 2) yield [`${path}.proxy.replicas`, 2];
}

function* productionEntries({ settings, needs, graphs }: Plan, { staging }: NewEnvironment): Iterable<Entry> {
  yield ["protect", true];
  yield ["provenBy", staging];
  if (needs.etcd) yield ["etcd.members", 3];
  if (needs.nats) yield ["nats.servers", 3];
  if (settings.endpoint && settings.endpoint.replicas < 2) yield ["endpoint.replicas", 2];
  for (const graph of graphs) yield* redundantEntries(graph);
}

export function environmentFile(environment: NewEnvironment): string {
  const { stack, base, spec, isShared, isExample } = environment;
  const plan = planStack(spec);
  const stage = stageByName(stack);
  const { eks, context, kubeconfig } = spec.settings.cluster;
  const needsContext = stage !== undefined && !eks && !kubeconfig && (isShared || !context);
  const entries: Entry[] = [
    ["extends", base],
    ...(needsContext ? [["cluster.context", placeholder, "One of: kubectl config get-contexts"] as Entry] : []),
    ...(isShared || (isExample && stage) ? ownEntries(plan, environment) : []),
    ...(stage === "3" ? productionEntries(plan, environment) : []),
  ];
  const document = new Document({ config: {} });
  for (const [path, value, comment] of entries) {
    const keys = ["config", ...`tandem:${path}`.split(".")];
    document.setIn(keys, value);
    const holder = document.getIn(keys.slice(0, -1));
    const pair = isMap(holder) ? holder.items.at(-1) : undefined;
    if (!comment || !pair) continue;
    const key = isScalar(pair.key) ? pair.key : document.createNode(pair.key);
    pair.key = Object.assign(key, { commentBefore: ` ${comment}` });
  }
  if (stage === "3")
    document.commentBefore = " Protected, proven by another stack, and with enough of each pod to lose one.";
  return String(document);
}
