import { hoursPerMonth } from "../../plan/cost/index.ts";
import { fullestNode, nodeMemoryGiB } from "../../plan/pools/host-memory.ts";
import { atLargest, isScaled } from "../../plan/roles/sizes.ts";
import { cardRangeOf } from "../../plan/scaling/cost.ts";
import type { Plan } from "../../plan/types/stack.ts";
import { dollars, gibibytes, percent, plural } from "../../plan/words.ts";
import { printable } from "../../settings/finding.ts";
import { formatTopology } from "../../settings/graphs/topology.ts";
import { bar, columns, type Paint, table, widthOf, wrap } from "./layout.ts";

export function stackLines({ stack, namespace, settings, needs, podSecurity, graphs }: Plan, paint: Paint): string[] {
  const { cluster, etcd, nats, protect, ttl } = settings;
  const where = cluster.eks
    ? `a new EKS cluster in ${cluster.eks.region}`
    : cluster.context
      ? `context ${cluster.context}`
      : "the current context";
  const runs = [
    ...(needs.etcd
      ? [`etcd (${plural(etcd.members, "member")}${etcd.members === 1 && etcd.volume ? ", with a volume" : ""})`]
      : []),
    ...(needs.nats ? [`NATS (${plural(nats.servers, "server")})`] : []),
  ];
  const sentences = [
    `Namespace ${namespace} in ${where}.`,
    runs.length > 0 && `Runs ${runs.join(" and ")}.`,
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

export function scalingLines(plan: Plan, paint: Paint): string[] {
  const range = cardRangeOf(plan);
  if (!range) return [];
  const graphs = plan.graphs.filter(isScaled).map((graph) => {
    const { topology, scale } = graph.settings;
    const most = formatTopology(
      Object.fromEntries(atLargest(graph).roles.map(({ name, replicas }) => [name, replicas])),
    );
    return `${graph.name}: ${topology} to ${most}${scale?.idleAfter ? `, and asleep after ${scale.idleAfter}` : ""}.`;
  });
  const worth = range.hourlyUsd
    ? `, which stand for ${range.hourlyUsd.map((each) => dollars(each)).join(" to ")} an hour of the nodes' cost`
    : "";
  const cards = range.cards[1] > 0 ? [`The graphs hold ${range.cards.join(" to ")} cards${worth}.`] : [];
  return [paint("bold", "Scaling"), ...[...graphs, ...cards].flatMap((line) => wrap(line, "  "))];
}

export function poolLines({ pools, cardsUsed, graphs }: Plan, paint: Paint): string[] {
  const rows = pools.map(({ name, cards, cardsPerNode, nodeCount, accelerator, settings }) => {
    const used = cardsUsed.get(name) ?? 0;
    const nodes = settings.borrow ? `${accelerator.title}, borrowed` : plural(nodeCount, `${accelerator.title} node`);
    if (cardsPerNode === 0) return [name, "", "", nodes];
    const style = used > cards ? "red" : "cyan";
    return [
      name,
      bar(16, [[used / Math.max(1, cards), "█", style]], paint),
      `${used} of ${plural(cards, "card")}`,
      nodes,
    ];
  });
  if (rows.length === 0) return [];
  // The bars give way before a name is cut.
  const lines = table(rows);
  const roomy = lines.every((line) => widthOf(line) <= columns && !line.includes("…"));
  const memory = pools.flatMap((pool) => {
    const [load, size] = [fullestNode(pool, graphs), nodeMemoryGiB(pool)];
    if (!load) return [];
    const which = pool.nodeCount === 1 && !pool.settings.borrow ? "its node" : "its fullest node";
    const has = size ? `, which has ${gibibytes(size)}.` : ". Set nodeMemoryGiB to have that checked.";
    return wrap(`Pool ${pool.name} asks ${gibibytes(load.gibibytes)} of host memory of ${which}${has}`, "  ");
  });
  return [paint("bold", "Pools"), ...(roomy ? lines : table(rows.map((row) => row.toSpliced(1, 1)))), ...memory];
}

export function costLines({ cost, settings: { budget } }: Plan, paint: Paint): string[] {
  if (cost.lines.length === 0) return [];
  const figures = (hourlyUsd: number | undefined) =>
    hourlyUsd === undefined ? ["unknown", ""] : [dollars(hourlyUsd, 3), dollars(hourlyUsd * hoursPerMonth)];
  const unpriced = cost.lines.filter(({ hourlyUsd }) => hourlyUsd === undefined);
  const paths = unpriced.flatMap(({ pricePath }) => pricePath ?? []);
  const hint = paths.length > 0 ? [`For a price, set ${paths.join(" and ")}.`] : [];
  const limits = [budget?.hourlyUsd, budget?.monthlyUsd].map((most, index) =>
    most === undefined ? "" : dollars(most, 3 - index),
  );
  const rows = [
    ["", "an hour", "a month"].map((title) => paint("dim", title)),
    ...cost.lines.map(({ item, hourlyUsd }) => [item, ...figures(hourlyUsd)]),
    [unpriced.length > 0 ? "Total of what is priced" : "Total", ...figures(cost.hourlyUsd)].map((cell) =>
      paint("bold", cell),
    ),
    ...(budget ? [["Budget", ...limits]] : []),
  ];
  const [head = "", ...body] = table(rows, 1);
  const heading = paint("bold", "Cost");
  if (unpriced.length === cost.lines.length) return [heading, ...wrap(["Not known.", ...hint].join(" "), "  ")];
  return [
    heading + head.slice("Cost".length),
    ...body,
    ...wrap([...cost.notes, ...hint].join(" "), "  ").map((line) => paint("dim", line)),
  ];
}
