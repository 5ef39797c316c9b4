// Turns a stack into its rehearsal: the same names, keys, limits and scaling, with the mocker as every engine.
import type { EndpointSettings } from "../settings/endpoint/schema.ts";
import { formatTopology, parseTopology } from "../settings/graphs/topology.ts";
import type { Spec } from "../settings/load.ts";
import type { Tree } from "../settings/merge.ts";
import type { Settings } from "../settings/stack/schema.ts";
import { validate } from "../settings/validate.ts";
import type { SecretRef } from "../settings/values.ts";
import { placeOf } from "../settings/weights.ts";
import { mocker } from "./engines/mocker.ts";
import { namesOf, poolingOf } from "./engines/served-apis.ts";
import { isUnder } from "./names.ts";
import { installsAutoscaler } from "./scaling/scaled-objects.ts";
import type { GraphPlan } from "./types/graphs.ts";
import type { Plan } from "./types/stack.ts";

/** The mocker reads only a tokenizer. This one is small and public. */
const standInModel = "Qwen/Qwen3-0.6B";

const pick = <From extends object>(from: From, ...keys: (keyof From)[]): Tree =>
  Object.fromEntries(keys.map((key) => [key, from[key]]));

const podMetadataOf = (from: Pick<Settings, "podLabels" | "podAnnotations">) =>
  pick(from, "podLabels", "podAnnotations");

/** A rehearsal has its own secrets and its own namespace, and so may lack what the real stack names. */
const isAtHand = ({ secretNames }: Plan, secret: SecretRef | undefined): boolean =>
  secret === undefined || (typeof secret === "string" && (secretNames?.includes(secret) ?? true));

function whyUnplayable(graph: GraphPlan): string | undefined {
  if (graph.engine.userPrograms) return "runs your own programs";
  return poolingOf(graph) && "writes no text";
}

function canReadModel(real: Plan, { settings: { model = "", mounts } }: GraphPlan): boolean {
  const { huggingFace, s3, registry } = real.settings;
  const isOnShare = Object.entries(mounts).some(([folder, { nfs }]) => nfs && isUnder(model, folder));
  return {
    hub: isAtHand(real, huggingFace.token),
    s3: isAtHand(real, s3?.accessKeyId) && isAtHand(real, s3?.secretAccessKey) && !s3?.role,
    oci: isAtHand(real, registry.credentials) && registry.pullSecrets.length === 0,
    folder: isOnShare,
  }[placeOf(model)];
}

function withoutEncode(topology: string): string {
  const counts = parseTopology(topology).filter(([role]) => role !== "encode");
  return formatTopology(Object.fromEntries(counts)) || topology.replace("0E", "");
}

function rehearsedGraph(real: Plan, graph: GraphPlan): Tree {
  const { settings, servedName, roles, engine } = graph;
  const { scale, frontend, proxy, aliases = [], mounts } = settings;
  const shares = Object.fromEntries(Object.entries(mounts).filter(([, { nfs }]) => nfs));
  const ownModel = {
    model: settings.model,
    revision: settings.revision,
    mounts: placeOf(settings.model ?? "") === "folder" ? shares : {},
  };
  // The mocker serves one name, so the endpoint leads the adapters' and the other models' names to that.
  const otherNames = real.endpoint ? [...aliases, ...namesOf(graph).slice(1)] : [];
  const played = roles.filter(({ name }) => name !== "encode");
  const roleOf = ({ settings: own }: GraphPlan["roles"][number]) => ({
    ...pick(own, "maxNumSeqs"),
    ...podMetadataOf(own),
    ...(engine.simulated && pick(own, "image", "args", "env")),
  });
  return {
    ...pick(settings, "weight", "router", "migrationLimit", "apiKeys", "drainTimeout", "podLabels"),
    ...(canReadModel(real, graph) ? ownModel : { model: standInModel }),
    ...Object.fromEntries(played.map((role) => [role.name, roleOf(role)])),
    engine: mocker.name,
    servedName,
    aliases: otherNames.length > 0 ? otherNames : undefined,
    topology: withoutEncode(settings.topology),
    scale: scale && {
      ...scale,
      max: scale.max && withoutEncode(scale.max),
      schedule: scale.schedule.map((period) => ({ ...period, topology: withoutEncode(period.topology) })),
    },
    frontend: { replicas: frontend.replicas, ...podMetadataOf(frontend) },
    proxy: { replicas: proxy.replicas, ...podMetadataOf(proxy) },
    gate: settings.gate?.every ? { every: settings.gate.every } : undefined,
    // So a graph reloads whenever the real one would, also for a setting that the mocker lacks.
    podAnnotations: { ...settings.podAnnotations, "rehearsal.tandem/of": graph.generation },
  };
}

function rehearsedEndpoint(endpoint: EndpointSettings, absentNames: Set<string>): Tree {
  const teams = Object.entries(endpoint.teams).map(([name, { secretKeys = {}, apiKeys, models, ...limits }]) => [
    name,
    // A key that the user brings must not open a test stack, so one of the same name is generated.
    {
      ...limits,
      apiKeys: [...apiKeys, ...Object.keys(secretKeys)],
      models: models?.filter((each) => !absentNames.has(each)),
    },
  ]);
  return { ...endpoint, expose: undefined, pod: undefined, teams: Object.fromEntries(teams) };
}

function omissionsOf(real: Plan): string[] {
  const { settings, graphs } = real;
  const ofGraphs = graphs.flatMap((graph) => {
    const reason = whyUnplayable(graph);
    if (reason) return [`Graph ${graph.name} is left out: it ${reason}, which the mocker cannot play.`];
    const lacks = [
      graph.roles.some(({ name }) => name === "encode") && "has no encode role",
      namesOf(graph).length > 1 && "loads none of its adapters or other models",
      !canReadModel(real, graph) && `cannot reach its model from here, and takes the tokenizer of ${standInModel}`,
    ];
    return lacks.flatMap((lack) => (lack ? `Graph ${graph.name} ${lack}.` : []));
  });
  const present = {
    pools: real.pools.length > 0,
    "cluster.eks": settings.cluster.eks,
    namespace: settings.namespace,
    expose: settings.endpoint?.expose ?? graphs.some((graph) => graph.settings.expose),
    cache: settings.cache,
    monitoring: settings.monitoring,
    etcd: settings.etcd.existing ?? settings.etcd.members > 1,
    "nats.existing": settings.nats.existing,
  };
  const dropped = Object.entries(present).flatMap(([path, isSet]) => (isSet ? path : []));
  return [...ofGraphs, ...(dropped.length > 0 ? [`These settings are left out: ${dropped.join(", ")}.`] : [])];
}

/** Only what is listed here is carried over, so that a new setting cannot make a rehearsal collide or bill. */
export function rehearsalOf(real: Plan): Spec {
  const { spec, settings } = real;
  const { huggingFace, registry, s3, cluster, endpoint } = settings;
  const { played = [], absent = [] } = Object.groupBy(real.graphs, (graph) =>
    whyUnplayable(graph) ? "absent" : "played",
  );
  const absentNames = absent.flatMap((graph) => [...namesOf(graph), ...(graph.settings.aliases ?? [])]);
  const ifAtHand = (secret: SecretRef | undefined) => (isAtHand(real, secret) ? secret : undefined);
  const readsStore = played.some((graph) => placeOf(graph.settings.model ?? "") === "s3" && canReadModel(real, graph));
  const values = {
    ...pick(settings, "ttl", "allow", "openShift", "offline", "httpProxy", "discovery", "installDiscoveryCrd"),
    ...podMetadataOf(settings),
    rehearse: true,
    cluster: pick(cluster, "context", "kubeconfig"),
    registry: { mirror: registry.mirror, credentials: ifAtHand(registry.credentials) },
    huggingFace: { ...huggingFace, token: ifAtHand(huggingFace.token) },
    s3: readsStore ? s3 : undefined,
    nats: pick(settings.nats, "servers"),
    autoscaler: { ...settings.autoscaler, install: installsAutoscaler(real) },
    endpoint: endpoint && rehearsedEndpoint(endpoint, new Set(absentNames)),
    graphs: Object.fromEntries(played.map((graph) => [graph.name, rehearsedGraph(real, graph)])),
  };
  const rehearsed = validate(JSON.parse(JSON.stringify(values)));
  const readable = new Set(played.filter((graph) => canReadModel(real, graph)).map(({ name }) => name));
  return {
    ...spec,
    settings: rehearsed.settings,
    findings: [...spec.findings, ...rehearsed.findings],
    models: new Map([...spec.models].filter(([name]) => readable.has(name))),
    omissions: omissionsOf(real),
  };
}
