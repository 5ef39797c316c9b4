import assert from "node:assert/strict";
import { test } from "node:test";
import { vllmImages } from "../../catalog/dynamo.ts";
import type { Tree } from "../../settings/merge.ts";
import { assertHas, custom, planWith, type Pod, podOf, podsOf, vllmServe, xpuPool } from "../support/planned.ts";

const mounts = { "/models": { hostPath: "/srv/models" } };
const json = (pod: Pod, flag: string) => JSON.parse(pod.flag(flag) ?? "null") as Tree;
const assertFlags = (pod: Pod, expected: Record<string, string | undefined>) =>
  assert.deepEqual(Object.fromEntries(Object.keys(expected).map((flag) => [flag, pod.flag(flag)])), expected);

test("each range of Dynamo releases gets its own command lines", () => {
  const revision = "a".repeat(40);
  const common = `--revision ${revision} --tensor-parallel-size 1 --block-size 128 --max-model-len 4096`;
  const nixl = (role: string) =>
    `--kv-transfer-config {"kv_connector":"NixlConnector","kv_role":"${role}","kv_buffer_device":"cpu","kv_connector_extra_config":{"backends":["UCX"],"kv_lease_duration":600}}`;
  const early = (flag: string) => `${flag} ${common} --connector none ${nixl("kv_both")} --migration-limit 3`;
  const later = (mode: string, role: string) => `--disaggregation-mode ${mode} ${common} ${nixl(role)}`;
  const ranges = [
    [["0.8.0", "0.9.1"], early("--is-prefill-worker"), early("--is-decode-worker"), "--enforce-disagg"],
    [
      ["1.0.0", "1.3.9"],
      later("prefill", "kv_both"),
      later("decode", "kv_both"),
      "--enable-anthropic-api --migration-limit 3",
    ],
    [
      ["1.4.0", "1.10.0", "2.0"],
      later("prefill", "kv_producer"),
      later("decode", "kv_consumer"),
      "--enable-anthropic-api --migration-limit 3",
    ],
  ] as const;
  for (const [versions, prefill, decode, frontend] of ranges) {
    for (const version of versions) {
      const noParsers = { toolCallParser: "none", reasoningParser: "none" };
      const graph = { image: `example.com:5000/a:v${version}-b`, maxModelLen: 4096, ...noParsers };
      const line = (role: string) => podOf({ graph: { ...graph, revision } }, role).argv.join(" ");
      assert.equal(line("prefill"), `python3 -m dynamo.vllm --model Qwen/Qwen3-0.6B ${prefill}`);
      assert.equal(line("decode"), `python3 -m dynamo.vllm --model Qwen/Qwen3-0.6B ${decode}`);
      assert.equal(
        line("frontend"),
        `python3 -m dynamo.frontend --http-port 8000 --router-mode round-robin ${frontend}`,
      );
    }
  }
});

test("both roles move the KV cache alike, by the pod's address, on both families", () => {
  const ways = [
    [{}, "host", "cpu", { VLLM_NIXL_DEVICE_TO_DEVICE: "false", UCX_TLS: "tcp" }],
    [{}, "direct", "hpu", { VLLM_NIXL_DEVICE_TO_DEVICE: "true", UCX_TLS: "gaudi_gdr,ib,rc,ud" }],
    [xpuPool, "host", "cpu", { VLLM_TARGET_DEVICE: "xpu", UCX_TLS: "tcp" }],
    [xpuPool, "direct", "xpu", { UCX_TLS: "ib,rc,ze_copy", UCX_MEMTYPE_CACHE: "0" }],
  ] as const;
  for (const [pool, kvTransfer, buffer, env] of ways) {
    for (const role of ["prefill", "decode"]) {
      const pod = podOf({ pool: { ...pool, rdma: {} }, graph: { kvTransfer } }, role);
      assertHas(json(pod, "--kv-transfer-config"), { kv_buffer_device: buffer });
      assertHas(pod.env, { ...env, VLLM_NIXL_SIDE_CHANNEL_HOST: "<status.podIP>" });
      assert.equal(pod.main.resources?.limits?.["rdma/hca"], kvTransfer === "direct" ? "1" : undefined);
    }
  }
  assertFlags(podOf({ graph: { topology: "2A" } }, "worker"), { "--kv-transfer-config": undefined });
});

test("KV routing gets events from the workers that take prompts, with one block size and hash seed", () => {
  const changes = { pool: xpuPool, graph: { router: "kv" } };
  const [frontend, prefill, decode] = [podOf(changes, "frontend"), podOf(changes, "prefill"), podOf(changes)];
  assertFlags(frontend, { "--router-mode": "kv" });
  assertHas(json(prefill, "--kv-events-config"), { publisher: "zmq", enable_kv_cache_events: true });
  assertFlags(decode, { "--kv-events-config": undefined, "--block-size": "64" });
  assertFlags(prefill, { "--block-size": "64" });
  assertHas(prefill.env, { PYTHONHASHSEED: "0" });
  assert.ok(podOf({ graph: { router: "kv", topology: "2A" } }, "worker").flag("--kv-events-config"));
});

test("a role's settings lie over the graph's", () => {
  const graph = {
    ...{ maxModelLen: 4096, maxNumSeqs: 8, memoryUtilization: 0.8, args: ["--enforce-eager"], env: { A: "1", B: "1" } },
    decode: { tensorParallel: 2, maxNumSeqs: 64, args: ["--seed=1"], env: { B: "2", UCX_TLS: "rc" } },
  };
  const [prefill, decode] = [podOf({ graph }, "prefill"), podOf({ graph })];
  const shared = { "--max-model-len": "4096", "--gpu-memory-utilization": "0.8" };
  assertFlags(prefill, { ...shared, "--tensor-parallel-size": "1", "--max-num-seqs": "8" });
  assertFlags(decode, { ...shared, "--tensor-parallel-size": "2", "--max-num-seqs": "64" });
  assert.deepEqual(decode.argv.slice(-2), ["--enforce-eager", "--seed=1"]);
  assertHas(decode.env, { A: "1", B: "2", UCX_TLS: "rc" });
  assert.deepEqual(
    [prefill, decode].map(({ main }) => main.resources?.limits?.["habana.ai/gaudi"]),
    ["1", "2"],
  );
});

test("an encode role takes the pictures, and the role after it routes to it", () => {
  for (const [topology, role, mode, routes] of [
    ["1E1P1D", "encode", "encode", false],
    ["1E1P1D", "prefill", "prefill", true],
    ["1E1P1D", "decode", "decode", false],
    ["1E1A", "worker", undefined, true],
  ] as const) {
    const pod = podOf({ graph: { topology, model: "Qwen/Qwen3-VL-32B-Instruct", maxModelLen: 8192 } }, role);
    assertFlags(pod, { "--disaggregation-mode": mode });
    assert.ok(pod.argv.includes("--enable-multimodal"));
    assert.equal(pod.argv.includes("--route-to-encoder"), routes);
  }
});

test("what vLLM compiles is kept in the cache unless told not to, apart for each image and card", () => {
  const rootOf = (cache, more = {}) => podOf({ ...more, stack: { cache } }).env.VLLM_CACHE_ROOT;
  assert.equal(rootOf({ hostPath: "/srv/a", compiled: false }), undefined);
  assert.equal(rootOf({ hostPath: "/srv/a" }, { graph: { engine: "mocker" } }), undefined);
  assert.match(rootOf({ hostPath: "/srv/a" }), /^\/cache\/compiled\/\w+\/vllm$/);
  const variants = [{}, { graph: { image: "b:1.4.2" } }, { pool: { accelerator: "gaudi2" } }];
  const roots = variants.map((more) => rootOf({ claim: "a", size: "1Ti" }, more));
  assert.equal(new Set(roots).size, variants.length);
  for (const root of roots) assert.match(root, /^\/shared-cache\//);
  const { env } = podOf({ stack: { cache: { hostPath: "/srv/a" } } });
  assert.match(env.TORCHINDUCTOR_CACHE_DIR, /^\/cache\/compiled\//);
  assert.equal(env.TORCHINDUCTOR_CPP_CACHE_PRECOMPILE_HEADERS, "0");
});

test("Gaudi warms up unless told not to, and keeps recipes apart that would not match", () => {
  assertHas(podOf({}).env, { VLLM_SKIP_WARMUP: "false", VLLM_ENGINE_READY_TIMEOUT_S: "7200" });
  assertHas(podOf({ graph: { warmup: false } }).env, { VLLM_SKIP_WARMUP: "true" });
  const variants = [
    {},
    { graph: { tensorParallel: 2 } },
    { graph: { image: "b:1.4.2" } },
    { pool: { accelerator: "gaudi2" } },
  ];
  const caches = variants.map((changes) => podOf(changes).env.PT_HPU_RECIPE_CACHE_CONFIG ?? "");
  assert.equal(new Set(caches).size, variants.length);
  for (const cache of caches) assert.match(cache, /^\/cache\/recipes\/\w+,False,8192$/);
});

test("FP8 goes through the Neural Compressor only on Gaudi with a calibration", () => {
  const fp8 = { quantization: "fp8", kvCacheDtype: "fp8" };
  const calibrated = podOf({ graph: { ...fp8, calibrationFile: "/models/q.json", mounts } });
  assertFlags(calibrated, { "--quantization": "inc", "--kv-cache-dtype": "fp8_inc" });
  assertHas(calibrated.env, { QUANT_CONFIG: "/models/q.json" });
  assertFlags(podOf({ graph: fp8 }), { "--quantization": "fp8", "--kv-cache-dtype": "fp8_inc" });
  assertFlags(podOf({ graph: fp8, pool: xpuPool }), { "--quantization": "fp8", "--kv-cache-dtype": "fp8" });
});

test("KV offload stands alone, or beside NIXL in a connector that holds both", () => {
  const alone = json(podOf({ graph: { kvOffloadGiB: 2, topology: "1A" } }, "worker"), "--kv-transfer-config");
  assertHas(alone, { kv_connector: "OffloadingConnector", kv_connector_extra_config: { cpu_bytes_to_use: 2 ** 31 } });
  assertHas(json(podOf({ graph: { kvOffloadGiB: 2 } }), "--kv-transfer-config"), {
    kv_connector: "MultiConnector",
    kv_connector_extra_config: { connectors: [json(podOf({}), "--kv-transfer-config"), alone] },
  });
});

test("speculation, parsers, adapters and a hybrid model's block size reach the worker", () => {
  const graph = { ngramSpeculation: { tokens: 5 }, toolCallParser: "hermes", reasoningParser: "qwen3" };
  const pod = podOf({ graph: { ...graph, lora: { sql: "/models/sql" }, loraRank: 32, mounts } });
  assert.deepEqual(json(pod, "--speculative-config"), {
    method: "ngram",
    num_speculative_tokens: 5,
    prompt_lookup_max: 3,
  });
  assertFlags(pod, { "--dyn-tool-call-parser": "hermes", "--dyn-reasoning-parser": "qwen3", "--max-lora-rank": "32" });
  assertHas(pod.env, { VLLM_CONTIGUOUS_PA: "false", DYN_LORA_ENABLED: "true" });
  // The kubelet runs a start-up probe again after every restart of the container.
  assert.equal(pod.main.startupProbe?.exec?.command.at(-1), '{"sql":"file:///models/sql"}');

  const model = "Qwen/Qwen3.5-35B-A3B";
  assertFlags(podOf({ graph: { model, topology: "1A" } }, "worker"), { "--block-size": undefined });
  assertFlags(podOf({ graph: { model, topology: "1A", blockSize: 128 } }, "worker"), { "--block-size": "128" });
});

test("vllm-serve runs a published image, with no Dynamo, etcd or NATS", () => {
  const graph = { ...vllmServe, toolCallParser: "hermes", lora: { sql: "/models/sql" }, mounts, drainTimeout: "1m" };
  const pod = podOf({ graph }, "worker");
  assert.deepEqual(pod.argv.slice(0, 3), ["vllm", "serve", "Qwen/Qwen3-0.6B"]);
  assertFlags(pod, { "--tool-call-parser": "hermes", "--lora-modules": "sql=/models/sql", "--shutdown-timeout": "60" });
  assert.deepEqual(
    Object.keys(pod.env).filter((name) => /^(DYN|NATS|ETCD)_/.test(name)),
    [],
  );
  assert.equal(pod.main.image, vllmImages.gaudi);
  assert.equal(podOf({ graph, pool: xpuPool }, "worker").main.image, vllmImages.xpu);
  const { needs, graphs } = planWith({ graph });
  assertHas(needs, { etcd: false, nats: false });
  assert.deepEqual(
    graphs[0]?.workloads.map(({ role }) => role),
    ["worker"],
  );
});

test("a vLLM that predates --shutdown-timeout is not given it", () => {
  const timeout = (image: string) => podOf({ graph: { ...vllmServe, image } }, "worker").flag("--shutdown-timeout");
  const old = ["intel/vllm:0.17.0-xpu", "example.com/habanalabs/vllm-plugin-2.9.0:latest"];
  assert.deepEqual([...old, "intel/vllm:0.21.0", "mine:stable"].map(timeout), [undefined, undefined, "300", "300"]);
});

test("the swap server gets its models in a file, and the proxy its one extra route", () => {
  const graph = { ...vllmServe, engine: "vllm-swap", servedName: "small", swapModels: { large: "Qwen/Qwen3-8B" } };
  const pod = podOf({ graph: { ...graph, maxModelLen: 2048 } }, "worker");
  const each = { tensor_parallel_size: 1, max_model_len: 2048, reasoning_parser: "qwen3" };
  const tools = { enable_auto_tool_choice: true, tool_call_parser: "hermes" };
  assertHas(pod.env, { VLLM_HPU_MULTI_MODEL_CONFIG: "/etc/tandem/models.yaml" });
  assert.deepEqual(JSON.parse(pod.annotations["files.tandem/models.yaml"] ?? ""), {
    default_model: "small",
    models: { small: { model: "Qwen/Qwen3-0.6B", ...each }, large: { model: "Qwen/Qwen3-8B", ...each, ...tools } },
  });
  assert.ok(planWith({ graph }).graphs[0]?.routes.includes("/v1/models/switch"));
});

test("SGLang gets the same settings under its own names", () => {
  const pod = podOf({ pool: xpuPool, graph: { engine: "sglang", maxModelLen: 2048, router: "kv" } }, "prefill");
  assert.deepEqual(pod.argv.slice(0, 3), ["python3", "-m", "dynamo.sglang"]);
  assertFlags(pod, { "--device": "xpu", "--page-size": "64", "--context-length": "2048" });
  assertFlags(pod, { "--disaggregation-mode": "prefill", "--disaggregation-transfer-backend": "nixl" });
});

test("a worker across nodes is one pod for each rank, and only the first serves", () => {
  const changes = { pool: { nodes: [..."abcd"] }, graph: { topology: "1A", tensorParallel: 16, nodesPerWorker: 2 } };
  const [leader, follower] = podsOf(changes, "worker") as [Pod, Pod];
  for (const [rank, pod] of [leader, follower].entries()) {
    assertFlags(pod, { "--nnodes": "2", "--node-rank": String(rank), "--tensor-parallel-size": "16" });
    assert.match(pod.flag("--master-addr") ?? "", /^chat-worker-(\w{8})-0-<.*pod-index.*>\.chat-\1\.tandem-lab\.svc$/);
    assertHas(pod.main.resources?.limits, { "habana.ai/gaudi": "8" });
    assert.equal(pod.argv.includes("--headless"), pod === follower);
    assert.equal(pod.main.readinessProbe === undefined, pod === follower);
  }
});

test("a custom component gets its own command and probes, Dynamo's addresses, and cards only if it asks", () => {
  const readinessProbe = { exec: { command: ["true"] } };
  const components = { plain: { command: ["run", "a b"], readinessProbe }, busy: { command: ["run"], cards: 2 } };
  const changes = { graph: { ...custom(components), image: "mine:0.1.0" } };
  const plain = podOf(changes, "plain");
  assert.deepEqual(plain.argv, ["run", "a b"]);
  assertHas(plain.main, { readinessProbe, startupProbe: undefined });
  assertHas(plain.spec, { nodeSelector: undefined, initContainers: undefined });
  // The tag counts the user's releases, and does not mean Dynamo 0.1.
  assertHas(plain.env, { DYN_DISCOVERY_BACKEND: "etcd", DYN_REQUEST_PLANE: "tcp" });
  assertHas(podOf(changes, "busy").main.resources?.limits, { "habana.ai/gaudi": "2" });
});
