// `tandem check` on a real node, which has no card. Idle pods with the workers' security settings stand in for workers.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { stringify } from "yaml";
import { images } from "../../catalog/images.ts";
import { nodeName } from "../../dev/sandbox/cluster/addresses.ts";
import { attempt, succeed } from "../support/live-stack.ts";
import { planWith, settingsWith, writeFiles, xpuPool } from "../support/planned.ts";

const namespace = "checked";
const create = (...items: object[]) =>
  succeed(["kubectl", "create", "--filename=-"], { input: JSON.stringify({ apiVersion: "v1", kind: "List", items }) });

await create(
  { apiVersion: "v1", kind: "Namespace", metadata: { name: namespace } },
  { apiVersion: "v1", kind: "ServiceAccount", metadata: { name: "idle", namespace } },
);
after(() => succeed(["kubectl", "delete", "--wait=false", `namespace/${namespace}`]));

async function check(name: string, pool: object) {
  const changes = {
    stack: { namespace, existingNamespace: true },
    pool: { ...xpuPool, accelerator: "max1100", nodes: [nodeName], ...pool },
    graph: { topology: "1A", tensorParallel: 2 },
  };
  const { metadata, spec } = planWith(changes).graphs[0].workloads.at(-1).template;
  const command = ["python3", "-c", "import signal; signal.pause()"];
  const main = { name: "main", image: images.mocker, command, securityContext: spec.containers[0].securityContext };
  await create({
    apiVersion: "v1",
    kind: "Pod",
    metadata: { name, namespace, labels: metadata.labels },
    spec: {
      serviceAccountName: "idle",
      securityContext: spec.securityContext,
      terminationGracePeriodSeconds: 0,
      containers: [main],
    },
  });
  await succeed([
    "kubectl",
    "wait",
    `--namespace=${namespace}`,
    `pod/${name}`,
    "--for=condition=Ready",
    "--timeout=4m",
  ]);
  const file = writeFiles({ "lab.yaml": stringify(settingsWith(changes)) });
  const { code, output } = await attempt([process.execPath, "cli/tandem.js", "check", file]);
  assert.equal(code, 1);
  assert.doesNotMatch(output, /Could not check/);
  return output;
}

test("check names what the node lacks, and a worker that seccomp keeps from oneCCL's usual way", async () => {
  const output = await check("confined", { runtimeClass: "absent", rdma: { networks: ["roce"] } });
  assert.match(output, /^error pools.cards: Node \S+ advertises no gpu.intel.com\/i915/m);
  assert.match(output, /^error pools.cards: The cluster has no RuntimeClass absent/m);
  assert.match(output, /^error pools.cards: The cluster has no Multus/m);
  assert.match(output, /^warning graphs.chat: Pod confined .* which oneCCL needs/m);
});

test("containerd allows a corrected worker the call that oneCCL tries first", async () => {
  const output = await check("corrected", { otherGpus: true });
  // The stand-in's Dynamo is not the stack's, which shows that the pod was entered.
  assert.match(output, /Pod corrected .* Its image holds Dynamo/);
  assert.doesNotMatch(output, /oneCCL/);
});
