import { error, warning } from "../../../settings/finding.ts";
import { formatTopology } from "../../../settings/graphs/topology.ts";
import { isSystemNamespace } from "../../names.ts";
import { cardsIn, demandOn, fits } from "../../pools/capacity.ts";
import { fullestNode, nodeMemoryGiB } from "../../pools/host-memory.ts";
import { atLargest, grownTo, isScaled, sizesIn } from "../../roles/sizes.ts";
import { installsAutoscaler } from "../../scaling/scaled-objects.ts";
import { covers, describeMinute, lengthOf, seasons, startsOf } from "../../scaling/schedule.ts";
import type { GraphPlan } from "../../types/graphs.ts";
import type { PoolPlan } from "../../types/pools.ts";
import { plural } from "../../words.ts";
import { firm, graphRule, poolRule, stackRule } from "../rule.ts";

/** The graphs at their smallest, at each minute of a week at which a period starts. */
function* scheduledSizes(graphs: GraphPlan[]): Iterable<{ minute: number; path: string; sized: GraphPlan[] }> {
  const periods = graphs.filter(isScaled).flatMap((graph) => {
    const schedule = graph.settings.scale?.schedule ?? [];
    return schedule.map((period, index) => ({ graph, period, path: `${graph.path}.scale.schedule.${index}.topology` }));
  });
  // Summer time moves periods against each other only where they are in different time zones.
  const timeZones = new Set(periods.map(({ period }) => period.timezone));
  const dates = timeZones.size > 1 ? seasons : seasons.slice(0, 1);
  for (const date of dates) {
    const timedPeriods = periods.map((each) => ({ ...each, starts: startsOf(each.period, date) }));
    const pathsByStart = new Map<number, string>();
    for (const { starts, path } of timedPeriods) {
      for (const start of starts) pathsByStart.set(start, path);
    }
    for (const [minute, path] of pathsByStart) {
      const active = timedPeriods.filter(({ starts, period }) => covers(starts, lengthOf(period), minute));
      const topologiesOf = (graph: GraphPlan) =>
        active.filter((each) => each.graph === graph).map(({ period }) => period.topology);
      yield { minute, path, sized: graphs.map((graph) => grownTo(graph, topologiesOf(graph))) };
    }
  }
}

/** Why a topology under `scale` cannot be one of the graph's sizes. */
function sizeProblem(size: string, { roles, settings: { topology, scale } }: GraphPlan): string | undefined {
  const replicasByRole = sizesIn(size);
  const largest = sizesIn(scale?.max ?? size);
  if (Object.keys(replicasByRole).join() !== Object.keys(sizesIn(topology)).join()) {
    const example = formatTopology(Object.fromEntries(roles.map(({ name, replicas }) => [name, 2 * replicas])));
    return `${size} has other roles than topology ${topology}. Write one with the same, as in ${example}.`;
  }
  if (roles.some(({ name, replicas }) => (replicasByRole[name] ?? 0) < replicas)) {
    return `${size} has fewer workers of a role than topology ${topology}, the smallest size. Lower topology, and put the larger size here.`;
  }
  if (roles.some(({ name }) => (replicasByRole[name] ?? 0) > (largest[name] ?? Infinity))) {
    return `${size} is larger than scale.max, ${scale?.max}. Raise that.`;
  }
  return undefined;
}

/** What these graphs need of a pool that it lacks: cards, or else host memory. */
function shortageOf(pool: PoolPlan, graphs: GraphPlan[]): string | undefined {
  const demand = demandOn(pool, graphs);
  if (!fits(demand, pool))
    return `the graphs need ${plural(cardsIn(demand), "card")}, which pool ${pool.name} with its ${pool.cards} cannot hold`;
  const size = nodeMemoryGiB(pool);
  if (size === undefined) return undefined;
  const asked = fullestNode(pool, graphs)?.gibibytes ?? 0;
  if (asked <= size) return undefined;
  return `the graphs ask ${Math.ceil(asked)} GiB of host memory of one node of pool ${pool.name}, which has ${size}`;
}

export const scalingRules = [
  firm(
    graphRule(
      "scale-settings",
      "`scale` does not suit the graph's topology, its engine or its stack.",
      function* (graph, { endpoint }) {
        const { settings, path, engine, roles } = graph;
        const { scale } = settings;
        if (!scale || roles.some(({ replicas }) => replicas === 0)) return;
        if (engine.userPrograms || engine.soleWorker || !(engine.dynamo || engine.runsVllm))
          return yield error(`${path}.scale`, `Engine ${engine.name} reports no load to scale by. Remove scale.`);
        if (roles.some(({ nodesPerReplica }) => nodesPerReplica > 1))
          return yield error(
            `${path}.scale`,
            "The autoscaler cannot size the nodes of a worker together. Remove scale or nodesPerWorker.",
          );
        if (scale.idleAfter && !endpoint)
          yield error(
            `${path}.scale.idleAfter`,
            "Only the endpoint can hold a request and wake the graph. Add endpoint: {} to a stack, or remove idleAfter.",
          );
        if (!scale.max && !scale.idleAfter && scale.schedule.length === 0)
          yield warning(`${path}.scale`, "This changes nothing. Set max, idleAfter or schedule.");
        const sizes = [
          { key: "max", size: scale.max },
          ...scale.schedule.map(({ topology }, index) => ({ key: `schedule.${index}.topology`, size: topology })),
        ];
        for (const { key, size } of sizes) {
          const problem = size && sizeProblem(size, graph);
          if (problem) yield error(`${path}.scale.${key}`, problem);
        }
        for (const [index, { from, to }] of scale.schedule.entries()) {
          if (from.padStart(5, "0") === to.padStart(5, "0"))
            yield error(
              `${path}.scale.schedule.${index}.to`,
              'This ends as it starts. For whole days, write from "00:00" to "24:00".',
            );
        }
      },
    ),
  ),
  poolRule(
    "schedule-capacity",
    "At some hour of the week, the graphs' smallest sizes do not fit a pool together.",
    function* (pool, _, { graphs }) {
      const onPool = graphs.filter(({ roles }) => roles.some((role) => role.pool === pool));
      if (!onPool.some(isScaled) || shortageOf(pool, graphs)) return;
      for (const { minute, path, sized } of scheduledSizes(onPool)) {
        const shortage = shortageOf(pool, sized);
        if (shortage)
          return yield error(path, `On ${describeMinute(minute)} ${shortage}. Lower or move a period, or add nodes.`);
      }
    },
  ),
  poolRule("scale-capacity", "The graphs' largest sizes do not fit a pool together.", function* (pool, _, { graphs }) {
    const last = graphs.findLast(
      (graph) => isScaled(graph) && graph.settings.scale?.max && graph.roles.some((role) => role.pool === pool),
    );
    const shortage = last && !shortageOf(pool, graphs) && shortageOf(pool, graphs.map(atLargest));
    if (shortage) {
      yield warning(
        `${last.path}.scale.max`,
        `At their largest ${shortage}. A graph that grows or wakes late has to wait. Lower max, or add nodes.`,
      );
    }
  }),
  firm(
    stackRule("autoscaler-namespace", "KEDA would be installed in a namespace that is not its own.", function* (plan) {
      const { namespace } = plan.settings.autoscaler;
      const taken = isSystemNamespace(namespace) || [plan.namespace, plan.names.pluginNamespace].includes(namespace);
      if (taken && installsAutoscaler(plan))
        yield error(
          "autoscaler.namespace",
          `Tandem installs KEDA in a namespace that it makes for KEDA alone, and ${namespace} has another use. Name another; or if KEDA runs there already, set autoscaler.install: false.`,
        );
    }),
  ),
];
