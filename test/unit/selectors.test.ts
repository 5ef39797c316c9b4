// In a namespace that exists, the stack lives beside strangers whose labels and hosts it must not claim.
import assert from "node:assert/strict";
import { test } from "node:test";
import { renderObjects } from "../../components/program/render.ts";
import { briefly, planWith } from "../support/planned.ts";

const [instance, component] = ["app.kubernetes.io/instance", "app.kubernetes.io/component"];
const two = { replicas: 2 };
const objects = await renderObjects(
  planWith({
    graph: { topology: "2P2D", frontend: two, proxy: two, expose: { type: "LoadBalancer", tlsSecret: "tls" } },
    pool: { nodes: ["one", "two", "three"] },
    stack: { existingNamespace: true, etcd: { members: 3 }, monitoring: { namespace: "watch", operator: true } },
  }),
);
const named = (kind, name) => objects.find((each) => each.kind === kind && each.metadata.name === name).spec;

const pods = objects
  .map((object) => (object.kind === "CronJob" ? { ...object, spec: object.spec.jobTemplate.spec } : object))
  .filter(({ spec }) => spec?.template)
  .map(({ kind, metadata, spec }) => ({
    ...spec.template.metadata.labels,
    ...(kind === "Job" && { "batch.kubernetes.io/job-name": metadata.name }),
  }));
const strangers = [undefined, "web", ...pods.map((labels) => labels[component])].map((name) => ({
  [instance]: "chat",
  ...(name && { [component]: name }),
}));

function matches({ matchLabels = {}, matchExpressions = [] }, labels) {
  for (const { operator } of matchExpressions) assert.equal(operator, "Exists");
  return (
    Object.entries(matchLabels).every(([key, value]) => labels[key] === value) &&
    matchExpressions.every(({ key }) => key in labels)
  );
}
const componentsOf = (selected) => [...new Set(selected.map((labels) => labels[component]))].sort();
const selectedBy = (...selectors) =>
  componentsOf(pods.filter((labels) => selectors.some((each) => matches(each, labels))));
const peersOf = ({ from = [] }) => from.flatMap(({ podSelector }) => podSelector ?? []);

test("no Service, policy or budget selects a stranger's pod, and each selects some of the stack's", () => {
  const selectorsOf = {
    Service: ({ selector }) => (selector ? [{ matchLabels: selector }] : []),
    PodDisruptionBudget: ({ selector }) => [selector],
    NetworkPolicy: ({ podSelector, ingress }) => [podSelector, ...ingress.flatMap(peersOf)],
  };
  for (const [kind, select] of Object.entries(selectorsOf)) {
    const ofKind = objects.filter((each) => each.kind === kind);
    assert.ok(ofKind.length > 3, kind);
    for (const { metadata, spec } of ofKind) {
      for (const selector of select(spec)) {
        const taken = strangers.filter((labels) => matches(selector, labels));
        assert.deepEqual(taken, [], `${kind} ${metadata.name}`);
        assert.notDeepEqual(selectedBy(selector), [], `${kind} ${metadata.name}`);
      }
    }
  }
});

test("a graph's pods are closed to all but each other, their release Job, their rounds and their proxy", () => {
  const { podSelector, ingress } = named("NetworkPolicy", "chat.members");
  assert.deepEqual(selectedBy(podSelector), ["decode", "frontend", "prefill"]);
  assert.deepEqual(selectedBy(...ingress.flatMap(peersOf)), [
    "decode",
    "frontend",
    "prefill",
    "proxy",
    "release",
    "round",
  ]);
});

test("Prometheus keeps no stranger as a target, and every kind of pod that has metrics", () => {
  const { selector, podMetricsEndpoints } = named("PodMonitor", "tandem-monitoring");
  for (const { port, relabelings } of podMetricsEndpoints) {
    const kept = (labels) => {
      const present = Object.keys(labels).map((key) => [`labelpresent_${key.replace(/\W/g, "_")}`, "true"]);
      const meta = {
        ...Object.fromEntries(present),
        annotation_prometheus_io_scrape: "true",
        container_port_name: port,
      };
      const valueOf = (source) => meta[source.replace("__meta_kubernetes_pod_", "")] ?? "";
      const passes = ({ action, sourceLabels, regex }) =>
        action !== "keep" || new RegExp(`^(?:${regex})$`).test(sourceLabels.map(valueOf).join(";"));
      return matches(selector, labels) && relabelings.every(passes);
    };
    assert.deepEqual(strangers.filter(kept), []);
    assert.deepEqual(componentsOf(pods.filter(kept)), [
      "decode",
      "device-plugin",
      "etcd",
      "frontend",
      "nats",
      "prefill",
    ]);
  }
});

test("two graphs cannot claim one host, by whichever way they are exposed", () => {
  const graph = (expose) => ({ engine: "mocker", model: "Qwen/Qwen3-0.6B", expose });
  const ingress = { type: "Ingress", tlsSecret: "tls", host: "llm.example.com" };
  const findings = (first, second) =>
    briefly(
      planWith({
        stack: { existingNamespace: true, pools: null, graphs: { chat: null, a: graph(first), b: graph(second) } },
      }),
    );
  const route = { type: "Gateway", gateway: { name: "edge" }, host: ingress.host };
  for (const second of [ingress, route, { ...ingress, type: "LoadBalancer" }])
    assert.deepEqual(findings(ingress, second), ["error shared-host graphs.b.expose.host"]);
  assert.deepEqual(findings(ingress, { ...ingress, host: "other.example.com" }), []);
  const nameless = { type: "LoadBalancer", tlsSecret: "tls" };
  assert.deepEqual(findings(nameless, nameless), []);
});
