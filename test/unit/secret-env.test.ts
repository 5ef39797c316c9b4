// A new value of a `secretEnv` secret is a new generation.
import assert from "node:assert/strict";
import { test } from "node:test";
import { changesSince, recordOf } from "../../plan/diff/record.ts";
import { planStack } from "../../plan/index.ts";
import { deployedSecretVersions, podSecretEntries, secretVersionsOf } from "../../plan/stack/secret-versions.ts";
import { toWorkload } from "../../release/objects.ts";
import { planWith } from "../support/planned.ts";

const other = { engine: "mocker", model: "Qwen/Qwen3-0.6B", frontend: { secretEnv: { KEY: "key", TOKEN: "hub" } } };
const { spec } = planWith({
  graph: { decode: { secretEnv: { LICENCE: "licence" } } },
  stack: { huggingFace: { token: "hub" }, graphs: { other } },
});
const values = { licence: "1234", key: "k", hub: "h" };
const planFor = (changed = {}, salt = "salt") =>
  planStack({ ...spec, secretVersions: secretVersionsOf(spec.settings, { ...values, ...changed }, salt) });
const generations = ({ graphs }) => graphs.map(({ generation }) => generation);
const released = (plan) => plan.graphs.filter((graph) => !generations(planFor()).includes(graph.generation));

test("a new value releases the graphs that read it, and a new Hub token none", () => {
  const namesAfter = (changed) => released(planFor(changed)).map(({ name }) => name);
  assert.deepEqual([{ licence: "5678" }, { key: "" }, { hub: "new" }].map(namesAfter), [["chat"], ["other"], []]);
  assert.match(
    changesSince({ applied: recordOf(planFor(), "1") }, planFor({ licence: "5678" }), "1"),
    /licence has a new value[^]*chat: New generation/,
  );
});

test("the Secret has every key that a pod reads, and each value has a key of its own", () => {
  const keysRead = ({ graphs }) =>
    graphs.flatMap(({ workloads }) => workloads.flatMap((each) => observed(each).secretKeys));
  const keysHeld = (plan) => podSecretEntries(plan).map(({ key }) => key);
  for (const plan of [planFor(), planStack(spec)]) {
    const own = keysRead(plan).filter((key) => /^(licence|key|hub)\b/.test(key));
    assert.deepEqual(new Set(own), new Set(keysHeld(plan)));
  }
  assert.equal(new Set([...keysHeld(planFor()), ...keysHeld(planFor({ licence: "5678" }))]).size, 4);
});

test("nothing in a pod follows from a value without the stack's salt", () => {
  const [one, two] = ["salt", "another"].map((salt) => planFor({}, salt));
  assert.notEqual(one.secretVersions.licence, two.secretVersions.licence);
  assert.notEqual(one.graphs[0].generation, two.graphs[0].generation);
});

const observed = ({ name, template }, creationTimestamp = undefined) =>
  toWorkload("deployments", { metadata: { name, creationTimestamp }, spec: { template } });

test("a command that reads no secret finds the generations of the last up from its workloads", () => {
  const workloadsOf = ({ graphs }, time) =>
    graphs.flatMap(({ workloads }) => workloads.map((each) => observed(each, time)));
  const last = planFor({ licence: "5678" });
  const workloads = [...workloadsOf(planFor(), "2027-01-01"), ...workloadsOf(last, "2027-01-02")];
  const secretVersions = deployedSecretVersions(spec.settings, workloads);
  assert.deepEqual(generations(planStack({ ...spec, secretVersions })), generations(last));
});
