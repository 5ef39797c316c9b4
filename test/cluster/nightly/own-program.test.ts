// The components in a program of the user's, on a provider of the user's, with no kubectl on the path.
import assert from "node:assert/strict";
import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { attempt, LiveStack, mockerGraph, succeed } from "../../support/live-stack.ts";
import { streamChat } from "../../support/load.ts";

const stack = await LiveStack.create("own");
const kubeconfig = await succeed(["kubectl", "config", "view", "--flatten", "--raw"]);
await succeed(stack.command("config", "set", "--secret", "own:kubeconfig"), { cwd: stack.folder, input: kubeconfig });

/** Runs Pulumi where only the provider's own setting leads to the cluster. */
function run(settings, { name = "llm", prelude = "", ...options }, ...args) {
  rmSync(join(stack.folder, "index.ts"));
  writeFileSync(
    join(stack.folder, "index.ts"),
    `import * as k8s from "@pulumi/kubernetes";
import * as pulumi from "@pulumi/pulumi";
import { providerDefaults, ServingStack } from "./components/index.ts";
const kubeconfig = new pulumi.Config("own").requireSecret("kubeconfig");
const providers = [new k8s.Provider("lab", { ...providerDefaults, kubeconfig })];
${prelude}
export const { graphs, apiKeys } = new ServingStack("${name}", { settings: ${JSON.stringify(settings)} }, { providers, ...${JSON.stringify(options)} });`,
  );
  return attempt(stack.command(...args, "--yes", "--skip-preview"), { cwd: stack.folder, env: { KUBECONFIG: "none" } });
}

async function up(graph, options = {}) {
  const { code, output } = await run({ graphs: { chat: mockerGraph({ topology: "1A", ...graph }) } }, options, "up");
  assert.equal(code, 0, output);
}

test("somebody's namespace, a mistyped node and somebody's Service are refused, and left as they are", async () => {
  await succeed(["kubectl", "create", "namespace", "theirs"]);
  const pools = { gaudi: { accelerator: "gaudi3", nodes: ["nodel"] } };
  const { output } = await run({ namespace: "theirs", pools, graphs: { chat: mockerGraph() } }, {}, "up");
  assert.match(output, /\[unknown-node\]/);
  assert.match(output, /\[foreign-namespace\]/);
  assert.doesNotMatch(await succeed(["kubectl", "get", "nodes"]), /nodel/);

  const theirs = ["kubectl", "--namespace=theirs"];
  await succeed([...theirs, "create", "service", "clusterip", "chat", "--tcp=80"]);
  const beside = { namespace: "theirs", existingNamespace: true, graphs: { chat: mockerGraph() } };
  assert.match((await run(beside, {}, "up")).output, /\[foreign-object\]\s+Service chat exists/);
  await stack.destroy();
  assert.equal(await succeed([...theirs, "get", "services", "--output=jsonpath={.items[*].spec.ports[*].port}"]), "80");
  await succeed(["kubectl", "delete", "namespace", "theirs", "--wait=false"]);
});

test("under Pulumi's protect option a release and a repair work, and a destroy deletes nothing", async () => {
  await up({}, { protect: true });
  await stack.kubectl("delete", "service", "chat-live");
  await up({ maxNumSeqs: 8 }, { protect: true });
  assert.equal(await stack.shape("chat"), "1 frontend, 1 worker");
  const objects = () => stack.kubectl("get", "deployments,statefulsets,services,secrets,jobs", "--output=name");
  const earlier = await objects();
  assert.match((await run({}, {}, "destroy", "--continue-on-error")).output, /protected/);
  assert.equal(await objects(), earlier);
  assert.equal(await streamChat(await stack.endpoint("chat")), undefined);
  await up({ maxNumSeqs: 8 });
});

test("a transform of a generation's pod is refused, and one of anything else is applied", async () => {
  const settings = { graphs: { chat: mockerGraph({ topology: "1A", maxNumSeqs: 8 }) } };
  const lives = await stack.lives("worker");
  const transform = (change) => ({
    prelude: `pulumi.runtime.registerResourceTransform(({ type, props, opts }) => {
      if (type.endsWith(":Deployment")) ${change};
      return { props, opts };
    });`,
  });
  const { code, output } = await run(settings, transform('props.spec.template.spec.hostname = "a"'), "up");
  assert.notEqual(code, 0);
  assert.match(output, /graphs\.chat\.pod \[pod-transform\]/);
  await up({ maxNumSeqs: 8 }, transform('props.metadata.labels.team = "ml"'));
  assert.equal((await stack.list("deployments", "team=ml")).length, 3);
  assert.deepEqual(await stack.lives("worker"), lives);
});

test("a stack that is renamed with an alias keeps its pods and its keys", async () => {
  const state = async () => [await stack.lives("worker,etcd"), (await stack.outputs()).apiKeys];
  const earlier = await state();
  await up({ maxNumSeqs: 8 }, { name: "serving", aliases: [{ name: "llm" }] });
  assert.deepEqual(await state(), earlier);
  await stack.destroy();
});
