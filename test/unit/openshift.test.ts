import assert from "node:assert/strict";
import { test } from "node:test";
import { etcdPod } from "../../plan/pods/etcd.ts";
import { proxyPod } from "../../plan/pods/proxy.ts";
import { type Changes, planWith, podOf, vllmServe, xpuPool } from "../support/planned.ts";

const on = ({ graph, pool, stack }: Changes): Changes => ({
  graph,
  pool: { installPlugins: false, ...pool },
  stack: { openShift: true, ...stack },
});
const patched = (securityContext: object) => ({ pod: { securityContext } });

const admitted: Record<string, Changes> = {
  gaudi: on({}),
  xpu: on({ pool: xpuPool, graph: vllmServe }),
  "a shared cache, and three of etcd and NATS": on({
    stack: { cache: { claim: "models", size: "100Gi" }, etcd: { members: 3 }, nats: { servers: 3 } },
  }),
  "discovery by Kubernetes": on({ stack: { discovery: "kubernetes" } }),
  "a group": on({ graph: patched({ runAsGroup: 44 }) }),
};

const refused: Record<string, Changes> = {
  "a host folder": on({ stack: { cache: { hostPath: "/var/lib/models" } } }),
  RDMA: on({ graph: { kvTransfer: "direct" }, pool: { rdma: { resource: "rdma/cards" } } }),
  "a user": on({ graph: patched({ runAsUser: 1234 }) }),
  "a volume's group": on({ graph: { proxy: patched({ fsGroup: 1234 }) } }),
  "an SELinux level": on({ graph: patched({ seLinuxOptions: { level: "s0" } }) }),
  "a seccomp profile": on({ graph: patched({ seccompProfile: { type: "Localhost", localhostProfile: "a.json" } }) }),
  plugins: on({ pool: { installPlugins: true } }),
};

const errorsOf = (changes) => planWith(changes).findings.filter(({ level }) => level === "error");

test("with openShift, no pod names a user or adds a capability", () => {
  for (const [name, changes] of Object.entries(admitted)) {
    assert.deepEqual(errorsOf(changes), [], name);
    const plan = planWith(changes);
    const pods = [etcdPod(plan), proxyPod(plan, plan.graphs[0]), plan.graphs[0].workloads];
    assert.doesNotMatch(
      JSON.stringify(pods.flat().map((each) => each.template ?? each)),
      /runAsUser|fsGroup"|"add":/,
      name,
    );
    assert.equal(plan.podSecurity, "restricted");
  }
});

test("what needs more is refused with the grant that would admit it", () => {
  for (const [name, changes] of Object.entries(refused)) {
    const errors = errorsOf(changes);
    assert.deepEqual(
      errors.map(({ rule }) => rule),
      ["openshift-scc"],
      name,
    );
    assert.match(errors[0].message, /oc adm policy add-scc-to-\w+ privileged .*tandem-lab/);
  }
});

test("once that is waived, such a pod names its user, and the others still do not", () => {
  const { stack, ...rest } = refused["a host folder"];
  const changes = { ...rest, stack: { ...stack, allow: ["floating-image", "openshift-scc"] } };
  const users = ["decode", "frontend"].map((role) => podOf(changes, role).spec.securityContext.runAsUser);
  assert.deepEqual(users, [1000, undefined]);
});

test("turning it on makes a new etcd beside the old one, which a change in place would restart", () => {
  assert.notEqual(planWith(admitted.gaudi).etcdName, planWith({}).etcdName);
});
