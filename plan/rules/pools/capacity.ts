import { error, warning } from "../../../settings/finding.ts";
import { poolingOf } from "../../engines/served-apis.ts";
import type { Architecture } from "../../model/architecture.ts";
import { sum } from "../../model/block.ts";
import type { GraphPlan } from "../../types/graphs.ts";
import { cardsPerPod, demandOn, fits, podRoles } from "../../pools/capacity.ts";
import { cardsOf, fewestNodes, layoutOf, sizeSettings, spreadsOver, widestSetting } from "../../roles/layout.ts";
import type { PoolPlan } from "../../types/pools.ts";
import type { Plan } from "../../types/stack.ts";
import { plural } from "../../words.ts";
import { graphRule, poolRule } from "../rule.ts";

const usersOf = (pool: PoolPlan, plan: Plan) =>
  plan.graphs.filter((graph) => !graph.parked && graph.roles.some((role) => role.pool === pool));

function moreCards({ name, settings }: PoolPlan): string {
  if (settings.borrow) return `raise pools.${name}.borrow.cards`;
  const isCardCountKnown = settings.cardsPerNode || settings.instanceType;
  return `add nodes to pool ${name}${isCardCountKnown ? "" : " (or set its cardsPerNode, if that is wrong)"}`;
}

// Up to BERT-large and its kin, which take 1.3 GiB in float32.
const smallParameters = 6e8;

const parametersOf = ({ layers, ends }: Architecture) =>
  sum([...layers.flat().flatMap(({ weights }) => weights), ...ends].map(({ count }) => count));

/** A small embedder or reranker holds a whole card, and would answer from processors too. */
function cpuOffer(pool: PoolPlan, plan: Plan): string {
  const isSmall = ({ model }: GraphPlan) => model?.architecture && parametersOf(model.architecture) < smallParameters;
  const small = usersOf(pool, plan).filter((graph) => poolingOf(graph) && isSmall(graph));
  if (small.length === 0) return "";
  const settings = small.map(({ path }) => `${path}.pool`).join(" and ");
  return ` A small model that embeds or reranks needs no card: add a pool with accelerator: cpu, and name it in ${settings}.`;
}

export const capacityRules = [
  poolRule("pool-capacity", "The graphs need more cards than the pool has.", function* (pool, _, plan) {
    const used = plan.cardsUsed.get(pool.name) ?? 0;
    const demand = demandOn(pool, plan.graphs);
    const users = usersOf(pool, plan);
    const last = users.at(-1);
    if (!last || fits(demand, pool)) return;
    const path = `${last.path}.${last.engine.userPrograms ? "components" : "topology"}`;
    const who = users.length === 1 ? "This graph needs" : `The ${users.length} graphs on this pool need`;
    const layout = pool.settings.borrow
      ? "as its quota"
      : `(${plural(pool.nodeCount, "node")} of ${pool.cardsPerNode})`;
    if (used > pool.cards) {
      yield error(
        path,
        `${who} ${plural(used, "card")}, and pool ${pool.name} has ${pool.cards} ${layout}. Lower the topology, or ${moreCards(pool)}.${cpuOffer(pool, plan)}`,
      );
    } else if (Math.max(...demand.keys()) <= pool.cardsPerNode) {
      yield error(
        path,
        `${who} ${used} of ${pool.cards} cards ${layout}, but a worker's cards must share a node, and they do not pack. Use fewer workers, or ${moreCards(pool)}.${cpuOffer(pool, plan)}`,
      );
    }
  }),
  graphRule("node-capacity", "One worker needs more cards than one node has.", function* (graph) {
    for (const role of podRoles(graph)) {
      const { pool, nodesPerReplica, pathOf } = role;
      const layout = layoutOf(role.settings);
      const sizes = sizeSettings.filter((key) => role.settings[key] !== undefined);
      const product = sizes.map((key) => `${key} ${role.settings[key]}`).join(" × ") || "tensorParallel 1";
      if (!spreadsOver(layout, nodesPerReplica)) {
        const remedy =
          cardsOf(layout) % nodesPerReplica === 0
            ? "Make nodesPerWorker divide dataParallel, or be a multiple of it."
            : "Make it a multiple of nodesPerWorker.";
        yield error(
          pathOf("nodesPerWorker"),
          `${product} cannot be split evenly over ${nodesPerReplica} nodes. ${remedy}`,
        );
      } else if (cardsPerPod(role) > pool.cardsPerNode) {
        const nodes = graph.engine.features.includes("nodesPerWorker") && fewestNodes(layout, pool.cardsPerNode);
        const spread = nodes ? `, set nodesPerWorker: ${nodes}` : "";
        yield error(
          pathOf(graph.engine.userPrograms ? "cards" : widestSetting(role.settings)),
          `One pod needs ${cardsPerPod(role)} cards, and a node of pool ${pool.name} has ${pool.cardsPerNode}. Lower this${spread}, or correct the pool's cardsPerNode.`,
        );
      }
    }
  }),
  graphRule(
    "downtime",
    "The pool cannot hold one worker per role of two generations, so a release stops the graph.",
    function* (graph, plan) {
      const pools = graph.roles.map(({ pool }) => pool);
      const [pool] = pools;
      if (!pool || graph.update !== "downtime") return;
      // The rule pool-capacity reports a pool that cannot hold even one generation.
      if (pools.some((each) => !fits(demandOn(each, plan.graphs), each))) return;
      const report = plan.settings.protect ? error : warning;
      yield report(
        `${graph.path}.topology`,
        `A release will stop this graph for one model start: there are no cards for one worker per role of the old and the new generation together. To avoid that, ${moreCards(pool)}.${cpuOffer(pool, plan)}`,
      );
    },
  ),
];
