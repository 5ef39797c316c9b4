import { instancePrices, pricesDate, pricesRegion, servicePrices } from "../../catalog/prices.ts";
import { eksBillables, type EksBillables } from "../eks/billables.ts";
import type { Cost, CostLine } from "../types/cost.ts";
import type { PoolPlan } from "../types/pools.ts";
import type { StackShape } from "../types/stack.ts";
import { plural } from "../words.ts";

export const hoursPerMonth = 730;

/** No nodes cost nothing, even where the price of one is not known. */
function priceOf(nodes: number, hourlyUsdEach: number | undefined): number | undefined {
  if (nodes === 0) return 0;
  return hourlyUsdEach === undefined ? undefined : nodes * hourlyUsdEach;
}

/** Nodes that the user prices. A borrowed pool costs its share of their cards. */
function ownNodes({ name, settings, nodeCount, cardsPerNode, accelerator }: PoolPlan): CostLine {
  const { borrow, hourlyUsdPerNode } = settings;
  const nodes = borrow && cardsPerNode > 0 ? borrow.cards / cardsPerNode : nodeCount;
  const what = borrow ? `${plural(borrow.cards, "borrowed card")}` : plural(nodeCount, `${accelerator.title} node`);
  return {
    item: `Pool ${name}: ${what}`,
    hourlyUsd: priceOf(nodeCount === 0 ? 0 : nodes, hourlyUsdPerNode),
    pricePath: `pools.${name}.hourlyUsdPerNode`,
  };
}

/** A pool's own price comes first, since a reservation, a savings plan or the spot market can undercut the list. */
function instanceLine(
  { pool, type, count, market }: EksBillables["instances"][number],
  region: string,
  { settings }: StackShape,
): CostLine {
  const listPrices = Object.hasOwn(instancePrices, type) ? instancePrices[type] : undefined;
  const ownPrice = pool === undefined ? undefined : settings.pools[pool]?.hourlyUsdPerNode;
  const price = ownPrice ?? listPrices?.[region] ?? listPrices?.[pricesRegion];
  const owner = pool ? `Pool ${pool}` : "Support nodes";
  const ceiling = market === "spot" && ownPrice === undefined ? " (spot, at most)" : "";
  return {
    item: `${owner}: ${count} × ${type}${ceiling}`,
    hourlyUsd: priceOf(count, price),
    pricePath: pool && `pools.${pool}.hourlyUsdPerNode`,
  };
}

function awsLines(billed: EksBillables, stack: StackShape): CostLine[] {
  const { region, controlPlane, instances, hybrid, natGateways, publicIps, gp3GiB } = billed;
  const support = controlPlane.extendedSupport ? "extended" : "standard";
  const optional: CostLine[] = [
    ...hybrid.map(({ pool, vcpus }) => ({
      item: `Pool ${pool}: AWS' fee for ${vcpus === undefined ? "its" : vcpus} hybrid vCPUs`,
      hourlyUsd: vcpus === undefined ? undefined : vcpus * servicePrices.hybridVcpuHour,
      pricePath: `pools.${pool}.vcpusPerNode`,
    })),
    { item: "NAT gateway", hourlyUsd: natGateways * servicePrices.natGatewayHour },
    { item: "Public IPv4 address", hourlyUsd: publicIps * servicePrices.publicIpHour },
    { item: `Volumes: ${gp3GiB} GiB of gp3`, hourlyUsd: (gp3GiB * servicePrices.gp3GiBMonth) / hoursPerMonth },
  ];
  return [
    ...instances.map((group) => instanceLine(group, region, stack)),
    { item: `EKS control plane, ${support} support`, hourlyUsd: servicePrices.controlPlaneHour[support] },
    ...optional.filter(({ hourlyUsd }) => hourlyUsd !== 0),
  ];
}

function awsNote({ region }: EksBillables): string {
  const elsewhere = region === pricesRegion ? "" : `, from ${pricesRegion} where none is known for ${region}`;
  return `AWS' list prices of ${pricesDate}${elsewhere}. Traffic, load balancers, logs and tax are not counted.`;
}

export function estimateCost(stack: StackShape): Cost {
  const billed = eksBillables(stack);
  const rented = (pool: PoolPlan) => billed?.instances.some((group) => group.pool === pool.name);
  const lines = [
    ...stack.pools.filter((pool) => !rented(pool)).map(ownNodes),
    ...(billed ? awsLines(billed, stack) : []),
  ];
  const hourlyUsd = lines.reduce((sum, line) => sum + (line.hourlyUsd ?? 0), 0);
  return { lines, hourlyUsd, notes: billed ? [awsNote(billed)] : [] };
}

/** What a pool's nodes cost, with AWS' fee for hybrid ones. The result is NaN where a price is not known. */
export const hourlyUsdOfPool = ({ lines }: Cost, { name }: PoolPlan): number =>
  lines
    .filter(({ pricePath }) => pricePath?.startsWith(`pools.${name}.`))
    .reduce((sum, { hourlyUsd = NaN }) => sum + hourlyUsd, 0);
