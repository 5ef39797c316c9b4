// What the program declares for a plan, cut down to the objects that a simulated cluster acts on.
import { endpointName } from "../../plan/endpoint/contract.ts";
import { releaseSpecOf, runningGraphs } from "../../plan/graphs/release-spec.ts";
import { planStack } from "../../plan/index.ts";
import { componentLabels } from "../../plan/labels.ts";
import { digest } from "../../plan/names.ts";
import { releasePod } from "../../plan/pods/release.ts";
import { scaledObjectsOf } from "../../plan/scaling/scaled-objects.ts";
import { podSecretEntries, secretVersionsOf } from "../../plan/stack/secret-versions.ts";
import { label, liveServiceName, pinsComponent, pinsName } from "../../release/contract.ts";
import { formatTopology } from "../../settings/graphs/topology.ts";
import { loadValues } from "../../settings/load.ts";

/**
 * A graph is `{ workers, cards, scaling: { most, sleeps }, mayStop, secret, servedName }`, of which only `workers` is
 * needed. Its `generation` is a name to use in place of the digest; `version` changes the digest.
 */
function settingsOf(name, { workers, cards = 1, scaling, version = 0, secret, servedName = name }) {
  return {
    engine: "mocker",
    model: "Qwen/Qwen3-0.6B",
    servedName,
    topology: formatTopology(workers),
    tensorParallel: cards,
    startupTimeout: "80s",
    drainTimeout: "5s",
    env: { VERSION: String(version) },
    ...(secret && { secretEnv: { LICENCE: name } }),
    ...(scaling && { scale: { max: formatTopology(scaling.most), ...(scaling.sleeps && { idleAfter: "1m" }) } }),
  };
}

const mapValues = (object, change) =>
  Object.fromEntries(Object.entries(object).map(([key, value]) => [key, change(key, value)]));

/** The real plan of such graphs on one pool. */
export function planOf(graphs, { cards, teams = ["default"] }) {
  const settings = {
    pools: { cards: { accelerator: "max1100", nodes: ["node"], cardsPerNode: Math.max(1, cards) } },
    endpoint: { teams: Object.fromEntries(teams.map((team) => [team, {}])) },
    graphs: mapValues(graphs, settingsOf),
  };
  const spec = loadValues(settings, "simulated");
  if (spec.findings.length > 0) throw new Error(JSON.stringify(spec.findings));
  const secrets = mapValues(graphs, (_, { secret }) => secret);
  const plan = planStack({ ...spec, secretVersions: secretVersionsOf(spec.settings, secrets, "salt") });
  const renamed = plan.graphs.map((graph) => {
    const { generation = graph.generation } = graphs[graph.name];
    const rename = (value) => JSON.parse(JSON.stringify(value).replaceAll(graph.generation, generation));
    const workloads = graph.workloads.map(({ cards, ...rest }) => ({ ...rename(rest), cards }));
    return { ...graph, generation, workloads };
  });
  return { ...plan, graphs: renamed };
}

/** By their names in Pulumi's state. */
export function declarationsOf(plan, graphs) {
  const declarations = new Map();
  function declare(apiVersion, kind, name, labels, content, id = `${kind} ${name}`) {
    const metadata = { name, namespace: plan.namespace, labels: { [label.partOf]: "tandem", ...labels } };
    declarations.set(id, { apiVersion, kind, metadata, ...content });
  }

  declare("v1", "ConfigMap", plan.names.release, {}, { data: { graphs: runningGraphs(plan).join() } });
  const secrets = podSecretEntries(plan).map(({ key, entry }) => [key, graphs[entry].secret]);
  if (secrets.length > 0) declare("v1", "Secret", plan.names.secrets, {}, { stringData: Object.fromEntries(secrets) });
  const endpointPod = {
    metadata: { annotations: { teams: Object.keys(plan.settings.endpoint.teams).join() } },
    spec: { routes: JSON.stringify(plan.graphs.map(({ name, servedName }) => ({ graph: name, model: servedName }))) },
  };
  declare("apps/v1", "Deployment", endpointName, {}, { spec: { replicas: 1, template: endpointPod } });

  for (const graph of plan.graphs.filter(({ parked }) => !parked)) {
    const { name, generation } = graph;
    declare("v1", "Service", liveServiceName(name), { [label.graph]: name }, {});
    declare("v1", "ConfigMap", pinsName(name), componentLabels(pinsComponent, name), {});
    for (const { name, template, cards } of graph.workloads) {
      const held = cards && { [label.pool]: cards.pool.name, [label.cards]: String(cards.count) };
      declare("apps/v1", "Deployment", name, { ...template.metadata.labels, ...held }, { spec: { template } });
    }
    const spec = { ...releaseSpecOf(plan, graph), mayStop: graphs[name].mayStop ?? true };
    const template = releasePod(plan, graph, spec, "main.ts");
    const jobName = `${name}-release-${digest(template)}`;
    declare("batch/v1", "Job", jobName, componentLabels("release", name), { spec: { template } }, `Job ${name}`);
    for (const { name: target, role, spec } of scaledObjectsOf(plan, graph)) {
      const labels = { [label.graph]: name, [label.generation]: generation, [label.role]: role };
      declare("keda.sh/v1alpha1", "ScaledObject", target, labels, { spec });
    }
  }
  return declarations;
}
