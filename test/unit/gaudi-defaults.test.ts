// What Tandem sets so that Gaudi's workers start, and answer each request from its own cache.
import assert from "node:assert/strict";
import { test } from "node:test";
import { assertHas, briefly, planWith, podOf, podsOf, vllmServe, xpuPool } from "../support/planned.ts";

const later = { gaudiSoftware: "1.24.2" };
const recurrent = { model: "Qwen/Qwen3.5-35B-A3B", topology: "1A", maxModelLen: 32768, memoryUtilization: 0.55 };
const sequencesOf = (changes, role = "decode") => podOf(changes, role).flag("--max-num-seqs");

test("warm-up's largest shape is brought within the card's spare memory", () => {
  // Intel reports that this model dies at 256 sequences of 320 blocks. A block of one layer is half a MiB.
  for (const [accelerator, spareGiB] of [
    ["gaudi2", 16],
    ["gaudi3", 21],
  ]) {
    const sequences = Number(sequencesOf({ pool: { accelerator } }));
    assert.ok((sequences * 320) / 2048 < spareGiB && sequences >= 64, `${accelerator}: ${sequences}`);
  }
  assert.equal(sequencesOf({ graph: vllmServe }, "worker"), sequencesOf({}));
});

test("the engine's own number stays where warm-up is small, bounded or skipped", () => {
  for (const changes of [
    { graph: { maxModelLen: 4352 } },
    { graph: { args: ["--max_model_len=4k"] } },
    { graph: { memoryUtilization: 0.3 } },
    { graph: { warmup: false } },
    { graph: { env: { VLLM_EXPONENTIAL_BUCKETING: "FALSE" } } },
    { graph: { env: { VLLM_BUCKETING_STRATEGY: "lin" } } },
    { graph: { image: "example.com/dynamo:1.1.1" } },
    { pool: xpuPool },
  ])
    assert.equal(sequencesOf(changes), undefined, JSON.stringify(changes));
  assert.equal(sequencesOf({ pool: later, graph: vllmServe }, "worker"), undefined);
  assert.equal(sequencesOf({ graph: { ...vllmServe, env: { VLLM_CONTIGUOUS_PA: "true" } } }, "worker"), undefined);
});

test("a number that cannot warm up is refused, and each remedy that the refusal names is accepted", () => {
  const [refusal, ...rest] = planWith({ graph: { maxNumSeqs: 256 } }).findings;
  assertHas(refusal, { level: "error", rule: "gaudi-warmup", path: "graphs.chat.maxNumSeqs" });
  assert.deepEqual(rest, []);
  const remedies = [...refusal.message.matchAll(/(maxNumSeqs|maxModelLen): (\d+)/g)];
  assert.equal(remedies.length, 2);
  for (const [, key, value] of remedies)
    assert.deepEqual(planWith({ graph: { maxNumSeqs: 256, [key]: Number(value) } }).findings, []);
  const typed = planWith({ graph: { args: ["--max-num-seqs", "256"] } });
  assert.ok(briefly(typed).includes("error gaudi-warmup graphs.chat.args"));
});

test("the settings that Intel tests or documents are accepted", () => {
  // vllm-gaudi 0.26.0: tests/full_tests/model_cards, docs/configuration/long_context.md and .cd/server/settings_vllm.csv.
  for (const graph of [
    { model: "Qwen/Qwen3.5-35B-A3B", maxModelLen: 16384, maxNumSeqs: 256, memoryUtilization: 0.6 },
    { model: "meta-llama/Llama-3.1-8B-Instruct", maxModelLen: 33792, maxNumSeqs: 128 },
    { model: "meta-llama/Llama-3.1-70B-Instruct", tensorParallel: 4, maxModelLen: 4352, maxNumSeqs: 256 },
  ])
    assert.ok(planWith({ graph: { ...vllmServe, ...graph } }).ok, graph.model);
});

test("a low limit is reported, and a model that is not known gets a cautious one", () => {
  const long = planWith({ graph: { ...vllmServe, model: "meta-llama/Llama-3.1-8B-Instruct" } });
  assert.match(long.findings.find(({ rule }) => rule === "gaudi-warmup").message, /at most 24 requests.*maxModelLen/);
  assert.equal(sequencesOf({ graph: { model: "acme/unknown" } }), "8");
  assert.equal(sequencesOf({ graph: { model: "acme/unknown", maxModelLen: 4096 } }), undefined);
  assert.ok(planWith({ graph: { model: "acme/unknown", maxNumSeqs: 256 } }).ok);
});

test("a recurrent state is kept from the prefix cache and from the compiler, until vllm-gaudi 0.30", () => {
  for (const graph of [recurrent, { ...recurrent, ...vllmServe }]) {
    const { argv, env } = podOf({ graph }, "worker");
    assert.ok(argv.includes("--no-enable-prefix-caching"));
    assertHas(env, { PT_HPU_ENABLE_SYNAPSE_INPUT_REUSE: "0", VLLM_COMPACT_GDN: undefined });
    assertHas(env, { ENABLE_EXPERIMENTAL_FLAGS: "true", ENABLE_SKIP_REMOVAL_OF_GRAPH_INPUT_IDENTITY_NODES: "true" });
  }
  for (const changes of [{ pool: later, graph: { ...recurrent, ...vllmServe } }, { graph: { topology: "1A" } }]) {
    const { argv, env } = podOf(changes, "worker");
    assert.deepEqual(
      [argv.join().includes("prefix-caching"), env.PT_HPU_ENABLE_SYNAPSE_INPUT_REUSE],
      [false, undefined],
    );
  }
  assert.ok(
    briefly(planWith({ graph: { ...recurrent, router: "kv" } })).includes("error kv-events graphs.chat.router"),
  );
});

test("where such a model may cache prefixes after all, it does not read another request's slot", () => {
  for (const graph of [
    { ...recurrent, prefixCaching: true },
    { model: "acme/unknown", topology: "1A" },
  ])
    assert.equal(podOf({ graph }, "worker").env.VLLM_COMPACT_GDN, "0");
});

test("both roles hold a KV cache for longer than a compile, also beside an offload", () => {
  for (const role of ["prefill", "decode"]) {
    for (const graph of [{}, { kvOffloadGiB: 8 }])
      assert.match(podOf({ graph }, role).flag("--kv-transfer-config"), /"kv_lease_duration":600/);
    assert.match(podOf({ pool: xpuPool }, role).flag("--kv-transfer-config"), /"kv_lease_duration":120/);
  }
});

test("every rank of a Gaudi worker that moves KV caches has the plugin, whatever its image or list of plugins", () => {
  const hasPlugin = ({ main, annotations }) =>
    main.workingDir === "/home/tandem" && "files.tandem/entry_points.txt" in annotations;
  const ranks = podsOf({ graph: { tensorParallel: 2, nodesPerWorker: 2 }, pool: { rdma: {} } }, "decode");
  assert.deepEqual([...ranks, podOf({ graph: { image: null } })].map(hasPlugin), [true, true, true]);
  assert.equal(podOf({ graph: { env: { VLLM_PLUGINS: "hpu" } } }).env.VLLM_PLUGINS, "hpu,tandem_gaudi");
  const without = [{ pool: xpuPool }, { graph: { image: "example.com/dynamo:1.7.1" } }].map((each) => podOf(each));
  assert.deepEqual([...without, podOf({ graph: { topology: "1A" } }, "worker")].map(hasPlugin), [false, false, false]);
});

test("with direct transfer, an encoder is on the same network as prefill", () => {
  const graph = { model: "llava-hf/llava-1.5-7b-hf", topology: "1E1P1D", kvTransfer: "direct", maxModelLen: 4096 };
  const [encode, prefill] = ["encode", "prefill"].map((role) => {
    const { env, main } = podOf({ pool: { ...xpuPool, accelerator: "b70", rdma: {} }, graph }, role);
    return [env.UCX_TLS, env.UCX_MEMTYPE_CACHE, main.resources.limits, main.securityContext.capabilities.add];
  });
  assert.deepEqual(encode, prefill);
  assert.deepEqual(encode.at(-1), ["IPC_LOCK"]);
});
