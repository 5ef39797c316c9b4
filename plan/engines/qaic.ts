// Flags: qualcomm/vllm-qaic, docs/docs/user_guide/features/disaggregated_serving.md and tests/e2e/disaggregated_serving.
import { qaicImage } from "../../catalog/qaic.ts";
import { httpPort } from "../../release/contract.ts";
import { error, type Problem } from "../../settings/finding.ts";
import type { Engine, GraphShape, RolePlan } from "../types/graphs.ts";
import { cacheFolder, option, python } from "./launch.ts";
import { revisionOf } from "./revision.ts";
import { loadPathOf } from "./weights.ts";

const firstPorts: Record<string, number> = { prefill: 9900, decode: 9800 };

const stagesOf = ({ roles }: GraphShape) => roles.filter(({ name }) => name in firstPorts);
const cardsOf = (roles: RolePlan[]) => roles.reduce((sum, role) => sum + role.replicas * role.cardsPerReplica, 0);

/** The fewest identical pods, each within one node, that the topology divides into. One where there is no such split. */
function podCount(roles: RolePlan[]): number {
  const [{ replicas, pool }] = roles as [RolePlan];
  const splits = (pods: number) =>
    roles.every((role) => role.replicas % pods === 0) && cardsOf(roles) / pods <= pool.cardsPerNode;
  return Array.from({ length: replicas }, (_, index) => index + 1).find(splits) ?? 1;
}

/** A privileged container sees all of its node's cards, and names them by number. So a pod takes the whole node. */
function mergeRoles(graph: GraphShape): RolePlan[] {
  const { roles, settings } = graph;
  const [first] = roles as [RolePlan];
  const replicas = podCount(roles);
  const ownArgs = [settings.prefill, settings.decode].flatMap((role) => role?.args ?? []);
  const merged = (key: "env" | "secretEnv") => Object.assign({}, ...roles.map((role) => role.settings[key])) as object;
  return [
    {
      ...first,
      name: "worker",
      component: "worker",
      replicas,
      cardsPerReplica: Math.max(cardsOf(roles) / replicas, first.pool.cardsPerNode),
      settings: {
        ...first.settings,
        args: [...(settings.args ?? []), ...ownArgs],
        env: { ...merged("env") },
        secretEnv: { ...merged("secretEnv") },
      },
    },
  ];
}

function stageArgs(graph: GraphShape, pods: number): string[] {
  let nextCard = 0;
  return stagesOf(graph).flatMap(({ name, replicas, cardsPerReplica, settings }) => {
    const workers = Array.from({ length: replicas / pods }, (_, index) => index);
    const groups = workers.map(() => {
      const from = nextCard;
      nextCard += cardsPerReplica;
      return cardsPerReplica > 1 ? `${from}..${nextCard - 1}` : String(from);
    });
    return [
      ...option(`--${name}-port`, workers.map((index) => (firstPorts[name] ?? 0) + index).join()),
      ...[`--${name}-device-group`, ...groups],
      ...option(`--${name}-max-num-seqs`, settings.maxNumSeqs),
    ];
  });
}

/** Settings that the one container can take from each role apart. */
const perRole = ["tensorParallel", "maxNumSeqs", "args", "env", "secretEnv"];

function* unsuitable({ settings, path, disaggregated }: GraphShape): Iterable<Problem> {
  for (const role of disaggregated ? (["prefill", "decode"] as const) : []) {
    for (const key of Object.keys(settings[role] ?? {}).filter((each) => !perRole.includes(each)))
      yield error(`${path}.${role}.${key}`, `Prefill and decode share one container here. Set ${key} on the graph.`);
  }
  if (settings.servedName) {
    yield error(
      `${path}.servedName`,
      "Qualcomm documents no flag for another name. Remove servedName; to try vLLM's flag, set allow: [qaic-server].",
    );
  }
}

/** Qualcomm's own server for Cloud AI 100: router, prefill and decode in one container, with no Dynamo. */
export const qaic: Engine = {
  name: "qaic",
  dynamo: false,
  servesByPath: true,
  families: ["qaic"],
  roles: ["prefill", "decode"],
  features: ["tensorParallel", "maxModelLen", "maxNumSeqs", "kvCacheDtype"],
  defaultImage: () => qaicImage,
  mergeRoles,
  rule: { id: "qaic-server", about: "A setting does not suit Qualcomm's one-container server.", check: unsuitable },
  launch: (graph, { replicas, settings }) => ({
    command: python("qaic_disagg"),
    args: [
      ...option("--model", loadPathOf(graph)),
      ...option("--served-model-name", graph.settings.servedName),
      ...option("--port", httpPort),
      ...stageArgs(graph, replicas),
      ...option("--max-model-len", settings.maxModelLen),
      ...option("--kv-cache-dtype", settings.kvCacheDtype),
    ],
    tunables: {
      QEFF_HOME: `${cacheFolder.local}/qeff`,
      // No flag for a revision is documented. Offline, the server takes the one that was downloaded for it.
      ...(revisionOf(graph) && { HF_HUB_OFFLINE: "1" }),
    },
    // Nor is a health route. Qualcomm's own tests wait for the port.
    health: { tcpSocket: { port: httpPort } },
    privileged: true,
  }),
};
