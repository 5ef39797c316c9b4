// A pool that another stack borrows. No stack has a graph, and the pools have no node, as other tests use it.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { before, test } from "node:test";
import { attempt, LiveStack, succeed, untilDrained } from "../../support/live-stack.ts";

const pools = { gaudi: { accelerator: "gaudi3", nodes: [] }, spare: { accelerator: "gaudi3", nodes: [] } };
const refusal = /\[pool-borrowed\] Stack tandem\/guest, in namespace tandem-guest, borrows pool gaudi,.* Destroy that/;
const borrowing = {
  existingNamespace: true,
  pools: { gaudi: { accelerator: "gaudi3", borrow: { from: "tandem-lender", cards: 2 } } },
};

let owner;
let guest;
const kubectl = (...args) => succeed(["kubectl", ...args]);
const plugins = () => kubectl("--namespace=tandem-lender-plugins", "get", "daemonsets", "--output=name");
const clusterWide = () => kubectl("get", "validatingadmissionpolicies,clusterroles", "--output=name");

/** Components are only entries in the state. */
async function resources() {
  const { deployment } = JSON.parse(await owner.pulumi("stack", "export"));
  return deployment.resources.flatMap(({ urn, custom }) => (custom ? [urn] : [])).sort();
}

/** Runs Pulumi on the guest's stack. The tenant has every right in its namespace, and none outside it. */
async function runAs(user: "tenant" | "administrator", ...args) {
  const config = JSON.parse(await kubectl("config", "view", "--raw", "--flatten", "--minify", "--output=json"));
  if (user === "tenant") config.users[0].user = { token: (await guest.kubectl("create", "token", "tenant")).trim() };
  // One path for both, as the provider stores it.
  const file = join(guest.folder, "kubeconfig.json");
  writeFileSync(file, JSON.stringify(config));
  return succeed(guest.command(...args), { cwd: guest.folder, env: { KUBECONFIG: file } });
}

before(async () => {
  owner = await LiveStack.create("lender", { pools });
  guest = await LiveStack.create("guest", borrowing);
  await kubectl("create", "namespace", guest.namespace);
  await guest.kubectl("create", "serviceaccount", "tenant");
  const subject = `--serviceaccount=${guest.namespace}:tenant`;
  await guest.kubectl("create", "rolebinding", "tenant", "--clusterrole=cluster-admin", subject);
  await owner.up();
});

test("a pool that nobody borrows has no admission policy", async () => {
  assert.doesNotMatch(await clusterWide(), /tandem-(lender|guest)/);
});

test("a borrower with no cluster-wide rights deploys, and is told that nothing guards its pool", async () => {
  assert.match(
    await runAs("tenant", "up", "--yes", "--skip-preview"),
    /\[pool-borrowed\] You may not create a ValidatingAdmissionPolicy/,
  );
  assert.doesNotMatch(await runAs("administrator", "up", "--yes", "--skip-preview"), /pool-borrowed/);
  await runAs("tenant", "preview", "--expect-no-changes");
});

test("destroy is refused with the borrower's name, and deletes nothing", async () => {
  const earlier = await resources();
  const { code, output } = await attempt(owner.command("destroy", "--yes", "--skip-preview"), { cwd: owner.folder });
  assert.notEqual(code, 0);
  assert.match(output, refusal);
  assert.deepEqual(await resources(), earlier);
});

test("the borrowed pool cannot be removed from the settings, and another pool can", async () => {
  assert.match(await owner.failedUp({ pools: { spare: pools.spare } }), refusal);
  assert.match(await plugins(), /gaudi-gaudi/);
  await owner.up({ pools: { gaudi: pools.gaudi } });
  await owner.pulumi("preview", "--refresh", "--expect-no-changes");
});

test("a waiver takes the pool away", async () => {
  await owner.up({ pools: undefined, allow: ["pool-borrowed", "empty-stack"] });
  await untilDrained("tandem-lender-plugins");
  assert.equal(await plugins(), "");
});

test("once the borrower has gone, destroy goes through and leaves nothing", async () => {
  await owner.up({ pools, allow: undefined });
  await runAs("administrator", "destroy", "--yes", "--skip-preview");
  await owner.destroy();
  await kubectl("delete", "namespace", guest.namespace, "--wait=false");
  assert.doesNotMatch(await clusterWide(), /tandem-(lender|guest)/);
});
