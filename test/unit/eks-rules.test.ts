import assert from "node:assert/strict";
import { test } from "node:test";
import { planStack } from "../../plan/index.ts";
import { eksClusterRules } from "../../plan/rules/eks/cluster.ts";
import { eksHybridRules } from "../../plan/rules/eks/hybrid.ts";
import { eksPoolRules } from "../../plan/rules/eks/pools.ts";
import { loadFile } from "../../settings/load.ts";
import type { Tree } from "../../settings/merge.ts";
import { briefly, type Changes, planWith, podOf } from "../support/planned.ts";

/** The mocker on one CPU node group, with no finding; after changes to `cluster.eks` and to the rest. */
const onEks = (eks: Tree, changes: Changes = {}): Changes => ({
  graph: { engine: "mocker", ...changes.graph },
  pool: { accelerator: null, nodes: 1, instanceType: "m7i.large", ...changes.pool },
  stack: {
    ...changes.stack,
    cluster: {
      ...(changes.stack?.cluster as Tree),
      eks: { region: "us-west-2", allowedCidrs: ["203.0.113.0/24"], ...eks },
    },
  },
});
const withPool = (pool: Tree, eks: Tree = {}) => onEks(eks, { pool });
const quiet = { allow: ["vcpu-quota", "downtime"] };
const dl1 = (pool: Tree = {}, eks: Tree = {}) =>
  onEks(eks, { pool: { instanceType: "dl1.24xlarge", ...pool }, stack: quiet });
const ami = "ami-0aaaaaaaaaaaaaaaa";
const qaic = (graph: Tree, pool: Tree = {}) =>
  onEks(
    {},
    {
      pool: { instanceType: "dl2q.24xlarge", ami, ...pool },
      graph: { engine: "qaic", image: null, ...graph },
      stack: quiet,
    },
  );
const networks = { nodeCidrs: ["10.80.0.0/16"], podCidrs: ["10.85.0.0/24"], gateway: "tgw-0123456789abcdef0" };
const servers = { instanceType: null, accelerator: "gaudi3", hybrid: true, vcpusPerNode: 160 };
const hybrid = (more: Tree, changes: Changes = {}) =>
  onEks({ hybrid: { ...networks, ...more } }, { ...changes, pool: { ...servers, ...changes.pool } });
const subnets = ["subnet-0123456789abcdef0", "subnet-0123456789abcdef1"];
const role = "arn:aws:iam::111122223333:role/ci";
const three = { etcd: { members: 3 } };

/** A finding's level and path, where `~` is `cluster.eks` and `@` the pool; what causes it alone; part of its message. */
type Case = [finding: string, changes: Changes, message?: RegExp];

// prettier-ignore
const cases: Record<string, Case[]> = {
  "eks-settings": [
    ["error cluster.context", onEks({}, { stack: { cluster: { context: "lab" } } })],
    ["error ~.vpcCidr", onEks({ subnets, vpcCidr: "10.1.0.0/16" })],
    ["error ~.hybrid.gateway", onEks({ subnets, hybrid: networks })],
    ["error ~.previewRole", onEks({ admins: [role], previewRole: role })],
  ],
  "eks-version": [["error ~.version", onEks({ version: "1.29" }), /"1.36"/], ["warning ~.version", onEks({ version: "1.33" }), /six times/]],
  "address-range": [
    ["error ~.vpcCidr", onEks({ vpcCidr: "10.1.2.0/16" }), /Write 10.1.0.0\/16/],
    ["error ~.vpcCidr", onEks({ vpcCidr: "10.1.0.0/24" }), /\/16 to \/20/],
    ["error ~.hybrid.nodeCidrs.0", hybrid({ nodeCidrs: ["198.51.100.0/24"] }), /not a private/],
    ["error ~.allowedCidrs.0", onEks({ allowedCidrs: ["10.2.0.0/16"] }), /endpoint: private/],
  ],
  "range-overlap": [
    ["error ~.serviceCidr", onEks({ serviceCidr: "10.0.8.0/24" }), /the VPC/],
    ["error ~.hybrid.nodeCidrs.0", hybrid({ nodeCidrs: ["172.16.0.0/12"] }), /the Services/],
    ["error ~.hybrid.podCidrs.0", hybrid({ podCidrs: ["10.80.4.0/24"] }), /your servers/],
  ],
  "open-endpoint": [["warning ~.allowedCidrs", onEks({ allowedCidrs: null })], ["warning ~.allowedCidrs", onEks({ allowedCidrs: ["0.0.0.0/0"] })]],
  "eks-storage": [
    ["error cache.storageClass", onEks({}, { stack: { cache: { claim: "models", size: "1Ti" } } })],
    ["error etcd.members", hybrid({}, { stack: three }), /EBS does not reach/],
    ["warning ~.supportNodes.nodes", onEks({ supportNodes: { nodes: 2 } }, { stack: three })],
  ],
  "eks-expose": [["warning graphs.chat.expose.type", onEks({}, { graph: { expose: { type: "Ingress", host: "a.example.com", tlsSecret: "tls" } } })], ["warning endpoint.expose.type", onEks({}, { stack: { endpoint: { expose: { type: "Ingress", host: "a.example.com", tlsSecret: "tls" } } } })]],
  "needs-eks": [["error @.instanceType", { ...withPool({}), stack: {} }], ["error @.hybrid", { ...hybrid({}), stack: {} }]],
  "eks-pool": [
    ["error @.vcpusPerNode", withPool({ vcpusPerNode: 8 })],
    ["error @.nodes", withPool({ nodes: ["one"] })],
    ["error @.ami", hybrid({}, { pool: { ami } })],
    ["error @.selector", withPool({ selector: { a: "b" } })],
    ["error @.accelerator", dl1({ accelerator: "gaudi2" }), /has Gaudi 1/],
    ["error @.cardsPerNode", dl1({ cardsPerNode: 4 }), /has 8 cards/],
    ["error @.rdma.interfaces", dl1({ rdma: { interfaces: ["eth1"] } })],
    ["error @.capacity", dl1({ reservation: "cr-0123456789abcdef0", zone: "us-west-2b", capacity: "spot" })],
    ["error @.zone", dl1({ reservation: "cr-0123456789abcdef0" })],
  ],
  "nodeless-pool": [["error @", withPool({ instanceType: null, accelerator: "gaudi3", selector: { a: "b" } })]],
  "instance-type": [["error @.instanceType", withPool({ instanceType: "dl2.24xlarge" }), /Did you mean dl/], ["error @.rdma", withPool({ rdma: {} })]],
  "instance-region": [["error @.instanceType", dl1({}, { region: "eu-west-1" }), /known in us-east-1 and us-west-2/]],
  "zone-region": [["error @.zone", withPool({ zone: "us-east-1a" })]],
  "node-driver": [["warning @.ami", qaic({}, { ami: null })], ["warning @.ami", dl1({ os: "al2023" })], ["error @.gaudiSoftware", dl1({ gaudiSoftware: "1.22.0" }), /1.21/]],
  "vcpu-quota": [
    ["warning @.nodes", withPool({ instanceType: "dl1.24xlarge", nodes: 2 }), /192 vCPUs.*L-6E869C2A/],
    ["warning @.nodes", withPool({ instanceType: "dl1.24xlarge", capacity: "spot" }), /96 vCPUs.*L-85EED4F7/],
  ],
  "hybrid-networks": [["error ~.hybrid", withPool(servers)], ["error ~.hybrid.podCidrs", hybrid({}, { pool: { nodes: 3 } }), /hold 2 of 3/]],
  "hybrid-link": [["warning ~.hybrid.gateway", hybrid({ gateway: null })]],
  "hybrid-scale": [["warning ~.hybrid.podCidrs", hybrid({}, { graph: { scale: { max: "2P2D" } } }), /BGP or static routes/]],
  "hybrid-mixed": [["error graphs.more.pool", hybrid({}, { graph: { pool: "cards" }, stack: { pools: { cloud: { instanceType: "m7i.large" } }, graphs: { more: { engine: "mocker", model: "Qwen/Qwen3-0.6B", pool: "cloud" } } } })]],
  "qaic-server": [["error graphs.chat.decode.maxModelLen", qaic({ decode: { maxModelLen: 2048 } })], ["error graphs.chat.servedName", qaic({ servedName: "chat" })]],
};

for (const { id } of [...eksClusterRules, ...eksPoolRules, ...eksHybridRules, { id: "qaic-server" }]) {
  test(`rule ${id}`, () => {
    for (const [finding, changes, message = /./] of cases[id] ?? assert.fail("It has no case.")) {
      const plan = planWith(changes);
      const expected = finding.replace(" ", ` ${id} `).replace("~", "cluster.eks").replace("@", "pools.cards");
      assert.deepEqual(briefly(plan), [expected]);
      assert.match(plan.findings[0]?.message ?? "", message);
    }
  });
}

test("sound EKS stacks have no finding", () => {
  const sound = [
    onEks({}),
    dl1({ rdma: {} }),
    qaic({}),
    hybrid({}),
    onEks({ subnets, endpoint: "private", allowedCidrs: null }),
  ];
  for (const changes of sound) assert.deepEqual(briefly(planWith(changes)), [], JSON.stringify(changes));
});

test("the reference stacks on EKS have no error", () => {
  for (const name of ["eks-cpu", "aws-dl1", "aws-dl2q", "eks-hybrid"]) {
    const plan = planStack(loadFile(`stacks/${name}.yaml`));
    assert.ok(plan.ok, briefly(plan).join("\n"));
  }
});

test("vLLM on DL1 is refused with the alternatives, unless that is waived", () => {
  const vllm = { ...dl1(), graph: { maxModelLen: 4096 } };
  assert.match(planWith(vllm).findings[0]?.message ?? "", /hybrid nodes, engine: mocker/);
  assert.deepEqual(briefly(planWith(vllm)), ["error gaudi1-vllm graphs.chat.engine"]);
  assert.ok(planWith({ ...vllm, stack: { ...vllm.stack, allow: ["gaudi1-vllm"] } }).ok);
});

test("Qualcomm's server gets a node's cards in one privileged pod, split between its stages", () => {
  const { argv, main } = podOf(
    qaic({ topology: "2P1D", tensorParallel: 2, decode: { tensorParallel: 4, maxNumSeqs: 8 } }),
    "worker",
  );
  assert.equal(
    argv.join(" "),
    "python3 -m qaic_disagg --model Qwen/Qwen3-0.6B --port 8000 --prefill-port 9900,9901 --prefill-device-group 0..1 2..3 --decode-port 9800 --decode-device-group 4..7 --decode-max-num-seqs 8",
  );
  assert.deepEqual([main.securityContext?.privileged, main.resources?.limits], [true, { "qualcomm.com/qaic": "8" }]);
});

test("a topology too large for one node becomes a pod on each", () => {
  const plan = planWith(qaic({ topology: "2P2D", tensorParallel: 4 }, { nodes: 2 }));
  assert.deepEqual([briefly(plan), plan.graphs[0]?.workloads.map(({ replicas }) => replicas)], [[], [2]]);
  assert.equal(planWith(qaic({ topology: "2P1D", tensorParallel: 4 }, { nodes: 2 })).ok, false);
});

test("a hybrid graph keeps its frontend, etcd and NATS on premises", () => {
  const onPremises = { "eks.amazonaws.com/compute-type": "hybrid" };
  assert.deepEqual(planWith(hybrid({})).support.placement.nodeSelector, onPremises);
  assert.deepEqual(podOf(hybrid({}), "frontend").spec.nodeSelector, onPremises);
});
