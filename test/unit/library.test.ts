// The components as a user's program calls them, under Pulumi's mocks.
import assert from "node:assert/strict";
import { test } from "node:test";
import * as pulumi from "@pulumi/pulumi";
import { planSettings, ServingStack } from "../../components/index.ts";
import { reveal } from "../../components/live/values.ts";
import { planInputs } from "../../components/settings.ts";

const image = "registry.example.com/dynamo:1.4.2";
const settingsWith = (graph) => ({
  pools: { gaudi: { accelerator: "gaudi3", nodes: ["one"] } },
  graphs: { chat: { model: "Qwen/Qwen3-0.6B", image, ...graph } },
});

/** The inputs of the workers' Deployment. */
async function workerOf(graph, preview = false) {
  const registered = [];
  const newResource = ({ name, inputs }) => {
    registered.push(inputs);
    return { id: name, state: { ...inputs, result: "unset", status: {} } };
  };
  await pulumi.runtime.setMocks({ newResource, call: () => ({}) }, "own", "test", preview);
  const stack = new ServingStack("llm", { settings: settingsWith(graph), inspectCluster: false });
  await stack.graphs.chat.promise();
  await pulumi.runtime.disconnect();
  return registered.find(({ metadata }) => metadata?.labels?.["tandem/role"] === "worker");
}

test("Outputs in image, env and args give the very pods that their values would", async () => {
  const plain = await workerOf({ env: { BUCKET: "models" }, worker: { args: ["--seed", "7"] } });
  const late = (bucket) => ({
    image: pulumi.output(image),
    env: { BUCKET: Promise.resolve(bucket) },
    worker: { args: pulumi.output(["--seed", pulumi.output("7")]) },
  });
  assert.deepEqual(await workerOf(late("models")), plain);
  assert.notEqual((await workerOf(late("other"))).metadata.name, plain.metadata.name);
});

test("a secret Output stays secret in the pods, and in a refusal", async () => {
  const { spec, ...rest } = await workerOf({ env: { TOKEN: pulumi.secret("hunter2") } });
  assert.ok(pulumi.runtime.isRpcSecret(spec));
  assert.match(JSON.stringify(reveal(spec)), /hunter2/);
  assert.doesNotMatch(JSON.stringify(rest), /hunter2/);
  const { settled } = planInputs(settingsWith({ args: [pulumi.secret("--hunter2")] }));
  await assert.rejects(settled, ({ message }) => /has no flag \[secret\]/.test(message) && !/hunter2/.test(message));
});

test("a preview goes on where an image and a flag's value are not known yet", async () => {
  const unknown = pulumi.output(pulumi.unknown);
  assert.ok(await workerOf({ image: unknown, args: ["--seed", unknown], env: { BUCKET: unknown } }, true));
});

test("an Output that would decide what exists is refused by name", () => {
  assert.throws(() => planInputs(settingsWith({ topology: pulumi.output("2A") })), /graphs\.chat\.topology \[output\]/);
  assert.throws(() => planSettings(settingsWith({ image: pulumi.output(image) })), /graphs\.chat\.image \[output\]/);
});
