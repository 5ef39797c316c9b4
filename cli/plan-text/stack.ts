import { hoursPerMonth } from "../../plan/cost/index.ts";
import { fullestNode, nodeMemoryGiB } from "../../plan/pools/host-memory.ts";
import { atLargest, isScaled } from "../../plan/roles/sizes.ts";
import { cardRangeOf } from "../../plan/scaling/cost.ts";
import type { GraphPlan } from "../../plan/types/graphs.ts";
import type { PoolPlan } from "../../plan/types/pools.ts";
import type { Plan } from "../../plan/types/stack.ts";
import { dollars, gibibytes, percent, plural } from "../../plan/words.ts";
import { printable } from "../../settings/finding.ts";
import { formatTopology } from "../../settings/graphs/topology.ts";
import { widthOf } from "../table.ts";
import { bar, fittedTable, pageWidth, type Paint, wrap } from "./layout.ts";

function describeCluster({ settings: { cluster } }: Plan): string {
  if (cluster.eks) return `a new EKS cluster in ${cluster.eks.region}`;
  return cluster.context ? `context ${cluster.context}` : "the current context";
}

function describeDiscovery({ needs, settings: { etcd, nats } }: Plan): string[] {
  const services: string[] = [];
  if (needs.etcd) {
    const volume = etcd.members === 1 && etcd.volume ? ", with a volume" : "";
    services.push(`etcd (${plural(etcd.members, "member")}${volume})`);
  }
  if (needs.nats) services.push(`NATS (${plural(nats.servers, "server")})`);
  return services;
}

export function stackLines(plan: Plan, paint: Paint): string[] {
  const { stack, namespace, podSecurity, graphs } = plan;
  const { protect, ttl } = plan.settings;
  const services = describeDiscovery(plan);
  const sentences = [
    `Namespace ${namespace} in ${describeCluster(plan)}.`,
    services.length > 0 && `Runs ${services.join(" and ")}.`,
    graphs.length > 0 && `Needs Pod Security level ${podSecurity}.`,
    protect && "Protected against deletion.",
    ttl && `Expires ${ttl} after its last up.`,
  ];
  return [
    ...wrap(printable(`Stack ${stack}`), "  ", "").map((line) => paint("bold", line)),
    ...wrap(printable(sentences.filter(Boolean).join(" ")), "  ").map((line) => paint("dim", line)),
  ];
}

export function endpointLines({ endpoint }: Plan, paint: Paint): string[] {
  if (!endpoint) return [];
  const models = endpoint.models.map(
    ({ name, graphs }) =>
      `${name}: ${graphs.map(({ graph, share }) => `${percent(share)} to ${graph.name}`).join(", ")}.`,
  );
  const teams = `Teams: ${Object.keys(endpoint.teams).join(", ")}.`;
  return [paint("bold", "Endpoint"), ...[...models, teams].flatMap((line) => wrap(printable(line), "  "))];
}

function describeScaling(graph: GraphPlan): string {
  const { topology, scale } = graph.settings;
  const largestSizes = Object.fromEntries(atLargest(graph).roles.map(({ name, replicas }) => [name, replicas]));
  const sleep = scale?.idleAfter ? `, and asleep after ${scale.idleAfter}` : "";
  return `${graph.name}: ${topology} to ${formatTopology(largestSizes)}${sleep}.`;
}

export function scalingLines(plan: Plan, paint: Paint): string[] {
  const range = cardRangeOf(plan);
  if (!range) return [];
  const sentences = plan.graphs.filter(isScaled).map(describeScaling);
  const [, mostCards] = range.cards;
  if (mostCards > 0) {
    const prices = range.hourlyUsd?.map((usd) => dollars(usd)).join(" to ");
    const worth = prices ? `, which stand for ${prices} an hour of the nodes' cost` : "";
    sentences.push(`The graphs hold ${range.cards.join(" to ")} cards${worth}.`);
  }
  return [paint("bold", "Scaling"), ...sentences.flatMap((sentence) => wrap(sentence, "  "))];
}

function poolRow(pool: PoolPlan, usedCards: number, paint: Paint): string[] {
  const { name, cards, nodeCount, accelerator, settings } = pool;
  const nodes = settings.borrow ? `${accelerator.title}, borrowed` : plural(nodeCount, `${accelerator.title} node`);
  if (pool.cardsPerNode === 0) return [name, "", "", nodes];
  const share = usedCards / Math.max(1, cards);
  const usage = bar(16, [{ share, glyph: "█", style: usedCards > cards ? "red" : "cyan" }], paint);
  return [name, usage, `${usedCards} of ${plural(cards, "card")}`, nodes];
}

/** Leaves out the bars, rather than cut a pool's name. */
function poolTable(rows: string[][]): string[] {
  const withBars = fittedTable(rows);
  const fits = withBars.every((line) => widthOf(line) <= pageWidth && !line.includes("…"));
  return fits ? withBars : fittedTable(rows.map((row) => row.toSpliced(1, 1)));
}

function hostMemoryLines(pool: PoolPlan, graphs: GraphPlan[]): string[] {
  const fullest = fullestNode(pool, graphs);
  if (!fullest) return [];
  const nodeGiB = nodeMemoryGiB(pool);
  const node = pool.nodeCount === 1 && !pool.settings.borrow ? "its node" : "its fullest node";
  const ending = nodeGiB ? `, which has ${gibibytes(nodeGiB)}.` : ". Set nodeMemoryGiB to have that checked.";
  return wrap(`Pool ${pool.name} asks ${gibibytes(fullest.gibibytes)} of host memory of ${node}${ending}`, "  ");
}

export function poolLines({ pools, cardsUsed, graphs }: Plan, paint: Paint): string[] {
  if (pools.length === 0) return [];
  const rows = pools.map((pool) => poolRow(pool, cardsUsed.get(pool.name) ?? 0, paint));
  return [paint("bold", "Pools"), ...poolTable(rows), ...pools.flatMap((pool) => hostMemoryLines(pool, graphs))];
}

const priceCells = (hourlyUsd: number | undefined) =>
  hourlyUsd === undefined ? ["unknown", ""] : [dollars(hourlyUsd, 3), dollars(hourlyUsd * hoursPerMonth)];

const budgetCell = (usd: number | undefined, digits: number) => (usd === undefined ? "" : dollars(usd, digits));

export function costLines({ cost, settings: { budget } }: Plan, paint: Paint): string[] {
  if (cost.lines.length === 0) return [];
  const heading = paint("bold", "Cost");
  const unpriced = cost.lines.filter(({ hourlyUsd }) => hourlyUsd === undefined);
  const pricePaths = unpriced.flatMap(({ pricePath }) => pricePath ?? []);
  const hint = pricePaths.length > 0 ? [`For a price, set ${pricePaths.join(" and ")}.`] : [];
  if (unpriced.length === cost.lines.length) return [heading, ...wrap(["Not known.", ...hint].join(" "), "  ")];

  const total = [unpriced.length > 0 ? "Total of what is priced" : "Total", ...priceCells(cost.hourlyUsd)];
  const rows = [
    ["", "an hour", "a month"].map((title) => paint("dim", title)),
    ...cost.lines.map(({ item, hourlyUsd }) => [item, ...priceCells(hourlyUsd)]),
    total.map((cell) => paint("bold", cell)),
  ];
  if (budget) rows.push(["Budget", budgetCell(budget.hourlyUsd, 3), budgetCell(budget.monthlyUsd, 2)]);
  const [header = "", ...body] = fittedTable(rows, 1);
  return [
    // The heading takes the place of the header's empty first cell.
    heading + header.slice("Cost".length),
    ...body,
    ...wrap([...cost.notes, ...hint].join(" "), "  ").map((line) => paint("dim", line)),
  ];
}
