// Deployments that a stack says in another way than the manifest does.
import assert from "node:assert/strict";
import { test } from "node:test";
import type { Options } from "../../importer/stack.ts";
import type { Tree } from "../../settings/merge.ts";
import { alpha, imported, model, scripted, worker } from "../support/imported.ts";
import { assertHas } from "../support/planned.ts";

function planned(documents: object | object[], options?: Options) {
  const result = imported(documents, options);
  assert.ok(result.ok && result.plan.ok, result.said);
  return { ...result, graph: Object.values(result.stack.graphs as Record<string, Tree>)[0] ?? {} };
}

const cards = (count: number, gpuType = "nvidia.com/gpu") => ({ resources: { limits: { gpu: count, gpuType } } });
const gaudi = cards(1, "habana.ai/gaudi");
const sglang = (args: string[], service: object = {}) =>
  worker([...model, ...args], service, { command: ["python3", "-m", "dynamo.sglang"] });
const prefill = [...model, "--disaggregation-mode", "prefill"];
const decode = [...model, "--disaggregation-mode", "decode"];
const configMap = (data: object) => ({ kind: "ConfigMap", metadata: { name: "tuning" }, data });

test("vLLM's ranks, stages and shared-out experts become settings", () => {
  const ranks = ["--model", "Qwen/Qwen3-30B-A3B", "-dp", "4", "--enable-expert-parallel", "--data-parallel-hybrid-lb"];
  const { graph, said } = planned(alpha({ W: worker(ranks, cards(4)) }));
  assertHas(graph, { dataParallel: 4, expertParallel: true, args: undefined });
  assert.match(said, /Left out --data-parallel-hybrid-lb/);
  const staged = planned(alpha({ W: worker([...model, "-pp", "2"], cards(2)) }));
  assertHas(staged.graph, { pipelineParallel: 2, tensorParallel: undefined });
  assert.equal(staged.stack.pools.xpu.accelerator, "b60");
});

test("a worker keeps its cards where it cannot spread over them as the manifest does", () => {
  const cases: [service: object, settings: Tree, note: RegExp, options?: Options][] = [
    [worker([...model, "-pp", "2"], cards(2)), { tensorParallel: 2 }, /2 stages/, { accelerator: "gaudi3" }],
    [sglang(["--tp", "2", "--pp-size", "2"], cards(4)), { tensorParallel: 4 }, /2 stages/],
    [sglang(["--dp", "3"], cards(3)), { topology: "3A" }, /3 data-parallel ranks/],
    [sglang(["--tp", "4"], { ...cards(2), multinode: { nodeCount: 2 } }), { tensorParallel: 4 }, /4 cards in one node/],
  ];
  for (const [W, settings, note, options] of cases) {
    const { graph, said } = planned(alpha({ W }), options);
    assertHas(graph, { ...settings, pipelineParallel: undefined, dataParallel: undefined, nodesPerWorker: undefined });
    assert.match(said, note);
  }
  const shared = planned(alpha({ W: sglang(["--tp", "2", "--dp", "2", "--enable-dp-attention"], cards(2)) }));
  assertHas(shared.graph, { tensorParallel: 2, args: ["--enable-dp-attention", "--dp-size", "2"] });
});

test("on cards that the importer chose, a worker gets as many as its model needs", () => {
  const { graph, said } = planned(alpha({ W: worker(["--model", "meta-llama/Llama-3.1-70B-Instruct"]) }));
  assert.equal(graph.tensorParallel, 2);
  assert.match(said, /does not fit fewer/);
});

test("each model of a deployment gets a graph, with the frontend's settings", () => {
  const Frontend = { componentType: "frontend", envs: [{ name: "DYN_ROUTER_MODE", value: "kv" }] };
  const { stack } = planned(alpha({ Frontend, A: worker(model), B: worker(["--model", "Qwen/Qwen3-8B"]) }));
  assertHas(stack.graphs["qwen3-0-6b"], { model: "Qwen/Qwen3-0.6B", router: "kv" });
  assertHas(stack.graphs["qwen3-8b"], { model: "Qwen/Qwen3-8B", router: "kv" });
});

test("deployments that hold only a frontend or prefill workers join the one that decodes", () => {
  const { stack, said } = planned([
    alpha({ Frontend: { componentType: "frontend", replicas: 2 } }, {}, "door"),
    alpha({ P: worker(prefill) }, {}, "short"),
    alpha({ P: worker([...prefill, "-tp", "2"], cards(2)) }, {}, "long"),
    alpha({ D: worker(decode) }),
  ]);
  assert.deepEqual(Object.keys(stack.graphs), ["chat"]);
  assertHas(stack.graphs.chat, { topology: "2P1D", frontend: { replicas: 2 }, prefill: undefined });
  assert.match(said, /door, short, long: .* part of chat/);
  assert.match(said, /long\/P: Left out its own tensorParallel/);
  const apart = imported([alpha({ P: worker(prefill) }, {}, "short"), alpha({ D: worker(["--model", "a/b"]) })]);
  assert.match(apart.said, /short is not imported\. It has no worker that decodes/);
});

test("a worker for other cards takes the image of one for the pool's", () => {
  const { graph } = planned(alpha({ P: worker(prefill, gaudi, { image: "mine:1.5.1" }), D: worker(decode) }));
  assertHas(graph, { image: "mine:1.5.1", prefill: undefined, decode: undefined });
});

test("an engine beside Dynamo's sidecar becomes the worker", () => {
  const beside = (list: string, role: string) => ({
    extraPodSpec: {
      mainContainer: { image: "sidecar:1", command: ["dynamo-vllm-sidecar", "--vllm-endpoint", "127.0.0.1:50051"] },
      [list]: [
        {
          name: "engine",
          image: "cuda:1",
          command: ["vllm-rs", "serve", "Qwen/Qwen3-0.6B", "--grpc-port", "50051", "--enforce-eager"],
          args: ["--kv-transfer-config", JSON.stringify({ kv_connector: "NixlConnector", kv_role: role })],
          resources: { limits: { "nvidia.com/gpu": 1 } },
        },
      ],
    },
  });
  const { graph, said } = planned(
    alpha({ P: beside("initContainers", "kv_producer"), D: beside("containers", "kv_consumer") }),
  );
  const { image, ...rest } = graph;
  assert.deepEqual(rest, { model: "Qwen/Qwen3-0.6B", topology: "1P1D", args: ["--enforce-eager"] });
  assert.match(said, /Left out its sidecar[^]*Left out --vllm-endpoint, --grpc-port/);
});

test("flags are read from the ConfigMaps among the manifests", () => {
  const mounted = worker(
    ["--config", "/etc/engine/flags.yaml", "--seed", "2"],
    {},
    {
      volumeMounts: [{ name: "flags", mountPath: "/etc/engine" }],
    },
  );
  Object.assign(mounted.extraPodSpec, { volumes: [{ name: "flags", configMap: { name: "tuning" } }] });
  const file = configMap({ "flags.yaml": "model: Qwen/Qwen3-8B\nmax-model-len: 512\nenforce-eager: true" });
  assertHas(planned([alpha({ W: mounted }), file]).graph, {
    model: "Qwen/Qwen3-8B",
    maxModelLen: 512,
    args: ["--enforce-eager", "--seed", "2"],
    mounts: undefined,
  });

  const env = [{ name: "FOLDER", valueFrom: { configMapKeyRef: { name: "tuning", key: "folder" } } }];
  const envFrom = [{ configMapRef: { name: "tuning" } }];
  const W = worker(["--model", "$(MODEL)", "--download-dir=$(FOLDER)"], {}, { env, envFrom });
  const { graph } = planned([alpha({ W }), configMap({ MODEL: "Qwen/Qwen3-8B", folder: "/$(MODEL)$$" })]);
  assertHas(graph, { model: "Qwen/Qwen3-8B", args: ["--download-dir=/$(MODEL)$$"] });
});

test("flags and variables on which the new pods would stop are left out, each with a note", () => {
  const args = [...model, "--attention-backend", "FLASHINFER", "--no-such-flag", "1", "--enforce-eager"];
  const envs = [
    { name: "HF_HUB_OFFLINE", value: "1" },
    { name: "DYN_NAMESPACE", valueFrom: { fieldRef: { fieldPath: "metadata.name" } } },
  ];
  const { graph, said } = planned(alpha({ W: worker(args, { envs }) }));
  assertHas(graph, { args: ["--enforce-eager"], env: undefined, pod: undefined });
  for (const name of ["--attention-backend", "--no-such-flag", "HF_HUB_OFFLINE", "DYN_NAMESPACE"])
    assert.ok(said.includes(`Left out ${name}:`), name);
});

test("a list of vLLM's plugins is left out where it lacks those that the cards need", () => {
  const listing = (value: string, service: object) =>
    planned(alpha({ W: worker(model, { ...service, envs: [{ name: "VLLM_PLUGINS", value }] }) }));
  for (const value of ["modelexpress", "hpu"]) {
    const { graph, said } = listing(value, gaudi);
    assert.equal(graph.env, undefined);
    assert.match(said, /Left out VLLM_PLUGINS/);
  }
  assert.deepEqual(listing("modelexpress", cards(1, "gpu.intel.com/xe")).graph.env, { VLLM_PLUGINS: "modelexpress" });
});

test("a volume at /dev/shm gives the size of shared memory", () => {
  const withVolume = (emptyDir: object, limits = {}) => {
    const W = worker(
      model,
      { resources: { limits: { gpu: 1, ...limits } } },
      { volumeMounts: [{ name: "shm", mountPath: "/dev/shm" }] },
    );
    Object.assign(W.extraPodSpec, { volumes: [{ name: "shm", emptyDir: { medium: "Memory", ...emptyDir } }] });
    return planned(alpha({ W }));
  };
  assertHas(withVolume({ sizeLimit: "64Gi" }).graph, { sharedMemory: "64Gi", pod: undefined });
  assertHas(withVolume({ sizeLimit: "2G" }).graph, { sharedMemory: "1908Mi" });
  assertHas(withVolume({}, { memory: "40Gi" }).graph, { sharedMemory: "40Gi" });
  assert.match(withVolume({}).said, /volume at \/dev\/shm, which states no size/);
});

test("a manifest's memory stays, unless Tandem's buffers in host memory outgrow it", () => {
  const sized = (args: string[], kind: string, memory: string) =>
    worker(args, {}, { resources: { [kind]: { memory } } });
  for (const kind of ["limits", "requests"]) {
    const { graph, said, workload } = planned(
      alpha({ P: sized(prefill, kind, "10Gi"), D: sized(decode, kind, "200Gi") }),
    );
    assertHas(graph, { memory: undefined, prefill: undefined, decode: { memory: "200Gi" } });
    assert.ok(parseInt(workload("prefill")?.template.spec.containers[0]?.resources?.requests?.memory ?? "") > 100);
    assert.match(said, /P: Left out its memory of 10Gi/);
    assert.equal(planned(alpha({ W: sized(model, kind, "10Gi") })).graph.memory, "10Gi");
  }
});

test("pods keep their labels and annotations, but for the operator's and Tandem's own", () => {
  const labels = { team: "search", "app.kubernetes.io/instance": "mine", "nvidia.com/metrics-enabled": "true" };
  const { graph, said } = planned(
    alpha({ W: worker(model, { extraPodMetadata: { labels, annotations: { a: "b" } } }) }),
  );
  assertHas(graph, { podLabels: { team: "search" }, podAnnotations: { a: "b" } });
  assert.match(said, /Left out nvidia\.com\/metrics-enabled[^]*Left out app\.kubernetes\.io\/instance/);
});

test("placeholders that need no value, and lines that YAML folded, do not stop an import", () => {
  const W = scripted("python3 -m dynamo.vllm \\ --model Qwen/Qwen3-0.6B \\ --enforce-eager", { replicas: "${COUNT}" });
  const { graph, said, stack } = planned({ ...alpha({ W }), metadata: { name: "chat", namespace: "${NAMESPACE}" } });
  assertHas(graph, { model: "Qwen/Qwen3-0.6B", args: ["--enforce-eager"], topology: undefined });
  assert.equal(stack.namespace, undefined);
  assert.match(said, /replicas: it is a placeholder[^]*namespace: it is a placeholder/);
});
