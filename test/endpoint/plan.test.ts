// What the plan tells the endpoint, and that Kubernetes can hold it.
import assert from "node:assert/strict";
import { test } from "node:test";
import { endpointFiles } from "../../components/endpoint/program.ts";
import { policyOf } from "../../plan/endpoint/policy.ts";
import { planStack } from "../../plan/index.ts";
import { siteOf } from "../../plan/pods/endpoint.ts";
import { proxyPod } from "../../plan/pods/proxy.ts";
import { scaledObjectsOf } from "../../plan/scaling/scaled-objects.ts";
import { loadValues } from "../../settings/load.ts";
import { mocker } from "../support/local-endpoint.ts";

// The most that a ConfigMap holds, and the most that a pod's annotations do.
const [configMapBytes, annotationBytes] = [2 ** 20, 2 ** 18];
const bytesIn = (files) => Buffer.byteLength(Object.entries(files).flat().join(""));
const planOf = (settings) => planStack(loadValues({ endpoint: {}, ...settings }, "lab"));
const policyIn = ({ endpoint }) => policyOf(endpoint, siteOf("lab", endpoint));
const named = (count, prefix, valueOf) =>
  Object.fromEntries(Array.from({ length: count }, (_, index) => [`${prefix}-${index}`, valueOf(index)]));

test("the program fits a ConfigMap, and names no path of this machine", () => {
  const files = endpointFiles();
  assert.ok(bytesIn(files) < configMapBytes / 4);
  assert.ok(!Object.values(files).join().includes(process.cwd()));
});

test("250 graphs fit with 500 teams of 50 models", () => {
  const modelAt = (index) => `organisation/a-model-with-a-long-name-${index % 250}`;
  const graphs = named(250, "graph", (index) => mocker(modelAt(index)));
  const teams = named(500, "team", (team) => ({ models: Array.from({ length: 50 }, (_, at) => modelAt(team + at)) }));
  const plan = planOf({ graphs, endpoint: { teams } });
  assert.ok(plan.ok, JSON.stringify(plan.findings.slice(0, 3)));
  assert.ok(bytesIn({ policy: JSON.stringify(policyIn(plan)) }) < configMapBytes);
});

test("3,000 adapters on one graph are refused, with a number that does fit its proxy", () => {
  const withAdapters = (count) =>
    planOf({ graphs: { chat: mocker("chat", { lora: named(count, "adapter", () => "s3://a/b") }) } });
  const { message } = withAdapters(3000).findings.find(({ rule }) => rule === "too-many-names");
  const most = Number(/about (\d+) names/.exec(message)[1]);
  const plan = withAdapters(most - 1);
  assert.ok(plan.ok && most > 700, message);
  assert.ok(bytesIn(proxyPod(plan, plan.graphs[0]).metadata.annotations) < annotationBytes);
});

test("an engine gets only the routes and the salt that its release takes", () => {
  const offered = (graph) => {
    const plan = planOf({ pools: { cpu: { accelerator: "cpu" } }, graphs: { chat: { model: "a/b", ...graph } } });
    const [{ routes, saltedRoutes }] = policyIn(plan).graphs;
    return { messages: routes.includes("/v1/messages"), salt: saltedRoutes.includes("/v1/chat/completions") };
  };
  const dynamo = (version, more = {}) => ({ engine: "vllm", image: `example.com/dynamo:${version}`, ...more });
  assert.deepEqual(offered(dynamo("1.6.1")), { messages: true, salt: true });
  assert.deepEqual(offered(dynamo("0.9.1")), { messages: false, salt: false });
  assert.deepEqual(offered(dynamo("1.6.1", { engine: "sglang" })), { messages: true, salt: false });
  assert.deepEqual(offered({ engine: "vllm-serve" }), { messages: true, salt: true });
  assert.equal(offered(dynamo("1.6.1", { frontend: { args: ["--no-enable-anthropic-api"] } })).messages, false);
});

test("the autoscaler reads the endpoint's count for the role whose places it fills", () => {
  const gaugesByRole = (more) => {
    const plan = planOf({ graphs: { chat: mocker("chat", { topology: "1P1D", scale: { max: "2P2D" }, ...more }) } });
    const objects = scaledObjectsOf(plan, plan.graphs[0]);
    return objects.filter(({ spec }) => JSON.stringify(spec).includes("tandem_graph_requests")).map(({ role }) => role);
  };
  assert.deepEqual([gaugesByRole({ maxNumSeqs: 8 }), gaugesByRole({})], [["decode"], []]);
});
