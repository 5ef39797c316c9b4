import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import * as fc from "fast-check";
import { importFiles } from "../../cli/import.ts";
import { readScript } from "../../importer/shell.ts";
import type { Options } from "../../importer/stack.ts";
import { alpha, importAndPlan, imported, model, saved, scripted, worker } from "../support/imported.ts";
import { needsSharedData, sharedData } from "./shared-data.ts";

// What each file says, by its roles' replicas and some of their flags.
const published: Record<string, { model?: string; roles: Record<string, [replicas: number, ...flags: string[]]> }> = {
  "agg.yaml": { model: "Qwen/Qwen3-0.6B", roles: { worker: [1] } },
  "disagg-router.yaml": {
    model: "Qwen/Qwen3-0.6B",
    roles: { frontend: [1, "--router-mode kv"], prefill: [2], decode: [2] },
  },
  "hello-world.yaml": { roles: { frontend: [1], "hello-world": [1] } },
  "llama-70b-disagg.yaml": {
    model: "RedHatAI/Llama-3.3-70B-Instruct-FP8-dynamic",
    roles: {
      prefill: [2, "--tensor-parallel-size 2", "--gpu-memory-utilization 0.95", "--no-enable-prefix-caching"],
      decode: [1, "--tensor-parallel-size 4", "--block-size 128", "--model /opt/models/hub/models--RedHatAI"],
    },
  },
  "llava-agg.yaml": {
    model: "llava-hf/llava-1.5-7b-hf",
    roles: { "encode-worker": [1], "vlm-worker": [1], processor: [1] },
  },
  "sglang-disagg.yaml": {
    model: "Qwen/Qwen3-0.6B",
    roles: { prefill: [1, "--page-size 16", "--skip-tokenizer-init"], decode: [1, "--trust-remote-code"] },
  },
  "xpu-disagg-dra.yaml": {
    model: "Qwen/Qwen3-0.6B",
    roles: { prefill: [1, '"kv_buffer_device":"xpu"'], decode: [1, "--block-size 64"] },
  },
  "xpu-disagg-planner-dra.yaml": { model: "Qwen/Qwen3-0.6B", roles: { prefill: [1], decode: [1] } },
};

test("Dynamo's published manifests keep their model, roles, replicas and flags", needsSharedData, () => {
  for (const name of readdirSync(join(sharedData, "dgd"))) {
    const { ok, said, plan, workload, argsOf } = importAndPlan(join(sharedData, "dgd", name));
    const expected = published[name];
    if (!expected) {
      assert.match(said, /TensorRT-LLM, which needs CUDA/, name);
      continue;
    }
    assert.ok(ok && plan.ok, `${name}\n${said}`);
    assert.equal(plan.graphs[0]?.servedName, expected.model);
    assert.deepEqual(
      plan.graphs[0]?.workloads.map(({ role }) => role).sort(),
      Object.keys({ frontend: 1, ...expected.roles }).sort(),
    );
    for (const [role, [replicas, ...flags]] of Object.entries(expected.roles)) {
      assert.equal(workload(role)?.replicas, replicas, `${name} ${role}`);
      for (const flag of flags) assert.ok(argsOf(role).join(" ").includes(flag), `${name} ${role} ${flag}`);
    }
  }
});

test("flags become settings, and what the roles share is said once", () => {
  const common = [...model, "--max_model_len=8K", "--enforce-eager", "--dtype", "half"];
  const { stack, ok } = imported(
    alpha(
      {
        Frontend: { componentType: "frontend", replicas: 2, envs: [{ name: "DYN_ROUTER_MODE", value: "kv" }] },
        P: worker([...common, "--is-prefill-worker", "--seed", "1"], { replicas: 3 }),
        D: worker([...common, "-tp", "2", "--no-enable-prefix-caching", "--seed", "2"]),
      },
      { envs: [{ name: "DYN_LOG", value: "debug" }] },
    ),
    { accelerator: "gaudi2", image: "mine:1.4.2" },
  );
  assert.ok(ok);
  assert.deepEqual(stack, {
    pools: { gaudi: { accelerator: "gaudi2", nodes: ["gaudi-01"] } },
    graphs: {
      chat: {
        model: "Qwen/Qwen3-0.6B",
        image: "mine:1.4.2",
        topology: "3P1D",
        router: "kv",
        args: ["--enforce-eager"],
        env: { DYN_LOG: "debug" },
        maxModelLen: 8192,
        dtype: "float16",
        prefill: { args: ["--seed", "1"] },
        decode: { args: ["--seed", "2"], tensorParallel: 2, prefixCaching: false },
        frontend: { replicas: 2, env: { DYN_LOG: "debug" } },
      },
    },
  });
});

test("a dump of live v1beta1 objects imports, in their namespace and on their cards", () => {
  const main = {
    name: "main",
    image: "mine:latest",
    command: ["python3", "-m", "dynamo.vllm"],
    args: ["--model", "$(MODEL)"],
    env: [{ name: "MODEL", value: "/models/small" }],
    resources: { limits: { "habana.ai/gaudi": 1 }, requests: { memory: "20G" } },
    volumeMounts: [{ name: "weights", mountPath: "/models" }],
    livenessProbe: null,
  };
  const spec = {
    containers: [main, { name: "logs", image: "shipper:1" }],
    volumes: [{ name: "weights", persistentVolumeClaim: { claimName: "weights" } }],
    nodeSelector: { rack: "a" },
    tolerations: [{ key: "lab", operator: "Exists", effect: "NoSchedule" }],
  };
  const item = (name: string) => ({
    kind: "DynamoGraphDeployment",
    metadata: {
      name,
      namespace: "llm",
      uid: "1",
      annotations: { "kubectl.kubernetes.io/last-applied-configuration": "{}" },
    },
    spec: {
      components: [{ name: "w", type: "worker", replicas: 5, runtimeVersionOverride: "1.1.0", podTemplate: { spec } }],
    },
    status: { state: "successful" },
  });
  const long = "a-name-that-is-far-too-long";
  const { stack, plan, said } = imported({ kind: "List", items: [item(`${long}-1`), item(`${long}-2`)] });
  assert.ok(plan.ok, said);
  assert.deepEqual([stack.namespace, stack.existingNamespace], ["llm", true]);
  assert.deepEqual(stack.pools.gaudi, {
    accelerator: "gaudi3",
    nodes: 2,
    selector: { rack: "a" },
    taints: ["lab:NoSchedule"],
  });
  assert.deepEqual(Object.keys(stack.graphs), ["a-name-that-is-far-too", "a-name-that-is-far-too-2"]);
  assert.deepEqual(stack.graphs["a-name-that-is-far-too"], {
    model: "/models/small",
    image: "mine:latest",
    dynamo: "1.1.0",
    topology: "5A",
    mounts: { "/models": { claim: "weights" } },
    memory: "19074Mi",
    pod: { containers: [{ name: "logs", image: "shipper:1" }] },
  });
  assert.doesNotMatch(said, /status|uid|annotations|livenessProbe/);
});

test("a script is read as a shell would read it", () => {
  const script = `set -e; export LEVEL=3; EXTRA="--seed 4"; FLAGS=(--download-dir 'a b')
    cd /work && SIDE=x exec python3 -m dynamo.vllm --model "\${MODEL:-Qwen/Qwen3-8B}" $EXTRA \\
      "\${FLAGS[@]}" --hf-overrides '{"a": "$B"}' --served-model-name $NAME --host $(hostname -i) 2>&1 | tee log`;
  const { stack, said } = imported(alpha({ W: scripted(script, { envs: [{ name: "NAME", value: "small" }] }) }));
  const { image, ...graph } = stack.graphs.chat;
  assert.deepEqual(graph, {
    model: "Qwen/Qwen3-8B",
    servedName: "small",
    args: ["--seed", "4", "--download-dir", "a b", "--hf-overrides", '{"a": "$B"}'],
    env: { LEVEL: "3", SIDE: "x" },
  });
  assert.match(said, /rest of its script.*cd, tee/);
  assert.match(said, /Left out --host: only the running pod knows/);
});

test("any quoted word survives a script", async () => {
  const word = fc.string({ unit: fc.constantFrom(..."a $'\"\\`\n;&|*(){}#é") });
  await fc.assert(
    fc.property(fc.array(word), (words) => {
      const script = ["run", ...words].map((each) => `'${each.replaceAll("'", "'\\''")}'`).join(" ");
      assert.deepEqual(readScript(script, () => undefined).steps[0]?.words, ["run", ...words]);
    }),
    { seed: 6, numRuns: 200 },
  );
});

test("the user's own program keeps its shell only where it needs one", () => {
  const own = (script: string) => scripted(script, { resources: {} });
  const { components } = imported(alpha({ Plain: own("python3 a.py 'b c'"), Piped: own("a | b > $HOME/c") })).stack
    .graphs.chat;
  assert.deepEqual(components, {
    plain: { command: ["python3", "a.py", "b c"] },
    piped: { command: ["/bin/sh", "-c", "a | b > $HOME/c"] },
  });
});

test("nothing is dropped in silence", () => {
  const envs = ["NCCL_DEBUG", "DYN_NAMESPACE", "HF_HOME", "NATS_SERVER"].map((name) => ({ name, value: "x" }));
  const connector = { kv_connector: "LMCacheConnectorV1" };
  const args = [
    ...model,
    "--disable-log-requests",
    "--request-plane",
    "nats",
    "--kv-transfer-config",
    JSON.stringify(connector),
  ];
  const service = {
    envs,
    replicas: 0,
    ingress: { enabled: true },
    tomorrow: 1,
    resources: { limits: { gpu: "4", custom: { "rdma/ib": "1" } } },
  };
  const { said, ok, yaml } = imported([
    alpha(
      { W: worker(args, service, { startupProbe: { periodSeconds: 1 } }), Scaler: { componentType: "planner" } },
      { restart: { id: "1" } },
    ),
    { kind: "HTTPRoute", metadata: { name: "door" } },
  ]);
  assert.ok(ok, said);
  const left = [
    ...envs.map(({ name }) => name),
    "--disable-log-requests",
    "--request-plane",
    "LMCacheConnectorV1",
    "no replicas",
    "ingress",
    "tomorrow",
  ];
  for (const each of [...left, "4 cards", "rdma/ib", "startupProbe", "Scaler", "restart", "HTTPRoute door"]) {
    assert.ok(said.includes(each), each);
    assert.ok(!yaml.includes(each), each);
  }
});

test("a secret in a manifest reaches neither the stack nor a note", () => {
  const secret = `hf_${"s".repeat(30)}`;
  const envs = ["HF_TOKEN", "DB_PASSWORD", "INNOCENT"].map((name) => ({ name, value: secret }));
  const { yaml, said, stack } = imported([
    alpha({
      W: scripted(`python3 -m dynamo.vllm ${model.join(" ")} --hf-token $HF_TOKEN --api-key ${secret}`, { envs }),
    }),
    { kind: "Secret", metadata: { name: "keys" }, stringData: { key: secret } },
  ]);
  assert.ok(!(yaml + said).includes(secret));
  assert.deepEqual(
    [stack.huggingFace.token, stack.graphs.chat.secretEnv],
    ["hf_token", { DB_PASSWORD: "db_password" }],
  );
  assert.match(said, /tandem:secrets\.db_password/);
});

test("what a stack cannot say is refused with the reason", () => {
  const engine = (name: string, service = {}) =>
    worker(model, service, { command: ["python3", "-m", `dynamo.${name}`] });
  const refused: [services: object, reason: RegExp, options?: Options][] = [
    [{ W: engine("trtllm") }, /TensorRT-LLM, which needs CUDA/],
    [{ W: engine("sglang") }, /sglang on XPU cards, and not on Gaudi 3/, { accelerator: "gaudi3" }],
    [{ W: engine("mine", { multinode: { nodeCount: 2 } }) }, /only for vLLM/],
    [{ A: engine("sglang"), B: worker([]) }, /B runs another engine than sglang/],
    [{ W: worker(["--model", "${MODEL}"]) }, /template.*envsubst/],
    [{ W: worker([...model, "--is-prefill-worker"]) }, /no worker that decodes/],
    [{ W: scripted("python3 -m dynamo.vllm --model $WHICH") }, /--model from \$WHICH/],
    [{ W: scripted("if a; then python3 -m dynamo.vllm --model a/b; fi") }, /under a condition/],
    [{ W: worker([]) }, /name no model/],
    [{ F: { componentType: "frontend" } }, /no worker/],
    [{ W: worker(model, { replicas: "many" }) }, /spec\.services\.W\.replicas/],
  ];
  for (const [services, reason, options] of refused) {
    const { ok, yaml, said } = imported(alpha(services), options);
    assert.deepEqual([ok, yaml], [false, ""]);
    assert.match(said, reason);
  }
});

test("a refused deployment, or a stack that does not plan, fails the import and still prints the rest", () => {
  const mixed = imported([alpha({ W: worker(model) }), alpha({}, { backendFramework: "trtllm" }, "cuda")]);
  assert.deepEqual([mixed.ok, Object.keys(mixed.stack.graphs)], [false, ["chat"]]);
  const large = imported(alpha({ W: worker(["--model", "Qwen/Qwen3-32B"]) }), { accelerator: "b60" });
  assert.deepEqual([large.ok, large.stack.graphs.chat.model], [false, "Qwen/Qwen3-32B"]);
  assert.match(large.said, /\[model-fit\]/);
});

test("a file that is not a manifest gets its place and a remedy", () => {
  const fails = (text: string, message: RegExp) => assert.throws(() => importFiles([saved("bad.yaml", text)]), message);
  fails("", /no DynamoGraphDeployment/);
  fails("a: 1\nb: c: d\n", /bad\.yaml:2: .*Check the YAML/);
  fails("{{- if .Values.on }}\na: 1\nb: 2\n", /Helm template/);
  fails("a:\n${BLOCK}\n  b: 2\n", /envsubst/);
  fails("a: &a [*a]\n", /aliases cannot be expanded/);
});
