// What a user lays over a pod. test/cluster/pod-admission.test.ts holds the same verdicts to a real API server.
import assert from "node:assert/strict";
import { test } from "node:test";
import { assertHas, briefly, custom, planWith, podsOf, xpuPool } from "../support/planned.ts";
import { refusedPatches, securedPatches } from "../support/pod-patches.ts";

const places = {
  "graphs.chat.pod": (pod: object) => ({ pod }),
  "graphs.chat.decode.pod": (pod: object) => ({ decode: { pod } }),
  "graphs.chat.frontend.pod": (pod: object) => ({ frontend: { pod } }),
  "graphs.chat.proxy.pod": (pod: object) => ({ proxy: { pod } }),
};

for (const [place, graphWith] of Object.entries(places)) {
  test(`${place} is held to Kubernetes' schema`, () => {
    for (const [patch, path, message] of refusedPatches) {
      const plan = planWith({ graph: graphWith(patch) });
      assert.deepEqual(briefly(plan), [`error pod-schema ${place}${path && `.${path}`}`]);
      assert.match(plan.findings[0]?.message ?? "", message);
    }
  });

  test(`${place} counts toward the Pod Security level`, () => {
    for (const [level, patch] of securedPatches) {
      const plan = planWith({ pool: xpuPool, graph: graphWith(patch) });
      assert.deepEqual([plan.podSecurity, briefly(plan)], [level, []], JSON.stringify(patch));
    }
  });
}

test("a patch may leave out what the pod has", () => {
  const pod = { containers: [{ name: "main", readinessProbe: { httpGet: { path: "/other" } } }] };
  for (const graphWith of Object.values(places)) assert.deepEqual(briefly(planWith({ graph: graphWith(pod) })), []);
});

test("a component's probes are held to the schema too", () => {
  const graph = custom({ job: { command: ["run"], livenessProbe: { httpget: { port: 1 } } } });
  assert.deepEqual(briefly(planWith({ graph, stack: { allow: ["no-gate"] } })), [
    "error pod-schema graphs.chat.components.job.livenessProbe.httpget",
  ]);
});

test("labels and annotations reach every rank, as typed, and a role's add to the graph's", () => {
  const note = 'a "b" $(C)\n';
  const graph = {
    podLabels: { team: "ml", tier: "a" },
    podAnnotations: { "example.com/note": note },
    decode: { podLabels: { tier: "b" }, tensorParallel: 2, nodesPerWorker: 2 },
    frontend: { podLabels: { tier: "c" } },
  };
  const { workloads = [], generation } = planWith({ graph }).graphs[0] ?? {};
  assert.deepEqual(
    workloads.map(({ template: { metadata } }) => [
      metadata.labels.team,
      metadata.labels.tier,
      metadata.annotations?.["example.com/note"],
    ]),
    [
      [undefined, "c", undefined],
      ["ml", "a", note],
      ["ml", "b", note],
      ["ml", "b", note],
    ],
  );
  assert.notEqual(planWith({ graph: { ...graph, podLabels: {} } }).graphs[0]?.generation, generation);
});

test("Tandem's own labels and annotations cannot be set", () => {
  const refused = {
    "podLabels.tandem/entry": { podLabels: { "tandem/entry": "true" } },
    "proxy.podLabels.app.kubernetes.io/instance": { proxy: { podLabels: { "app.kubernetes.io/instance": "a" } } },
    "decode.podLabels.pod-template-hash": { decode: { podLabels: { "pod-template-hash": "a" } } },
    "proxy.podAnnotations.files.tandem/nginx.conf": { proxy: { podAnnotations: { "files.tandem/nginx.conf": "" } } },
    "frontend.podAnnotations.prometheus.io/port": { frontend: { podAnnotations: { "prometheus.io/port": 1 } } },
    podAnnotations: { podAnnotations: { long: "a".repeat(300_000) } },
  };
  for (const [path, graph] of Object.entries(refused))
    assert.deepEqual(briefly(planWith({ graph })), [`error pod-metadata graphs.chat.${path}`]);
  const scraped = custom({ job: { command: ["run"], podAnnotations: { "prometheus.io/port": 9100 } } });
  assertHas(podsOf({ graph: scraped }, "job")[0]?.annotations, { "prometheus.io/port": "9100" });
});
