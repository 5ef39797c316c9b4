import assert from "node:assert/strict";
import { test } from "node:test";
import * as fc from "fast-check";
import type { Container } from "../../plan/types/pods.ts";
import {
  assertHas,
  type Changes,
  planWith,
  type Pod,
  podOf,
  processOf,
  writeFiles,
  xpuPool,
} from "../support/planned.ts";

const steps = ({ spec }: Pod) => (spec.initContainers ?? []).map(({ name }) => name);
const step = ({ spec }: Pod, name: string) => spec.initContainers?.find((each) => each.name === name) as Container;
function volumeAt({ main, spec }: Pod, path: string) {
  const mount = main.volumeMounts?.find(({ mountPath }) => mountPath === path);
  return spec.volumes?.find(({ name }) => name === mount?.name);
}

test("a worker asks for its card's resource, on its pool's nodes, and is never privileged", () => {
  const cards = [
    ["gaudi2", "habana.ai/gaudi", ["SYS_NICE"]],
    ["b60", "gpu.intel.com/xe", undefined],
    ["max1100", "gpu.intel.com/i915", undefined],
  ] as const;
  for (const [accelerator, resource, add] of cards) {
    const pool = {
      accelerator,
      groups: [991],
      otherGpus: false,
      runtimeClass: "cards",
      taints: ["team=ml:NoSchedule"],
    };
    const { main, spec } = podOf({ pool });
    assert.deepEqual(main.resources?.limits, { [resource]: "1" });
    assertHas(main.securityContext, { privileged: undefined, allowPrivilegeEscalation: false });
    assertHas(main.securityContext?.capabilities, { drop: ["ALL"], add });
    assertHas(spec.securityContext, { supplementalGroups: [991] });
    assertHas(spec, {
      runtimeClassName: "cards",
      nodeSelector: { "tandem/pool": "tandem-lab.cards" },
      tolerations: [
        { key: resource, operator: "Exists" },
        { key: "team", operator: "Equal", value: "ml", effect: "NoSchedule" },
      ],
    });
  }
  assert.equal(planWith({ pool: xpuPool }).podSecurity, "restricted");
});

test("each pool installs the plugins of its cards, unless they are somebody else's", () => {
  const names = (pool: Changes["pool"]) => planWith({ pool }).pools[0]?.plugins.map(({ name }) => name);
  assert.deepEqual(names({}), ["gaudi", "gaudi-metrics"]);
  assert.deepEqual(names({ allocation: "dra", rdma: {} }), ["gaudi-dra", "gaudi-metrics", "rdma"]);
  assert.deepEqual(names({ ...xpuPool, allocation: "dra" }), ["gpu-dra"]);
  assert.deepEqual(names({ installPlugins: false, rdma: {} }), []);
  assert.deepEqual(planWith({ pool: xpuPool }).pools[0]?.plugins[0]?.args, ["-allow-ids=0xe211", "-bypath=all"]);
  assertHas(planWith({ pool: { nodes: null, borrow: { cards: 2, from: "staging" } } }).pools[0], {
    cards: 2,
    plugins: [],
    nodesToLabel: [],
    placement: planWith({ stack: { namespace: "staging" } }).pools[0]?.placement,
  });
});

test("with DRA, a worker claims its cards instead", () => {
  const { main, spec } = podOf({ pool: { allocation: "dra" }, graph: { tensorParallel: 2 } });
  assertHas(main.resources, { claims: [{ name: "cards" }], limits: undefined });
  assert.deepEqual(spec.resourceClaims, [{ name: "cards", resourceClaimTemplateName: "cards-2-cards" }]);
});

test("shared memory is 8Gi, another size, or off, and huge pages come only when asked for", () => {
  const size = (sharedMemory?: unknown) =>
    volumeAt(podOf({ graph: { sharedMemory } }), "/dev/shm")?.emptyDir?.sizeLimit;
  assert.deepEqual([size(), size("80Gi"), size("off")], ["8Gi", "80Gi", undefined]);
  assertHas(podOf({ graph: { hugePages: "4Gi" } }).main.resources?.limits, { "hugepages-2Mi": "4Gi" });
});

test("host memory covers a host buffer as large as the card's KV cache, and offloaded blocks", () => {
  const reserved = (graph: Changes["graph"]) =>
    parseInt(podOf({ pool: { rdma: {} }, graph }).main.resources?.requests?.memory ?? "");
  const kvGiB = planWith({}).graphs[0]?.roles[1]?.memory?.kvGiB ?? 0;
  assert.ok(kvGiB > 50);
  assert.ok(Math.abs(reserved({}) - reserved({ kvTransfer: "direct" }) - kvGiB) <= 1);
  assert.equal(reserved({ kvOffloadGiB: 16 }) - reserved({}), 16);
  assert.equal(reserved({ memory: "3Gi" }), 3);
});

test("one budget sets the start-up probe, and one missed probe restarts nothing", () => {
  const { startupProbe, livenessProbe } = podOf({ graph: { startupTimeout: "3h" } }).main;
  assert.equal((startupProbe?.periodSeconds ?? 0) * (startupProbe?.failureThreshold ?? 0), 3 * 3600);
  assert.ok((livenessProbe?.failureThreshold ?? 0) >= 3);
});

test("all pods of a generation share an exact namespace and the same planes, and have a writable home", () => {
  const changes = { stack: { huggingFace: { token: "hub", mirror: "https://hub.example.com" } } };
  const generation = planWith(changes).graphs[0]?.generation;
  for (const pod of ["frontend", "prefill", "decode"].map((role) => podOf(changes, role))) {
    assertHas(pod.env, {
      DYN_NAMESPACE: `tandem-lab-chat-${generation}`,
      DYN_NAMESPACE_PREFIX: undefined,
      DYN_DISCOVERY_BACKEND: "etcd",
      DYN_REQUEST_PLANE: "tcp",
      DYN_EVENT_PLANE: "nats",
      HF_TOKEN: "<tandem-secrets/hub>",
      HF_ENDPOINT: "https://hub.example.com",
    });
    assert.ok(volumeAt(pod, pod.env.HOME ?? "")?.emptyDir);
  }
  assert.equal(podOf({ stack: { etcd: { members: 3 } } }).env.ETCD_ENDPOINTS?.split(",").length, 3);
  assertHas(podOf({ stack: { discovery: "kubernetes" } }).env, {
    ETCD_ENDPOINTS: undefined,
    POD_UID: "<metadata.uid>",
  });
});

test("a worker checks its card before it downloads to the cache that it then reads", () => {
  const revision = "a".repeat(40);
  const claimed = podOf({ stack: { cache: { claim: "models", size: "1Ti" } }, graph: { revision } });
  assert.deepEqual(steps(claimed), ["check-card", "download"]);
  assert.deepEqual(step(claimed, "check-card").resources?.limits, { ...claimed.main.resources?.limits, memory: "8Gi" });
  const download = processOf(step(claimed, "download"));
  assert.deepEqual(download.argv.slice(3, 7), ["Qwen/Qwen3-0.6B", revision, "weights", "/shared-cache/huggingface"]);
  assert.equal(claimed.flag("--revision"), revision);
  assert.equal(download.env.HF_HUB_CACHE, claimed.env.HF_HUB_CACHE);
  assert.equal(volumeAt(claimed, "/shared-cache")?.persistentVolumeClaim?.claimName, "models");

  const onHost = podOf({ stack: { cache: { hostPath: "/srv/cache" } } });
  assert.deepEqual(steps(onHost), ["check-card", "own-cache", "download"]);
  assert.equal(volumeAt(onHost, "/cache")?.hostPath?.path, "/srv/cache");
});

test("a local model is never downloaded, and a frontend mounts it only where it reads the tokenizer itself", () => {
  const graph = { model: "/models/qwen", mounts: { "/models": { claim: "weights" } } };
  const stack = { cache: { claim: "models", size: "1Ti" } };
  assert.deepEqual(steps(podOf({ graph, stack })), ["check-card"]);
  assert.ok(volumeAt(podOf({ graph }), "/models"));
  assert.ok(volumeAt(podOf({ graph: { ...graph, dynamo: "1.3" } }, "frontend"), "/models"));
  assert.equal(volumeAt(podOf({ graph }, "frontend"), "/models"), undefined);
});

test("a corporate proxy and its CA reach the download, and cluster addresses bypass it", () => {
  const caFile = writeFiles({ "ca.pem": "-----BEGIN CERTIFICATE-----\n" });
  const httpProxy = { url: "http://proxy:3128", noProxy: [".corp"], caFile };
  const pod = podOf({ stack: { httpProxy }, graph: { revision: "abc" } });
  for (const { env } of [pod, processOf(step(pod, "download"))]) {
    assertHas(env, { HTTPS_PROXY: httpProxy.url, https_proxy: httpProxy.url, SSL_CERT_FILE: "/etc/tandem-ca/ca.crt" });
    for (const host of ["127.0.0.1", ".svc", "10.0.0.0/8", ".corp"]) assert.ok(env.NO_PROXY?.split(",").includes(host));
  }
  assert.ok(volumeAt(pod, "/etc/tandem-ca")?.configMap);
});

test("a pod patch merges named items, and replaces other lists", () => {
  const tolerations = [{ operator: "Exists" }];
  const containers = [
    { name: "main", env: [{ name: "A", value: "1" }] },
    { name: "side", image: "side:1" },
  ];
  const pod = podOf({ graph: { decode: { pod: { containers, tolerations, hostIPC: true } } } });
  assertHas(pod.spec, { tolerations, hostIPC: true });
  assertHas(pod.env, { A: "1", DYN_EVENT_PLANE: "nats" });
  assert.deepEqual(
    pod.spec.containers.map(({ name }) => name),
    ["main", "side"],
  );
});

test("any text in args and env reaches the process as typed", async () => {
  const piece = fc.constantFrom("$", "$$", "(", ")", "HOME", "$(HOME)", "${HOME}", "'", '"', "\\", "\n", " ", "é", "`");
  await fc.assert(
    fc.property(fc.string({ unit: piece }), (text) => {
      const { argv, env } = podOf({ graph: { args: ["--download-dir", text], env: { TEXT: text } } });
      assert.deepEqual([argv.at(-1), env.TEXT], [text, text]);
    }),
    { seed: 1 },
  );
});

const generationOf = (changes: Changes) => planWith(changes).graphs.find(({ name }) => name === "chat")?.generation;

test("whatever the pods must agree on makes a new generation", () => {
  const graphs = [
    ...[{ image: "example.com/dynamo:1.4.3" }, { model: "Qwen/Qwen3-8B" }, { revision: "abc" }, { servedName: "chat" }],
    ...[
      { topology: "2A" },
      { router: "kv" },
      { maxModelLen: 512 },
      { decode: { tensorParallel: 2 } },
      { dynamo: "1.3" },
    ],
    ...[{ args: ["--a"] }, { env: { A: "1" } }, { frontend: { env: { A: "1" } } }, { pod: { hostIPC: true } }],
  ];
  const stacks = [{ discovery: "kubernetes" }, { etcd: { members: 3 } }, { nats: { servers: 3 } }];
  const all = [{}, ...graphs.map((graph) => ({ graph })), ...stacks.map((stack) => ({ stack }))];
  assert.equal(new Set(all.map(generationOf)).size, all.length);
});

test("counts, access, neighbours and the order of keys make no new generation", () => {
  const same: Changes[] = [
    { graph: { topology: "3P5D", frontend: { replicas: 2 }, proxy: { replicas: 2 } } },
    { graph: { apiKeys: ["a", "b"], expose: { type: "LoadBalancer", tlsSecret: "tls" } } },
    { graph: { tensorParallel: 1, router: "round-robin", pool: "cards" } },
    { pool: { nodes: ["three"], hourlyUsdPerNode: 10 } },
    { stack: { protect: true, allow: ["downtime"], graphs: { another: { engine: "mocker", model: "a/b" } } } },
  ];
  for (const changes of same) assert.equal(generationOf(changes), generationOf({}), JSON.stringify(changes));

  const inOrder = (names: string[], engine: string) => {
    const map = (entry: (name: string) => [string, unknown]) => Object.fromEntries(names.map(entry));
    const models = map((name) => [name, `/${name}`]);
    const mounts = map((name) => [`/${name}`, { claim: name }]);
    const env = map((name) => [name, "1"]);
    return generationOf({ graph: { engine, topology: "1A", env, mounts, lora: models, swapModels: models } });
  };
  for (const engine of ["vllm", "vllm-serve", "vllm-swap"]) {
    assert.equal(inOrder(["a", "b"], engine) ?? "unplanned", inOrder(["b", "a"], engine), engine);
  }
});

test("a frontend's start-up probe finds a model that is named after its folder", () => {
  const local = { dynamo: "1.6.1", model: "/models/qwen", mounts: { "/models": { hostPath: "/srv/models" } } };
  const probeOf = (graph: object) => podOf({ graph }, "frontend").main.startupProbe;
  assert.equal(probeOf({ ...local, servedName: "qwen" })?.httpGet?.path, "/v1/models/qwen/ready");
  assert.equal(probeOf(local)?.exec?.command.at(-1), "/models/qwen");
});
