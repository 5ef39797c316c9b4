// What `tandem check` makes of nodes and pods. The probe runs for real, on a folder that is laid out like a node's.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdirSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { checkNamespace, checkPods, checkPool, type CheckedStack } from "../../operations/check/hosts.ts";
import { probe, type PodFacts } from "../../operations/check/probe.ts";
import type { Remark } from "../../operations/check/remark.ts";
import { overlay, type Tree } from "../../settings/merge.ts";
import { UserError } from "../../settings/user-error.ts";
import { assertHas, type Changes, planWith, writeFiles, xpuPool } from "../support/planned.ts";

/** A cluster that answers `exec`, and each path that ends as one of these keys does. */
function clusterWith(changes: Changes, answers: Record<string, unknown>): CheckedStack {
  const plan = planWith(changes);
  assert.ok(plan.ok, JSON.stringify(plan.findings));
  const reply = async (answer) => {
    if (answer instanceof Error) throw answer;
    return typeof answer === "object" ? JSON.stringify(answer) : answer;
  };
  const read = (path) => reply(Object.entries(answers).find(([end]) => path.split("?")[0].endsWith(`/${end}`))?.[1]);
  return { plan, read, exec: () => reply(answers.exec) };
}

function assertSays(remarks: Remark[], expected: RegExp | undefined): void {
  const lines = remarks.map(({ level, text }) => `${level} ${text}`);
  assert.equal(lines.length, expected ? 1 : 0, lines.join("\n"));
  if (expected) assert.match(lines[0], expected);
}

const offers = (resources: Tree) => ({ status: { capacity: resources, allocatable: resources } });
const soundNode = overlay(offers({ "habana.ai/gaudi": "8", "rdma/hca": "63", memory: "1Ti" }), {
  metadata: { name: "one", labels: { cards: "yes" } },
  status: { conditions: [{ type: "Ready", status: "True" }], nodeInfo: { kubeletVersion: "v1.33.1-eks-1" } },
});
const tainted = (key: string) => ({ spec: { taints: [{ key, value: "ml", effect: "NoSchedule" }] } });
const direct = { kvTransfer: "direct" };

// prettier-ignore
const nodeCases: [about: string, changes: Changes, node: Tree, says?: RegExp][] = [
  ["is sound", {}, {}],
  ["is misnamed", {}, { metadata: { name: "one1" } }, /^error .*no node one.*mean one1/],
  ["lacks the pool's labels", { pool: { nodes: 1, selector: { cards: "no" } } }, {}, /^error 0 of its 1 nodes .*cards=no/],
  ["has the pool's labels", { pool: { nodes: 1, selector: { cards: "yes" } } }, {}],
  ["is down", {}, { status: { conditions: [] } }, /^warning .*not ready/],
  ["is cordoned", {}, { spec: { unschedulable: true } }, /uncordon one/],
  ["has a taint", {}, tainted("team"), /team=ml:NoSchedule to pools.cards.taints/],
  ["has a taint that the pool names", { pool: { taints: ["team=ml:NoSchedule"] } }, tainted("team")],
  ["has the cards' taint", {}, tainted("habana.ai/gaudi")],
  ["is too old for DRA", { pool: { allocation: "dra" } }, offers({ "habana.ai/gaudi": null }), /1.34 or later/],
  ["has no driver", {}, offers({ "habana.ai/gaudi": null }), /^error .*no habana.ai\/gaudi.*tandem-lab-plugins/],
  ["has fewer cards", {}, offers({ "habana.ai/gaudi": "4" }), /^warning .*cardsPerNode: 4/],
  ["has a bad card", {}, { status: { allocatable: { "habana.ai/gaudi": "7" } } }, /only 7 are healthy/],
  ["has no adapter", { pool: { rdma: {} }, graph: direct }, offers({ "rdma/hca": "0" }), /^error .*rdma.interfaces/],
  ["has no huge pages", { graph: { hugePages: "1Gi" } }, {}, /^error .*nr_hugepages/],
  ["has too little memory", {}, offers({ memory: "209715200Ki" }), /ask 218 GiB.*nodeMemoryGiB: 200/],
  ["lacks the runtime", { pool: { runtimeClass: "habana" } }, {}, /^error .*no RuntimeClass habana/],
  ["lacks Multus", { pool: { rdma: { networks: ["roce"] } } }, {}, /^error .*Install Multus/],
];

const checkNode = (changes: Changes, answers: Record<string, unknown>) => {
  const target = clusterWith({ ...changes, pool: { nodes: ["one"], ...changes.pool } }, answers);
  return checkPool(target, target.plan.pools[0]);
};

for (const [about, changes, node, says] of nodeCases)
  test(`a node that ${about}`, async () =>
    assertSays(await checkNode(changes, { nodes: { items: [overlay(soundNode, node)] } }), says));

test("a network is looked for in its own namespace", async () => {
  const answers = {
    nodes: { items: [soundNode] },
    "k8s.cni.cncf.io/v1": {},
    "fabric/network-attachment-definitions/roce": {},
  };
  const pool = { rdma: { networks: ["fabric/roce", "roce"] } };
  assertSays(await checkNode({ pool }, answers), /^error Namespace tandem-lab has no NetworkAttachmentDefinition roce/);
});

test("what the user may not see is a warning", async () =>
  assertSays(await checkNode({}, { nodes: new UserError("Forbidden\nMore") }), /^warning Could not .*: Forbidden$/));

test("a namespace that exists must admit the pods", async () => {
  const enforcing = (level: string) =>
    checkNamespace(
      clusterWith(
        { stack: { namespace: "ml", existingNamespace: true } },
        { "namespaces/ml": { metadata: { labels: { "pod-security.kubernetes.io/enforce": level } } } },
      ),
    );
  assertSays(await enforcing("baseline"), /^error .*enforce=privileged$/);
  assertSays(await enforcing("privileged"), undefined);
});

const soundFacts: PodFacts = {
  versions: { "ai-dynamo": "1.4.2", vllm: "0.26.0+xpu", nixl: "1.3.2" },
  env: {},
  closedFolders: [],
  foreignGpus: [],
  sharesHandles: false,
  gaudiDriver: "1.24.1-abc123",
  otherInterfaces: [],
  rdmaPorts: [],
  heldGiB: 1,
};
const port = (ethernet: boolean, addressed: boolean) => ({
  rdmaPorts: [{ name: "mlx5_0", ethernet, addressed, active: true }],
});
const overRdma = { pool: { rdma: {} }, graph: direct };
const foreign = { foreignGpus: ["pci-0000:00:02.0-render"] };

function checkPod(changes: Changes, role: string, answers: Record<string, unknown>, own: Tree = {}) {
  const pod = {
    metadata: { name: "pod", labels: { "tandem/role": role } },
    spec: { nodeName: "one" },
    status: { containerStatuses: [{ name: "main", ready: true }] },
  };
  const target = clusterWith(changes, { pods: { items: [overlay(pod, own)] }, ...answers });
  return checkPods(target, target.plan.graphs[0]);
}

// prettier-ignore
const podCases: [about: string, changes: Changes, facts: Partial<PodFacts>, says?: RegExp][] = [
  ["is sound", {}, {}],
  ["sees another GPU", { pool: xpuPool }, foreign, /^warning Pod pod on one: .*00:02.0.*otherGpus: true/],
  ["sees another GPU, with SYS_PTRACE", { pool: xpuPool }, { ...foreign, sharesHandles: true }],
  ["sees another GPU, and starts no oneCCL", { pool: xpuPool }, { ...foreign, versions: { vllm: "0.29.0" } }],
  ["has no links", { pool: xpuPool }, { foreignGpus: null }, /-bypath=all/],
  ["meets another driver", {}, { gaudiDriver: "1.23.0-1" }, /driver 1.23.0.*built on 1.24.1/],
  ["has ports that are up", {}, { otherInterfaces: ["enp25s0d8"] }, /scaleOutPorts: true/],
  ["has ports that are known to be up", { pool: { scaleOutPorts: true } }, { otherInterfaces: ["enp25s0d8"] }],
  ["defragments", {}, { env: { VLLM_CONTIGUOUS_PA: "True" } }, /^error .*VLLM_DEFRAG: false/],
  ["does not defragment", {}, { env: { VLLM_CONTIGUOUS_PA: "1", VLLM_DEFRAG: "false" } }],
  ["has RoCE with no address", overRdma, port(true, false), /^error .*mlx5_0.*rdma.networks/],
  ["has RoCE", overRdma, port(true, true)],
  ["has InfiniBand", overRdma, port(false, false)],
  ["has no active port", overRdma, {}, /ibstat/],
  ["outgrows its reservation", {}, { heldGiB: 115 }, /holds 115 GiB.*reserves 109 GiB.*memory: 127Gi/],
  ["holds another Dynamo", {}, { versions: { "ai-dynamo": "1.5.1" } }, /dynamo: "1.5.1"/],
  ["holds another NIXL", {}, { versions: { "ai-dynamo": "1.4.2", nixl: "0.7.0" } }, /NIXL 0.7.0.*goes with 1.3.2/],
];

for (const [about, changes, facts, says] of podCases)
  test(`a worker that ${about}`, async () =>
    assertSays(await checkPod(changes, "decode", { exec: { ...soundFacts, ...facts } }), says));

test("a frontend that holds the cards' ports, and a pod that Multus passed over", async () => {
  const exec = { ...soundFacts, otherInterfaces: ["enp25s0d8"] };
  assertSays(await checkPod({}, "frontend", { exec }), /enp25s0d8.*frontend.image/);
  assertSays(await checkPod({}, "frontend", { exec }, { spec: { hostNetwork: true } }), undefined);
  const metadata = { annotations: { "k8s.v1.cni.cncf.io/networks": "roce" } };
  assertSays(await checkPod({}, "decode", { exec: soundFacts }, { metadata }), /^error .*Multus gave it no/);
});

test("a pod that cannot be entered is judged by its log and its status", async () => {
  const waiting = (message = "") => ({
    status: { containerStatuses: [{ name: "main", ready: false, state: { waiting: { message } } }] },
  });
  const log = "RuntimeError: oneCCL: ze_fd_manager.cpp:226 fill_device_fds: EXCEPTION: open failed: fd: -1\nmore";
  assertSays(await checkPod({}, "decode", { log }, waiting()), /^error .*pools.cards.otherGpus: true/);
  assertSays(await checkPod({}, "decode", { log: "Another fault" }, waiting()), undefined);
  const blocked = waiting("hook: failed creating temporary link on host: invalid argument");
  assertSays(await checkPod({}, "decode", { log: new UserError("No log") }, blocked), /scaleOutPorts: true/);
});

test("the probe reads a node's files, and an empty node", () => {
  const factsOf = (root: string) =>
    JSON.parse(execFileSync("python3", ["-c", probe, root], { encoding: "utf8" })) as PodFacts;
  const adapter = (name: string, layer: string, gid: string) => ({
    [`sys/class/infiniband/${name}/ports/1/link_layer`]: `${layer}\n`,
    [`sys/class/infiniband/${name}/ports/1/state`]: "4: ACTIVE\n",
    [`sys/class/infiniband/${name}/ports/1/gids/0`]: `${gid}:0000:0000:0000:0000:0000:0000:0000\n`,
  });
  const root = dirname(
    writeFiles({
      renderD128: "",
      "sys/module/habanalabs/version": "1.24.1-abc\n",
      "sys/fs/cgroup/memory.stat": `anon ${2 ** 31}\nfile ${2 ** 35}\nshmem ${2 ** 30}\n`,
      ...Object.fromEntries(["eth0", "net1", "enp25s0d8"].map((name) => [`sys/class/net/${name}/operstate`, "up\n"])),
      "sys/class/net/tunl0/operstate": "down\n",
      ...adapter("hbl_0", "Ethernet", "fe80"),
      ...adapter("mlx5_0", "Ethernet", "0000"),
      ...adapter("mlx5_1", "InfiniBand", "fe80"),
    }),
  );
  const links = join(root, "dev/dri/by-path");
  mkdirSync(links, { recursive: true });
  for (const [link, device] of Object.entries({
    "a-render": "renderD128",
    "b-render": "renderD129",
    "b-card": "card1",
  }))
    symlinkSync(join(root, device), join(links, link));
  assertHas(factsOf(root), {
    foreignGpus: ["b-render"],
    gaudiDriver: "1.24.1-abc",
    otherInterfaces: ["enp25s0d8"],
    rdmaPorts: [
      { name: "mlx5_0", ethernet: true, active: true, addressed: false },
      { name: "mlx5_1", ethernet: false, active: true, addressed: true },
    ],
    heldGiB: 3,
  });
  assertHas(factsOf(join(root, "none")), { foreignGpus: null, gaudiDriver: "", rdmaPorts: [], heldGiB: 0 });
});
