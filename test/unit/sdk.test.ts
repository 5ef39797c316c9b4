// Pins what components/sdk/ takes from the insides of Pulumi's SDK. A failure here after an upgrade names what has moved.
import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import * as k8s from "@pulumi/kubernetes";
import * as pulumi from "@pulumi/pulumi";
import { runUnderMocks } from "../../components/sdk/mocks.ts";
import { fateOf, isProtected, providerArgument, typeTokenOf, whenFinished } from "../../components/sdk/resources.ts";
import * as run from "../../components/sdk/run.ts";
import { contentOfOutput, inspect, isUnknown } from "../../components/sdk/values.ts";

async function underMocks(program, { preview = false, call = () => ({}) } = {}) {
  const finished = [];
  const newResource = async ({ name, inputs }) => {
    await sleep(5);
    finished.push(name);
    return { id: name, state: inputs };
  };
  await pulumi.runtime.setMocks({ newResource, call }, "project", "stack", preview, "organization");
  await program(finished);
  await pulumi.runtime.disconnect();
  return finished;
}

test("a run knows whether it is a preview, that mocks are no engine, and that it is not the run before", async () => {
  const seen = [];
  for (const preview of [true, false])
    await underMocks(() => seen.push([run.isPreview(), run.hasEngine(), run.currentRun()]), { preview });
  assert.deepEqual(
    seen.flatMap((each) => each.slice(0, 2)),
    [true, false, false, false],
  );
  assert.notEqual(seen[0][2], seen[1][2]);
});

test("a run stays open for work that registers a resource later", async () => {
  const late = () => void run.keepRunOpen(sleep(20).then(() => new k8s.core.v1.Secret("late", {})));
  assert.deepEqual(await underMocks(late), ["late"]);
});

test("inputs give their values, secrets, unknowns and sources, also in a preview", () =>
  underMocks(
    async () => {
      const source = new k8s.core.v1.ConfigMap("source", {});
      const inputs = { a: source.urn.apply(() => 1), b: { c: pulumi.secret("d") }, e: pulumi.output(pulumi.unknown) };
      const { values, secretKeys, hasUnknowns, sources } = await inspect<Record<string, unknown>>(inputs);
      assert.deepEqual([values.a, values.b, isUnknown(values.e)], [1, { c: "d" }, true]);
      assert.deepEqual([secretKeys, hasUnknowns, sources], [["b"], true, [source]]);
      assert.equal((await inspect({ a: 1 })).hasUnknowns, false);
      assert.equal(await contentOfOutput(pulumi.output(source)), source);
    },
    { preview: true },
  ));

test("a resource tells its type, its inherited protection, and when it is finished", () =>
  underMocks(async (finished) => {
    assert.equal(typeTokenOf(k8s.apps.v1.Deployment), "kubernetes:apps/v1:Deployment");
    assert.equal(typeTokenOf(k8s.apiextensions.CustomResource), undefined);
    const parent = new pulumi.ComponentResource("a:b:C", "parent", {}, { protect: true });
    const child = new k8s.core.v1.Secret("child", {}, { parent });
    const other = new k8s.core.v1.Secret("other", {});
    assert.deepEqual([isProtected(child), isProtected(other)], [true, false]);
    await whenFinished([Promise.resolve([pulumi.output(child)])]);
    assert.ok(finished.includes("child"));
  }));

test("the engine's three answers to a registration tell a resource that was applied, skipped or failed", () =>
  underMocks(async () => {
    const monitor = pulumi.runtime.getMonitor();
    const register = monitor.registerResource.bind(monitor);
    monitor.registerResource = (request, respond) =>
      register(request, (error, response) => {
        response.setUnknown(request.getName() === "skipped");
        response.setResult(request.getName() === "failed" ? 1 : 0);
        respond(error, response);
      });
    for (const name of ["applied", "skipped", "failed"])
      assert.equal(await fateOf(new k8s.core.v1.Secret(name, { metadata: { name } })), name);
  }));

test("a provider gives back its arguments", () =>
  underMocks(async () => {
    const provider = new k8s.Provider("lab", { context: "lab", upsertExistingObjects: true });
    const read = (key) => providerArgument(provider, key);
    assert.deepEqual(await Promise.all(["context", "upsertExistingObjects", "cluster"].map(read)), [
      "lab",
      "true",
      undefined,
    ]);
  }));

test("the stack's config and its stored outputs can be read", async () => {
  const calls = [];
  const call = ({ token, inputs }) => (calls.push([token, inputs.name]), { outputs: { a: "b" } });
  await underMocks(
    async () => {
      pulumi.runtime.setAllConfig({ "tandem:a": "b" });
      assert.equal(run.allConfig()["tandem:a"], "b");
      assert.equal(run.projectFolder(), "rootDirectory");
      assert.deepEqual(await run.storedOutputs(), { a: "b" });
    },
    { call },
  );
  assert.deepEqual(calls, [["pulumi:pulumi:readStackOutputs", "organization/project/stack"]]);
});

test("a reference from another language resolves to the component that was made", () => {
  const made = {} as pulumi.Resource;
  run.resolveReferences("pinned", "index", "1.0.0", () => made);
  const module = pulumi.runtime.getResourceModule("pinned", "index", "1.0.0");
  assert.equal(module.construct("name", "type", "urn"), made);
});

test("under mocks, a transformation sees each resource of a program", async () => {
  const seen = [];
  const collect = ({ name }) => void seen.push(name);
  await runUnderMocks("lab", collect, async () => new k8s.core.v1.Secret(pulumi.getStack(), {}));
  assert.deepEqual(seen, ["lab"]);
});
