import { hoursPerMonth } from "../../plan/cost/index.ts";
import { fullestNode, nodeMemoryGiB } from "../../plan/pools/host-memory.ts";
import type { Plan } from "../../plan/stack/types.ts";
import { dollars, gibibytes, plural } from "../../plan/words.ts";
import { printable } from "../../spec/finding.ts";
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
