// The changelog's step for a program that gave a plan to each part. The provider only writes files, so no pod runs.
import assert from "node:assert/strict";
import { readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { checkout } from "../../../dev/sandbox/tools/cache.ts";
import { LiveStack, mockerGraph, succeed } from "../../support/live-stack.ts";

const settings = {
  pools: { gaudi: { accelerator: "gaudi3", nodes: ["gaudi-01"] } },
  cache: { claim: "models", size: "1Gi" },
  graphs: { chat: mockerGraph() },
};

const programWith = (library, names, body) => `import * as k8s from "@pulumi/kubernetes";
import * as pulumi from "@pulumi/pulumi";
import { providerDefaults, ${names} } from "./${library}/index.ts";
const provider = new k8s.Provider("lab", { ...providerDefaults, kubeconfig: "", renderYamlToDirectory: "rendered" });
const settings = ${JSON.stringify(settings)};
${body}`;

const parts = `const plan = planSettings(settings);
const options = { provider, dependsOn: [new Foundation("llm", { plan }, { provider })] };
new NodePool("gaudi", { plan, pool: plan.pools[0] }, options);
new Etcd("etcd", { plan }, options);
new Nats("nats", { plan }, options);
new ServingGraph("chat", { plan, graph: plan.graphs[0] }, options);`;

test("the parts of a plan become one ServingStack, and keep every object, key and credential", async () => {
  const stack = await LiveStack.create("parts");
  const inProject = (name) => join(stack.folder, name);
  await succeed(["git", "archive", "--prefix=earlier/", `--output=${inProject("earlier.tar")}`, "f139e97"], {
    cwd: checkout,
  });
  await succeed(["tar", "--extract", "--file=earlier.tar"], { cwd: stack.folder });
  symlinkSync(join(checkout, "node_modules"), inProject("earlier/node_modules"));
  rmSync(inProject("index.ts"));
  const names = "Etcd, Foundation, Nats, NodePool, planSettings, ServingGraph";
  writeFileSync(inProject("index.ts"), programWith("earlier/components", names, parts));
  await stack.up();

  const [, step] = /```ts\n( *const earlierNames[^]*?)```/.exec(readFileSync(join(checkout, "CHANGELOG.md"), "utf8"));
  writeFileSync(inProject("index.ts"), programWith("components", "ServingStack", step));
  const { steps } = JSON.parse(await stack.pulumi("preview", "--json", "--show-sames"));
  const custom = steps.filter(({ oldState }) => oldState?.custom);
  // A new version of Tandem may bring a new generation, and so a new Job. The record of the first up has no object.
  const mayGo = ({ urn, oldState }) =>
    /:Job::|-first-up$/.test(urn) || oldState.inputs?.metadata?.labels?.["tandem/generation"];
  const lost = custom.filter((each) => /replace|delete/.test(each.op) && !mayGo(each));
  assert.deepEqual(
    lost.map(({ op, urn }) => `${op} ${urn}`),
    [],
  );
  assert.ok(custom.length > 25);
});
