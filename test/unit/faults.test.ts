// What a stack is given in order to outlast a crash or a drain. The cluster tests show that it works.
import assert from "node:assert/strict";
import { test } from "node:test";
import { renderObjects } from "../../components/program/render.ts";
import { proxyPod } from "../../plan/pods/proxy.ts";
import { planWith, processOf, vllmServe } from "../support/planned.ts";

function proxyOf(graph) {
  const plan = planWith({ graph });
  return proxyPod(plan, plan.graphs[0]);
}

test("a replicated proxy has a twin, with what the user gave main", () => {
  const pod = { containers: [{ name: "main", image: "example.com/nginx:1" }] };
  const containers = (replicas) => proxyOf({ proxy: { replicas, pod } }).spec.containers;
  assert.equal(containers(1).length, 1);
  assert.deepEqual(
    containers(2).map(({ name, image }) => `${name} ${image}`),
    ["main example.com/nginx:1", "twin example.com/nginx:1"],
  );
});

test("the proxy's body limit is that of the server behind it, up to its own", () => {
  const limitOf = (graph) =>
    /client_max_body_size (\w+)/.exec(proxyOf(graph).metadata.annotations["files.tandem/nginx.conf"])[1];
  const raised = (size) => ({ frontend: { env: { DYN_HTTP_BODY_LIMIT_MB: size } } });
  assert.deepEqual([{}, raised("100"), raised("500"), vllmServe].map(limitOf), ["45m", "100m", "128m", "128m"]);
});

test("only a lone etcd with a volume lengthens the leases, and a user's length wins", () => {
  const leases = (etcd, graph = {}) =>
    new Set(
      planWith({ stack: { etcd }, graph }).graphs[0].workloads.map(
        ({ template }) => processOf(template.spec.containers[0]).env.ETCD_LEASE_TTL,
      ),
    );
  assert.deepEqual(leases({ volume: true }), new Set(["180"]));
  const env = { ETCD_LEASE_TTL: "60" };
  assert.deepEqual(leases({ volume: true }, { env, frontend: { env } }), new Set(["60"]));
  for (const etcd of [{}, { members: 3 }, { members: 3, volume: true }])
    assert.deepEqual(leases(etcd), new Set([undefined]));
});

test("a drain takes one at a time of whatever has another node to go to", async () => {
  const two = { replicas: 2 };
  const graph = { engine: "mocker", image: null, topology: "2P2D", frontend: two, proxy: two };
  const objects = await renderObjects(
    planWith({
      graph: { ...graph, decode: { pool: "cards" }, prefill: { pool: "small" } },
      pool: { accelerator: "cpu", nodes: ["one", "two"] },
      stack: { pools: { small: { accelerator: "cpu", nodes: ["three"] } }, nats: { servers: 3 } },
    }),
  );
  assert.deepEqual(
    objects
      .filter(({ kind }) => kind === "PodDisruptionBudget")
      .map(({ metadata }) => metadata.name.replace(/^nats-.*/, "nats"))
      .sort(),
    ["chat.proxy", "chat.role.decode", "chat.role.frontend", "nats"],
  );
});
