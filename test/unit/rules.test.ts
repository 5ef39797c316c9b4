import assert from "node:assert/strict";
import { test } from "node:test";
import { bringsOwnCode } from "../../catalog/vllm/model-types.ts";
import { planStack } from "../../plan/index.ts";
import { rules } from "../../plan/rules/index.ts";
import { loadFile } from "../../settings/load.ts";
import { briefly, type Changes, custom, planWith, vllmServe, writeFiles, xpuPool } from "../support/planned.ts";

const run = { command: ["run"] };
const gated = (frontend: object = {}) => ({ ...custom({ frontend: { ...run, ...frontend } }), gate: { path: "/a" } });
const mounts = { "/models": { hostPath: "/srv/models" } };
const two = { replicas: 2 };
const durable = { protect: true, etcd: { members: 3 } };
const redundant = { revision: "abc", frontend: two, proxy: two };
const borrowed = (borrow: object) => ({ nodes: null, borrow });
const ingress = { type: "Ingress", host: "a.example.com", tlsSecret: "tls" };
const withXpu = { pools: { arc: { ...xpuPool, nodes: ["arc"] } } };

/** A finding's level and path, where `~` is the graph; the change that causes it alone; and part of its message. */
type Case = [finding: string, changes: Changes, message?: RegExp];

// prettier-ignore
const cases: Record<string, Case[]> = {
  "empty-stack": [["error graphs", { stack: { pools: null, graphs: null } }, /pulumi destroy, or set allow/]],
  "system-namespace": [["error namespace", { stack: { namespace: "kube-system" } }]],
  "name-clash": [["error graphs.chat-live", { stack: { graphs: { "chat-live": { engine: "mocker", model: "a/b" } } } }]],
  "protected-ttl": [["error ttl", { stack: { ...durable, ttl: "1h" }, graph: redundant }]],
  "lone-etcd": [["warning etcd.members", { stack: { protect: true }, graph: redundant }]],
  "single-entry": [["warning ~.proxy", { stack: durable, graph: { revision: "abc" } }, /proxy.replicas: 2 and frontend/]],
  "unpinned-revision": [["warning ~.model", { stack: durable, graph: { ...redundant, revision: null, env: { VLLM_USE_MODELSCOPE: "1" } } }]],
  "pool-nodes": [
    ["error pools.cards.nodes", { pool: { nodes: 2 } }, /List their names/],
    ["error pools.cards.nodes", { pool: { borrow: { cards: 4, from: "staging" } } }, /owner labels/],
    ["error pools.cards.borrow", { pool: borrowed({ cards: 4 }) }, /borrow.from/],
    ["error pools.cards.borrow.from", { pool: borrowed({ cards: 4, from: "tandem-lab" }) }, /own namespace/],
  ],
  "shared-node": [["error pools.more.nodes", { stack: { graphs: null, pools: { more: { accelerator: "cpu", nodes: ["two"] } } } }]],
  dra: [["error pools.cards.allocation", { pool: { accelerator: "cpu", allocation: "dra" } }]],
  "plugin-image": [["error pools.cards.pluginImages.gaudy", { pool: { pluginImages: { gaudy: "a:1" } } }, /mean gaudi\?/]],
  "no-nodes": [["warning ~", { pool: { nodes: [] } }]],
  "pool-capacity": [
    ["error ~.topology", { graph: { topology: "9P8D" } }, /needs 17 cards, and pool cards has 16/],
    ["error ~.topology", { pool: borrowed({ cards: 1, from: "staging" }) }, /raise pools.cards.borrow.cards/],
    ["error ~.topology", { pool: { cardsPerNode: 3 }, graph: { topology: "3A", tensorParallel: 2 } }, /do not pack/],
  ],
  "node-capacity": [
    ["error ~.tensorParallel", { pool: { cardsPerNode: 4, nodes: [..."abcd"] }, graph: { topology: "1A", tensorParallel: 8 } }, /nodesPerWorker: 2/],
    ["error ~.nodesPerWorker", { pool: { scaleOutPorts: false }, graph: { tensorParallel: 2, nodesPerWorker: 3, topology: "1A" } }],
    ["error ~.nodesPerWorker", { pool: { accelerator: "cpu" }, graph: { nodesPerWorker: 2 } }],
  ],
  downtime: [
    ["warning ~.topology", { pool: { cardsPerNode: 1 } }],
    ["error ~.topology", { pool: { cardsPerNode: 1 }, stack: durable, graph: redundant }],
  ],
  "engine-topology": [
    ["error ~.topology", { graph: { ...vllmServe, topology: "1P1D" } }, /topology: 1A/],
    ["error ~.topology", { graph: { engine: "mocker", topology: "1E1P1D" } }, /no encode role/],
    ["error ~.topology", { graph: { ...vllmServe, engine: "vllm-swap", topology: "2A" } }],
    ["error ~.topology", { graph: { ...gated(), topology: "2A" } }],
  ],
  "unused-setting": [
    ["error ~.swapModels", { graph: { swapModels: { b: "Qwen/Qwen3-8B" } } }, /engine: vllm-swap/],
    ["error ~.router", { graph: { ...vllmServe, router: "kv" } }],
    ["warning ~.worker", { graph: { worker: { maxNumSeqs: 4 } } }],
    ["warning ~.frontend", { graph: { ...vllmServe, frontend: two } }],
  ],
  "dynamo-version": [
    ["error ~.dynamo", { graph: { dynamo: "0.6.1" } }],
    ["warning ~.image", { graph: { image: "a:1.10.0" } }, /1.10.0 is newer than/],
    ["error ~.dynamo", { graph: { dynamo: "0.7.1" } }, /KV cache .* needs Dynamo 0.8/],
    ["error ~.servedName", { graph: { dynamo: "0.7.1", topology: "1A", servedName: "chat" } }],
    ["error ~.topology", { graph: { dynamo: "1.3", topology: "1E1P1D" } }, /encode role needs Dynamo 1.4/],
    ["error ~.router", { graph: { dynamo: "1.0", router: "least-loaded" } }],
  ],
  "mixed-versions": [
    ["error ~.decode.image", { graph: { decode: { image: "a:1.5.0" } } }],
    ["error ~.frontend.image", { graph: { frontend: { image: "a:1.5.0" } } }],
    ["error ~.image", { graph: { topology: "1A", worker: { image: "a:1.5.0" } } }],
  ],
  "liveness-threshold": [
    ["warning ~.components.frontend.livenessProbe", { graph: gated({ livenessProbe: { failureThreshold: 1 } }) }],
    ["warning ~.pod", { graph: { pod: { containers: [{ name: "main", livenessProbe: { failureThreshold: 1 } }] } } }],
  ],
  "no-gate": [
    ["warning ~", { graph: custom({ job: run }) }],
    ["error ~.gate", { graph: { ...custom({ job: run }), gate: { path: "/a" } } }],
  ],
  "engine-hardware": [["error ~.engine", { graph: { engine: "sglang" } }, /does not run on Gaudi 3/]],
  "gaudi1-vllm": [["error ~.engine", { pool: { accelerator: "gaudi1" }, graph: { maxModelLen: 2048 } }, /DL1/]],
  "mixed-families": [["error ~.decode.pool", { stack: withXpu, graph: { pool: "cards", decode: { pool: "arc" } } }]],
  "gaudi-software": [
    ["error ~.image", { pool: { gaudiSoftware: "1.23.0" } }, /software 1.24.1, and pool cards has 1.23.0/],
    ["error ~.image", { pool: { gaudiSoftware: "1.24.0" }, graph: vllmServe }],
    ["error ~.image", { pool: { gaudiSoftware: "1.24.1" }, graph: { image: "a:1.4.2-gaudi1.24.0" } }],
  ],
  "gaudi-fp8": [
    ["warning ~.quantization", { graph: { quantization: "fp8" } }],
    ["error ~.quantization", { graph: { quantization: "inc" } }],
    ["error ~.calibrationFile", { pool: xpuPool, graph: { calibrationFile: "/models/q.json", mounts } }],
  ],
  "startup-budget": [["warning ~.startupTimeout", { graph: { startupTimeout: "15m" } }]],
  "xpu-tensor-parallel": [
    ["warning ~.tensorParallel", { pool: xpuPool, graph: { tensorParallel: 2 } }],
    ["warning pools.cards.installPlugins", { pool: { ...xpuPool, accelerator: "max1100", installPlugins: false }, graph: { tensorParallel: 2 } }, /by-path/],
  ],
  "device-groups": [
    ["warning pools.cards.groups", { pool: { ...xpuPool, groups: [] } }],
    ["warning pools.cards.groups", { pool: { ...xpuPool, groups: [], rdma: {} }, graph: { kvTransfer: "direct", topology: "1A" } }],
  ],
  "added-dynamo": [["error ~.dynamo", { graph: { image: null, dynamo: "1.6.1" } }]],
  "python-index": [["error ~.mounts", { graph: { image: null }, stack: { registry: { pythonIndex: "/wheels" } } }]],
  "gaudi-warmup": [["error ~.maxNumSeqs", { graph: { maxNumSeqs: 256 } }, /takes 40 GiB/]],
  "gaudi-recurrent-prefix": [["warning ~.prefixCaching", { graph: { model: "Qwen/Qwen3.5-35B-A3B", topology: "1A", maxModelLen: 4096, memoryUtilization: 0.5, prefixCaching: true } }]],
  "gaudi-transfer": [
    ["warning ~.warmup", { graph: { warmup: false } }, /other requests' caches/],
    ["warning ~.image", { graph: { image: "a:1.7.1" } }, /failed/],
  ],
  "direct-transfer": [
    ["error ~.kvTransfer", { graph: { kvTransfer: "direct" } }, /pools.cards.rdma/],
    ["error ~.kvTransfer", { pool: { accelerator: "cpu" }, graph: { kvTransfer: "direct" } }, /no direct transfer/],
  ],
  "roles-disagree": [
    ["error ~.decode.blockSize", { graph: { decode: { blockSize: 64 } } }, /128 and decode 64/],
    ["error ~.prefill.dtype", { graph: { prefill: { dtype: "float16" } } }],
    ["warning ~.prefill.kvOffloadGiB", { graph: { dynamo: "1.3", prefill: { kvOffloadGiB: 8 } } }],
  ],
  "unequal-tensor-parallel": [
    ["warning ~.prefill.tensorParallel", { graph: { prefill: { tensorParallel: 4 } } }, /crash/],
    ["warning ~.decode.tensorParallel", { graph: { decode: { tensorParallel: 2 } } }],
    ["error ~.decode.tensorParallel", { pool: { accelerator: "cpu" }, graph: { tensorParallel: 2, decode: { tensorParallel: 3 } } }],
  ],
  "kv-events": [
    ["error ~.prefixCaching", { graph: { router: "kv", prefixCaching: false } }],
    ["error ~.args", { graph: { router: "kv", args: ["--no-enable_prefix_caching"] }, stack: { allow: ["managed-arg"] } }],
    ["error ~.env.VLLM_CONTIGUOUS_PA", { graph: { router: "kv", env: { VLLM_DEFRAG: false, VLLM_CONTIGUOUS_PA: "True" } } }],
  ],
  "hybrid-kv-routing": [["warning ~.router", { graph: { router: "kv", model: "Qwen/Qwen3.5-35B-A3B", topology: "1A", quantization: "fp8", maxModelLen: 4096 }, pool: { ...xpuPool, accelerator: "max1550" } }]],
  "model-path": [
    ["error ~.model", { graph: { engine: "mocker", model: "/models-2/qwen", mounts } }],
    ["error ~.lora.sql", { graph: { lora: { sql: "/adapters/sql" } } }],
    ["error ~.calibrationFile", { graph: { calibrationFile: "/q.json", pod: { containers: [{ name: "main", volumeMounts: [null] }] } } }],
  ],
  "mount-path": [["error ~.mounts./home", { graph: { mounts: { "/home": { hostPath: "/a" } } } }]],
  "lora-source": [
    ["error ~.lora.sql", { graph: { lora: { sql: "org/sql" } } }],
    ["error ~.lora.sql", { graph: { ...vllmServe, lora: { sql: "s3://bucket/sql" } } }],
  ],
  "root-folder": [
    ["error ~.env.XDG_CACHE_HOME", { graph: { env: { XDG_CACHE_HOME: "/root/.cache" } } }],
    ["error ~.mounts./root/.cache", { graph: { mounts: { "/root/.cache": { hostPath: "/a" } } } }],
  ],
  "http-proxy": [
    ["error httpProxy.url", { stack: { httpProxy: { url: "http://proxy", urlSecret: "proxy" } } }],
    ["error httpProxy.caFile", { stack: { httpProxy: { caFile: writeFiles({ "ca.der": "not PEM" }) } } }],
  ],
  "removed-flag": [
    ["error ~.prefill.args", { graph: { prefill: { args: ["--is-prefill-worker"] } } }],
    ["error ~.args", { graph: { dynamo: "1.0", args: ["--connector", "nixl"] } }],
  ],
  "managed-arg": [
    ...["--tensor-parallel-size", "--tensor_parallel_size=2", "-tp", "--tensor-parallel", "--kv-transfer-config.kv_role", "--kv-events-config", "--endpoint", "--headless"]
      .map((flag): Case => ["error ~.args", { graph: { args: [flag], decode: { args: ["--enforce-eager"] } } }]),
    ["error ~.args", { graph: { maxModelLen: 512, args: ["--max-model-len", "1024"] } }, /maxModelLen/],
    ["warning ~.args", { graph: { args: ["--max-model-len", "1024"] } }, /use the setting maxModelLen/],
    ["error ~.frontend.args", { graph: { frontend: { args: ["--http-port=80"] } } }],
    ["error ~.args", { graph: { ...vllmServe, args: ["--host", "127.0.0.1"] } }, /loopback/],
  ],
  "joined-arg": [["error ~.args", { graph: { args: ["--seed 7"] } }]],
  "managed-env": [
    ...["VLLM_NIXL_SIDE_CHANNEL_HOST", "VLLM_NIXL_DEVICE_TO_DEVICE", "DYN_NAMESPACE_PREFIX", "DYN_EVENT_PLANE", "NATS_SERVER", "HF_TOKEN", "HABANA_VISIBLE_DEVICES", "VLLM_SKIP_WARMUP"]
      .map((name): Case => [`error ~.env.${name}`, { graph: { env: { [name]: "localhost" }, decode: { env: { A: "1" } } } }]),
    ["error ~.decode.secretEnv.HF_TOKEN", { graph: { decode: { secretEnv: { HF_TOKEN: "hub" } } } }, /huggingFace.token/],
    ["warning ~.env.HF_HOME", { graph: { env: { HF_HOME: "/models" } } }],
  ],
  "plain-secret-env": [["error ~.env.AWS_SECRET_ACCESS_KEY", { graph: { env: { AWS_SECRET_ACCESS_KEY: "abc" } } }]],
  "pod-patch": [
    ["error ~.pod.spec", { graph: { pod: { spec: {} } } }],
    ["error ~.pod.volumes", { graph: { pod: { volumes: [{ emptyDir: {} }] } } }],
    ["error ~.decode.pod.containers", { graph: { decode: { pod: { containers: [{ name: "vllm" }] } } } }, /Name it main/],
    ["error ~.proxy.pod.containers", { graph: { proxy: { pod: { containers: "main" } } } }],
  ],
  "openshift-scc": [["error pools.cards.installPlugins", { stack: { openShift: true } }, /installPlugins: false/]],
  "missing-secret": [["error huggingFace.token", { stack: { huggingFace: { token: "hub" } }, secrets: ["other"] }]],
  "missing-object": [
    ["warning cache.claim", { stack: { cache: { claim: "models" } } }, /existingNamespace/],
    ["warning ~.expose.tlsSecret", { graph: { expose: { type: "LoadBalancer", tlsSecret: "tls" } } }],
    ["warning endpoint.expose.tlsSecret", { stack: { endpoint: { expose: { type: "LoadBalancer", tlsSecret: "tls" } } } }],
  ],
  expose: [
    ["error ~.expose.host", { graph: { expose: { type: "Ingress", tlsSecret: "tls" } } }],
    ["error ~.expose.gateway", { graph: { expose: { type: "LoadBalancer", tlsSecret: "tls", gateway: { name: "a" } } }, stack: { existingNamespace: true } }],
  ],
  "plain-http": [
    ["error ~.expose.tlsSecret", { graph: { expose: { type: "LoadBalancer" } } }],
    ["error endpoint.expose.tlsSecret", { stack: { endpoint: { expose: { type: "LoadBalancer" } } } }],
  ],
  "shared-host": [["error endpoint.expose.host", { graph: { expose: ingress }, stack: { endpoint: { expose: ingress } } }, /Graph chat/]],
  "alias-clash": [
    ["error ~.aliases.0", { stack: { endpoint: {} }, graph: { servedName: "chat", aliases: ["chat"] } }, /already serves chat/],
    ["error graphs.more.aliases.0", { stack: { endpoint: {}, graphs: { more: { engine: "mocker", model: "a/b", aliases: ["gpt"] } } }, graph: { aliases: ["gpt"] } }, /alias of/],
  ],
  "unused-alias": [["warning ~.aliases", { graph: { aliases: ["gpt"] } }]],
  "too-many-names": [["error endpoint.teams", { stack: { endpoint: { teams: { lab: { apiKeys: Array.from({ length: 5001 }, (_, index) => `k${index}`) } } } } }]],
  "lone-endpoint": [["warning endpoint.replicas", { stack: { ...durable, endpoint: {} }, graph: redundant }]],
  "autoscaler-namespace": [
    ["error autoscaler.namespace", { stack: { autoscaler: { install: true, namespace: "kube-system" } } }],
    ["error autoscaler.namespace", { stack: { autoscaler: { install: true }, namespace: "keda" } }],
  ],
  "schedule-capacity": [
    ["error ~.scale.schedule.0.topology", { graph: { scale: { schedule: [{ from: "08:00", to: "09:00", topology: "9P9D" }] } } }, /18 cards/],
    ["error ~.scale.schedule.0.topology", { pool: { nodes: ["a"], nodeMemoryGiB: 500 }, graph: { scale: { schedule: [{ from: "08:00", to: "09:00", topology: "3P3D" }] } } }, /654 GiB of host memory/],
  ],
  "scale-capacity": [
    ["warning ~.scale.max", { graph: { scale: { max: "9P9D" } } }, /18 cards/],
    ["warning ~.scale.max", { pool: { nodes: ["a"], nodeMemoryGiB: 500 }, graph: { scale: { max: "4P4D" } } }, /872 GiB of host memory/],
  ],
};

for (const [id, list] of Object.entries(cases)) {
  test(`rule ${id}`, () => {
    const { firm } = rules.find((rule) => rule.id === id) ?? assert.fail("There is no such rule.");
    for (const [finding, changes, message = /\.$|\?$|: \S+/] of list) {
      const plan = planWith(changes);
      assert.deepEqual(briefly(plan), [finding.replace(" ", ` ${id} `).replace("~", "graphs.chat")]);
      assert.match(plan.findings[0]?.message ?? "", message);
    }
    const [, changes] = list[0] as Case;
    const waived = planWith({ ...changes, stack: { ...changes.stack, allow: [id, "floating-image"] } });
    assert.deepEqual(waived.findings.map(({ rule }) => rule).sort(), firm ? ["allow", id].sort() : []);
  });
}

test("settings that only resemble a mistake have no finding", () => {
  const sound: Changes[] = [
    {},
    { graph: { topology: "8P8D" } },
    { graph: { env: { VLLM_SKIP_WARMUP: "false", UCX_TLS: "rc", MAX_TOKENS: "5" } } },
    { graph: { args: ["--max-num-batched-tokens", "512", "--download-dir", "a --b c", "--model-impl=vllm"] } },
    { graph: { router: "kv", decode: { prefixCaching: false } } },
    { graph: { router: "kv", prefixCaching: false, frontend: { args: ["--no-router-kv-events"] } } },
    { graph: { decode: { image: "example.com/other:1.4.0" } } },
    { graph: { lora: { a: "/models/a", b: "s3://bucket/b" }, mounts } },
    { graph: gated({ args: ["--model x"] }) },
    { pool: { gaudiSoftware: "1.24.1-482" } },
    { pool: { ...xpuPool, groups: [], rdma: {} }, graph: { kvTransfer: "direct" } },
    { pool: { accelerator: "gaudi1" }, graph: { engine: "mocker" } },
    {
      stack: { pools: { old: { accelerator: "gaudi2", nodes: ["old"] } } },
      graph: { pool: "cards", decode: { pool: "old" } },
    },
    { stack: { namespace: "default", existingNamespace: true, cache: { claim: "models" } } },
    { stack: durable, graph: redundant },
  ];
  for (const changes of sound) assert.deepEqual(briefly(planWith(changes)), [], JSON.stringify(changes));
});

test("allow names the nearest rule for an id that does not exist", () => {
  assert.match(planWith({ stack: { allow: ["gaudi-vllm"] } }).findings[0]?.message ?? "", /Did you mean gaudi1-vllm\?/);
});

test("the reference stacks for clusters that exist have no finding", () => {
  const names = ["gaudi-1p1d", "gaudi-moe", "gaudi-qwen-14b", "xpu-2p2d", "multimodal", "hello-world", "mocker"];
  for (const file of [...names, "ibm-gaudi3", "openshift-gaudi"].map((name) => `stacks/${name}.yaml`)) {
    const found = briefly(planStack(loadFile(file))).filter((each) => !each.startsWith("warning floating-image "));
    assert.deepEqual(found, [], file);
  }
});

const eks = (settings: object = {}, pool: object = {}): Changes => ({
  stack: { cluster: { eks: { region: "us-west-2", ...settings } } },
  pool: { accelerator: null, nodes: 1, instanceType: "dl1.24xlarge", ...pool },
});
const servers = { nodeCidrs: ["10.80.0.0/16"], podCidrs: ["10.85.0.0/16"] };
const joined = { accelerator: "gaudi3", instanceType: null, hybrid: true };
const shape = { num_hidden_layers: 28, hidden_size: 3584, intermediate_size: 18944, num_attention_heads: 28 };
const configured = (config: object) => ({
  model: "a/b",
  modelConfig: writeFiles({ "config.json": JSON.stringify({ ...shape, vocab_size: 152064, ...config }) }),
});
const exposed = { engine: "mocker", model: "a/b", expose: { type: "Ingress", host: "a.example.com" } };
const qwen35 = { model: "Qwen/Qwen3.5-35B-A3B" };

/** Changes that set a rule off, perhaps among others. The tests of each subject have the detail. */
// prettier-ignore
const triggers: Record<string, Changes> = {
  "parser-conflict": { graph: { toolCallParser: "none", env: { DYN_TOOL_CALL_PARSER: "hermes" } } },
  "parser-mismatch": { graph: { toolCallParser: "mistral" } },
  "no-parser": { graph: { model: "a/b" } },
  "tool-template": { graph: { model: "a/DeepSeek-V3" } },
  "endpoint-settings": { stack: { endpoint: { teams: { lab: { models: ["none"] } } } } },
  "limit-share": { stack: { endpoint: { replicas: 2, teams: { lab: { concurrentRequests: 1 } } } } },
  "shared-name": { stack: { endpoint: {} }, graph: { weight: 0 } },
  "unused-weight": { graph: { weight: 10 } },
  "scale-settings": { graph: { scale: { idleAfter: "1h" } } },
  "node-memory": { pool: { nodeMemoryGiB: 16 } },
  "host-buffer": { graph: { memory: "1Gi" } },
  "embedding-buffer": { graph: { topology: "1E1P1D", model: "llava-hf/llava-1.5-7b-hf", memory: "4Gi" } },
  "pipeline-parallel": { graph: { pipelineParallel: 2 } },
  "expert-parallel": { graph: { expertParallel: true, tensorParallel: 2 } },
  "data-parallel": { graph: { dataParallel: 2, topology: "1E1P1D" } },
  "qaic-server": { graph: { engine: "qaic", servedName: "chat" } },
  "gate-settings": { graph: { gate: { expect: "a" } } },
  "model-task": { graph: { task: "embed", model: "cross-encoder/ms-marco-MiniLM-L6-v2" } },
  "pooling-model": { graph: { args: ["--runner", "pooling"] } },
  "xpu-other-gpus": { pool: { ...xpuPool, otherGpus: null } },
  "gaudi-ports": { pool: { scaleOutPorts: true } },
  "roce-network": { pool: { rdma: { interfaces: ["ens1"] } }, graph: { kvTransfer: "direct" } },
  "floating-image": { stack: { allow: [], protect: true } },
  quantization: { graph: { quantization: "none-such" } },
  dtype: { graph: { ...configured({ model_type: "gemma2" }), dtype: "float16" } },
  "gaudi-method": { graph: configured({ torch_dtype: "float16", quantization_config: { quant_method: "awq", bits: 4, group_size: 128 } }) },
  "model-architecture": { graph: configured({ model_type: bringsOwnCode[0] }) },
  "sparse-attention": { graph: configured({ index_topk: 2048 }) },
  "hybrid-transfer": { graph: qwen35 },
  "speech-model": { graph: { model: "openai/whisper-small" } },
  "xpu-kernels": { pool: { ...xpuPool, accelerator: "flex170" } },
  "kv-cache-type": { graph: { kvCacheDtype: "fp8_e5m2" } },
  "gaudi2-fp8-cache": { pool: { accelerator: "gaudi2" }, graph: { kvCacheDtype: "fp8" } },
  "kernel-backend": { graph: { args: ["--enable-dbo"] } },
  speculation: { graph: { args: ["--spec-method=medusa"] } },
  "batch-size": { graph: { maxNumSeqs: 8, args: ["--max-num-batched-tokens=4"] } },
  "hybrid-warmup": { graph: { ...qwen35, memoryUtilization: 0.99 } },
  "gaudi-defragmenter": { graph: { env: { VLLM_DEFRAG: "true" } } },
  "encoder-model": { graph: { topology: "1E1P1D" } },
  "model-fit": { graph: { model: "meta-llama/Llama-3.3-70B-Instruct" } },
  "model-length": { graph: { maxModelLen: 100_000 } },
  "model-split": { graph: { tensorParallel: 3 } },
  "fit-args": { graph: { args: ["--kv-cache-memory-bytes", "1G"] } },
  "unknown-model": { graph: { model: "a/b" } },
  "unknown-flag": { graph: { args: ["--none-such"] } },
  "flag-value": { graph: { args: ["--seed", "many"] } },
  "vllm-plugins": { graph: { env: { VLLM_PLUGINS: "other" } } },
  "pod-schema": { graph: { pod: { priority: "high" } } },
  "pod-metadata": { graph: { podLabels: { "tandem/role": "a" } } },
  rehearsal: { stack: { rehearse: true, protect: true } },
  "proven-by": { stack: { provenBy: "lab" } },
  "cache-class": { stack: { cache: { claim: "models", size: "1Ti" } } },
  "memory-limit": { graph: { memory: "8Gi", memoryLimit: "4Gi" } },
  ...Object.fromEntries(["image", "model"].map((what) => [`offline-${what}`, { stack: { offline: true } }])),
  "offline-wheels": { stack: { offline: true }, graph: { image: null } },
  "offline-cloud": { stack: { ...eks().stack, offline: true } },
  budget: { pool: { hourlyUsdPerNode: 9 }, stack: { budget: { hourlyUsd: 1 } } },
  unpriced: { stack: { budget: { hourlyUsd: 1 } } },
  "eks-settings": eks({ vpcCidr: "10.0.0.0/16", subnets: ["subnet-01234567", "subnet-89abcdef"] }),
  "eks-version": eks({ version: "1.10" }),
  "address-range": eks({ vpcCidr: "10.0.0.1/16" }),
  "range-overlap": eks({ serviceCidr: "10.0.0.0/20" }),
  "open-endpoint": eks(),
  "eks-storage": { stack: { ...eks().stack, cache: { claim: "models", size: "1Ti" } } },
  "eks-expose": { ...eks(), graph: exposed },
  "needs-eks": { pool: eks().pool },
  "eks-pool": eks({}, { cardsPerNode: 2 }),
  "nodeless-pool": eks({}, { ...joined, hybrid: false, selector: { a: "b" } }),
  "instance-type": eks({}, { instanceType: "none.large" }),
  "instance-region": eks({ region: "eu-north-1" }),
  "zone-region": eks({}, { zone: "eu-north-1a" }),
  "node-driver": eks({}, { instanceType: "dl2q.24xlarge" }),
  "vcpu-quota": eks(),
  "hybrid-networks": eks({}, joined),
  "hybrid-link": eks({ hybrid: servers }, joined),
  "hybrid-scale": { pool: { ...joined, nodes: 1 }, graph: { scale: { max: "2P2D" } }, stack: eks({ hybrid: servers }).stack },
  "hybrid-mixed": { pool: joined, graph: { pool: "cards", decode: { pool: "cloud" } }, stack: { ...eks({ hybrid: servers }).stack, pools: { cards: { nodes: 1 }, cloud: { instanceType: "dl1.24xlarge" } } } },
};

test("every rule has an id of its own, and fires", () => {
  const ids = rules.map(({ id }) => id);
  assert.equal(new Set(ids).size, ids.length);
  const fires = (id: string) =>
    planWith(cases[id]?.[0]?.[1] ?? triggers[id] ?? {}).findings.some(({ rule }) => rule === id);
  // Only a Pulumi stack's file can name an ESC environment.
  const withEnvironment = planStack(loadFile(writeFiles({ "Pulumi.lab.yaml": "environment: [shared]" })));
  assert.deepEqual(
    ids.filter((id) => !fires(id) && !withEnvironment.findings.some(({ rule }) => rule === id)),
    [],
  );
});
