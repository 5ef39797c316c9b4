import assert from "node:assert/strict";
import { test } from "node:test";
import { instanceTypes } from "../../catalog/instance-types.ts";
import { instancePrices } from "../../catalog/prices.ts";
import { formatPlan } from "../../cli/plan-text/index.ts";
import { planStack } from "../../plan/index.ts";
import { loadValues } from "../../settings/load.ts";

const planOf = (settings: object) => planStack(loadValues(settings, "lab"));
const linesOf = (settings: object) =>
  Object.fromEntries(planOf(settings).cost.lines.map(({ item, hourlyUsd }) => [item, hourlyUsd?.toFixed(4)]));
const findingsOf = (settings: object, id: string) => planOf(settings).findings.filter(({ rule }) => rule === id);

const own = { accelerator: "gaudi3", nodes: ["a", "b", "c"], hourlyUsdPerNode: 0.1 };
const eks = (region: string, pool: object, more: object = {}) => ({
  cluster: { eks: { region, ...more } },
  pools: { p: pool },
});

test("own nodes cost their price, a borrowed pool its share, and a parked one nothing", () => {
  const borrowed = { accelerator: "gaudi3", borrow: { cards: 2, from: "lab" }, hourlyUsdPerNode: 12 };
  const parked = { accelerator: "b60", nodes: 0, selector: { a: "b" } };
  assert.deepEqual(linesOf({ pools: { own, borrowed, parked } }), {
    "Pool own: 3 Gaudi 3 nodes": "0.3000",
    "Pool borrowed: 2 borrowed cards": "3.0000",
    "Pool parked: 0 Arc Pro B60 nodes": "0.0000",
  });
});

test("an EKS stack is priced line by line, from a dated table", () => {
  const settings = eks("us-east-1", { instanceType: "dl1.24xlarge", nodes: 2 });
  assert.deepEqual(linesOf(settings), {
    "Support nodes: 2 × m7i.large": "0.2016",
    "Pool p: 2 × dl1.24xlarge": "26.2181",
    "EKS control plane, standard support": "0.1000",
    "NAT gateway": "0.0450",
    "Public IPv4 address": "0.0050",
    "Volumes: 1100 GiB of gp3": "0.1205",
  });
  assert.match(formatPlan(planOf(settings), false), /Total +\$26\.690 +\$19,483\.87\n.*list prices of \w+ 20\d\d/);
});

test("the region, the market, an own price, an old version and hybrid servers change the lines", () => {
  const dl2q = { instanceType: "dl2q.24xlarge" };
  assert.equal(linesOf(eks("eu-central-1", dl2q))["Pool p: 1 × dl2q.24xlarge"], "11.5952");
  assert.equal(
    linesOf(eks("us-west-2", { ...dl2q, capacity: "spot" }))["Pool p: 1 × dl2q.24xlarge (spot, at most)"],
    "8.9194",
  );
  assert.equal(linesOf(eks("us-west-2", { ...dl2q, hourlyUsdPerNode: 3 }))["Pool p: 1 × dl2q.24xlarge"], "3.0000");
  assert.equal(linesOf(eks("us-west-2", dl2q, { version: "1.32" }))["EKS control plane, extended support"], "0.6000");
  const hybrid = linesOf(eks("us-west-2", { ...own, nodes: 2, hybrid: true, vcpusPerNode: 160 }));
  assert.equal(hybrid["Pool p: AWS' fee for 320 hybrid vCPUs"], "6.4000");
  assert.equal(hybrid["Pool p: 2 Gaudi 3 nodes"], "0.2000");
});

test("every instance type of the catalog has a price", () => {
  assert.deepEqual(Object.keys(instancePrices).sort(), Object.keys(instanceTypes).sort());
});

test("budget: a stack may cost its budget and not a cent more, by the hour or the month", () => {
  const refusals = (budget: object) => findingsOf({ pools: { own }, budget }, "budget");
  assert.deepEqual(refusals({ hourlyUsd: 0.3, monthlyUsd: 219 }), []);
  assert.deepEqual(
    refusals({ hourlyUsd: 0 }).map(({ level, path }) => [level, path]),
    [["error", "budget.hourlyUsd"]],
  );
  assert.match(refusals({ monthlyUsd: 218.99 })[0]?.message ?? "", /costs \$219\.00 a month.*\$218\.99.*Pool own/);
});

test("unpriced: a budget that leaves a line out says so, and names the setting", () => {
  const unknown = eks("us-west-2", { instanceType: "c7i.metal-48xl" });
  assert.deepEqual(findingsOf(unknown, "unpriced"), []);
  assert.deepEqual(
    findingsOf({ ...unknown, budget: { hourlyUsd: 9 } }, "unpriced").map(({ level, path }) => [level, path]),
    [["warning", "pools.p.hourlyUsdPerNode"]],
  );
});
