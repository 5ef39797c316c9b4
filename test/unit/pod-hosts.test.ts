// What a pod meets on a real node.
import assert from "node:assert/strict";
import { test } from "node:test";
import { assertHas, briefly, type Changes, planWith, podOf, podsOf, vllmServe, xpuPool } from "../support/planned.ts";

const found = (rule: string, changes: Changes) =>
  briefly(planWith(changes)).filter((each) => each.includes(` ${rule} `));
const newer = { image: "example.com/dynamo:1.6.1" };
const ptrace = { containers: [{ name: "main", securityContext: { capabilities: { add: ["SYS_PTRACE"] } } }] };

// prettier-ignore
const xpuCases: [about: string, changes: Changes, corrected: boolean, warned: boolean][] = [
  ["vLLM 0.26 on one of eight cards", {}, true, true],
  ["a node whose cards are not counted", { pool: { cardsPerNode: null } }, true, true],
  ["a pool borrowed from another stack", { pool: { nodes: null, borrow: { from: "staging", cards: 4 } } }, true, true],
  ["vLLM 0.31 on two cards", { graph: { ...newer, tensorParallel: 2 } }, true, true],
  ["vLLM 0.31 in two stages", { graph: { ...newer, pipelineParallel: 2 } }, true, true],
  ["SGLang on two cards", { graph: { engine: "sglang", tensorParallel: 2 } }, true, true],
  ["vllm serve 0.28", { graph: { ...vllmServe, image: "vllm/vllm-openai-xpu:v0.28.0" } }, true, true],
  ["a whole node with an integrated GPU", { pool: { cardsPerNode: 1, otherGpus: true } }, true, false],
  ["a whole node", { pool: { cardsPerNode: 1 } }, false, true],
  ["somebody else's plugin", { pool: { installPlugins: false } }, false, true],
  ["an image of unknown age", { graph: { ...vllmServe, image: "example.com/mine:stable" } }, false, true],
  ["vllm serve 0.29", { graph: { ...vllmServe, image: "vllm/vllm-openai-xpu:v0.29.0" } }, false, false],
  ["vLLM 0.31 on one card", { graph: newer, pool: { otherGpus: true } }, false, false],
  ["DRA", { pool: { allocation: "dra" } }, false, false],
  ["a node that is said to have no other GPU", { pool: { otherGpus: false } }, false, false],
  ["the mocker", { graph: { engine: "mocker" } }, false, false],
  ["Gaudi", { pool: { accelerator: "gaudi3" } }, false, false],
];

for (const [about, { pool, graph }, corrected, warned] of xpuCases) {
  test(`${about} ${corrected ? "gets" : "does not get"} SYS_PTRACE`, () => {
    const changes = { pool: { ...xpuPool, otherGpus: null, ...pool }, graph: { topology: "1A", ...graph } };
    const { main } = podOf(changes, "worker");
    assert.equal(main.securityContext?.capabilities?.add?.includes("SYS_PTRACE") ?? false, corrected);
    if (corrected) assertHas(planWith(changes), { podSecurity: "privileged" });
    assert.deepEqual(found("xpu-other-gpus", changes), warned ? ["warning xpu-other-gpus pools.cards.otherGpus"] : []);
  });
}

test("the default image needs no privilege on one card", () => {
  const served = (graph) => {
    const changes = { pool: { ...xpuPool, otherGpus: null }, graph: { ...vllmServe, ...graph } };
    return podOf(changes, "worker").main.securityContext?.capabilities?.add;
  };
  assert.deepEqual([{}, { tensorParallel: 2 }].map(served), [undefined, ["SYS_PTRACE"]]);
  assert.deepEqual(served({ image: "vllm/vllm-openai-xpu:v0.27.1" }), ["SYS_PTRACE"]);
});

test("a pod that its own patch has mended stays as it is", () => {
  const [unsaid, denied] = [null, false].map((otherGpus) =>
    planWith({ pool: { ...xpuPool, otherGpus }, graph: { pod: ptrace } }),
  );
  assert.equal(unsaid?.graphs[0]?.generation, denied?.graphs[0]?.generation);
  assertHas(unsaid, { findings: [] });
});

test("with the Gaudi's ports up, every container of a worker holds the worker's cards", () => {
  const stack = { cache: { hostPath: "/srv/cache" } };
  const held = (pool: Changes["pool"]) =>
    podOf({ stack, pool }).spec.initContainers?.map(({ resources }) => resources?.limits?.["habana.ai/gaudi"]);
  assert.deepEqual(held({}), ["1", undefined, undefined]);
  assert.deepEqual(held({ scaleOutPorts: true }), ["1", "1", "1"]);
});

test("ports that may be up are asked about, and a frontend that would take them is named", () => {
  const ports = (changes: Changes) => found("gaudi-ports", changes);
  const asked = ["warning gaudi-ports pools.cards.scaleOutPorts"];
  const up = { scaleOutPorts: true };
  assert.deepEqual(ports({ pool: { rdma: {} } }), asked);
  assert.deepEqual(ports({ pool: { rdma: {}, runtimeClass: "habana" }, graph: { revision: "abc" } }), asked);
  assert.deepEqual(ports({ pool: up }), ["warning gaudi-ports graphs.chat.frontend.image"]);
  const safe = [
    {},
    { pool: { rdma: {}, scaleOutPorts: false } },
    { pool: { ...up, runtimeClass: "habana" } },
    { pool: up, stack: { support: { selector: { cards: "none" } } } },
    { pool: up, graph: { frontend: { image: "example.com/frontend:1.4.2" } } },
  ];
  for (const changes of safe) assert.deepEqual(ports(changes), []);
});

test("the pods that use RDMA join its networks, and no others", () => {
  const key = "k8s.v1.cni.cncf.io/networks";
  const pool = { ...xpuPool, rdma: { interfaces: ["ens1f0"], networks: ["roce", "fabric/rail-2"] } };
  const joined = (graph: Changes["graph"], role: string) =>
    podsOf({ pool, graph }, role).map(({ annotations }) => annotations[key]);
  const direct = { kvTransfer: "direct" };
  assert.deepEqual(joined(direct, "decode"), ["roce,fabric/rail-2"]);
  assert.deepEqual(
    joined({ topology: "1A", tensorParallel: 2, nodesPerWorker: 2 }, "worker"),
    Array(2).fill("roce,fabric/rail-2"),
  );
  assert.deepEqual([...joined(direct, "frontend"), ...joined({}, "decode")], [undefined, undefined]);
  assert.deepEqual(briefly(planWith({ pool, graph: { ...direct, podAnnotations: { [key]: "other" } } })), [
    `error pod-metadata graphs.chat.podAnnotations.${key}`,
  ]);

  const unjoined = (name: string) =>
    found("roce-network", { pool: { ...xpuPool, rdma: { interfaces: [name] } }, graph: direct });
  assert.deepEqual([unjoined("ens1f0"), unjoined("ibp3s0")], [["warning roce-network pools.cards.rdma.networks"], []]);
  assert.deepEqual(found("roce-network", { pool, graph: direct }), []);
});

test("a default image that has only a floating tag is warned of, until it is pinned", () => {
  const floating = ({ stack, ...rest }: Changes) =>
    found("floating-image", { ...rest, stack: { allow: [], ...stack } });
  const pinned = `example.com/image@sha256:${"a".repeat(64)}`;
  assert.deepEqual(floating({ graph: vllmServe }), ["warning floating-image graphs.chat.image"]);
  assert.deepEqual(floating({ graph: { ...vllmServe, image: pinned } }), []);
  assert.deepEqual(floating({ graph: vllmServe, pool: xpuPool }), []);
  const stack = { protect: true };
  assert.deepEqual(floating({ stack }), ["warning floating-image pools.cards.pluginImages.gaudi-metrics"]);
  assert.deepEqual(floating({ stack, pool: { pluginImages: { "gaudi-metrics": pinned } } }), []);
});
