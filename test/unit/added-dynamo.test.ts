// The pods of a graph that names no image. test/images and test/vllm run them.
import assert from "node:assert/strict";
import { test } from "node:test";
import { workerImages } from "../../catalog/worker-images.ts";
import { assertHas, briefly, planWith, podOf, processOf, vllmServe, xpuPool } from "../support/planned.ts";

const noImage = (changes = {}) => ({ ...changes, graph: { image: null, ...changes.graph } });
const stepsOf = (pod) => (pod.spec.initContainers ?? []).map(({ name }) => name);
const stepOf = (pod) => pod.spec.initContainers.find(({ name }) => name === "add-dynamo");
const orderOf = (pod) => JSON.parse(processOf(stepOf(pod)).argv[3]);
const packagesOf = (pod) => orderOf(pod).requirements.map((line) => line.split(" ")[0]);
const mountsOf = (container) =>
  Object.fromEntries(container.volumeMounts.map(({ name, mountPath }) => [mountPath, name]));
const digest = `@sha256:${"0".repeat(64)}`;

test("each family runs its maker's image, with the wheels that it lacks", () => {
  const newer = ["ai-dynamo==1.6.1", "ai-dynamo-runtime==1.6.1", "redis==8.1.0"];
  const cases = [
    ["gaudi", {}, ["ai-dynamo==1.4.2", "ai-dynamo-runtime==1.4.2"], ["nixl==1.3.2", "nixl-cu12==1.3.2"]],
    ["xpu", xpuPool, newer, []],
    ["cpu", { accelerator: "cpu" }, newer, ["nixl==1.4.1", "nixl-cu12==1.4.1"]],
  ];
  for (const [family, pool, dynamo, nixl] of cases) {
    assert.deepEqual(briefly(planWith(noImage({ pool }))), [], family);
    for (const role of ["frontend", "prefill", "decode"]) {
      const pod = podOf(noImage({ pool }), role);
      assertHas(pod.main, { image: workerImages[family].image, workingDir: "/home/tandem" });
      assert.deepEqual(packagesOf(pod), role === "frontend" ? dynamo : [...dynamo, ...nixl]);
      assert.equal(pod.env.PYTHONPATH.split(":")[0], orderOf(pod).target);
      assert.equal(processOf(stepOf(pod)).argv.at(-1) === "nixl", role !== "frontend");
    }
  }
});

test("a worker that restarts keeps the build of Intel's image that its node has", () => {
  const { containers, initContainers } = podOf(noImage()).spec;
  for (const each of [...initContainers, ...containers]) assert.equal(each.imagePullPolicy, "IfNotPresent");
});

test("an image of one's own gets nothing added, also beside roles that do", () => {
  const own = podOf({ pool: xpuPool });
  assert.deepEqual(
    [stepsOf(own), own.env.PYTHONPATH, own.main.workingDir],
    [["check-card", "download"], undefined, undefined],
  );
  const mixed = noImage({ pool: xpuPool, graph: { decode: { image: "example.com/dynamo:1.6.1" } } });
  assert.deepEqual(stepsOf(podOf(mixed, "decode")), ["check-card", "download"]);
  assert.deepEqual(stepsOf(podOf(mixed, "prefill")), ["check-card", "add-dynamo", "download"]);
  const older = noImage({ pool: xpuPool, graph: { frontend: { image: "example.com/dynamo:1.4.2" } } });
  assert.deepEqual(briefly(planWith(older)), ["error mixed-versions graphs.chat.frontend.image"]);
});

test("the maker's image can be mirrored, or pinned by digest as floating-image advises", () => {
  const [advice] = planWith(noImage({ stack: { allow: [] } })).findings;
  const pinned = /Set image to (\S+)/.exec(advice.message)[1] + digest;
  for (const changes of [
    { graph: { image: pinned } },
    { graph: { image: workerImages.gaudi.image + digest } },
    noImage({ stack: { registry: { mirror: "mirror.example.com:5000/cache" } } }),
  ])
    assert.deepEqual(stepsOf(podOf(changes)), ["check-card", "add-dynamo", "download"]);
});

test("what the maker's image cannot do is refused, with the remedy", () => {
  const direct = { graph: { kvTransfer: "direct" }, pool: { rdma: {}, scaleOutPorts: false } };
  const cases = [
    [noImage(direct), "added-dynamo graphs.chat.kvTransfer", /kvTransfer: host/],
    [noImage({ graph: { dynamo: "1.6.1" } }), "added-dynamo graphs.chat.dynamo", /gets Dynamo 1.4.2/],
    [{ graph: { image: workerImages.xpu.image } }, "added-dynamo graphs.chat.image", /not built for Gaudi 3/],
    [{ pool: xpuPool, graph: { image: "vllm/vllm-openai-xpu:v0.27.1" } }, "required graphs.chat.image", /no Dynamo/],
    [noImage({ pool: { gaudiSoftware: "1.24.2" } }), "gaudi-software graphs.chat.image", /engine: vllm-serve/],
    [noImage({ stack: { registry: { pythonIndex: "/wheels" } } }), "python-index graphs.chat.mounts", /\/wheels/],
    [noImage({ graph: { mounts: { "/opt": { claim: "a" } } } }), "mount-path graphs.chat.mounts./opt", /hide/],
  ];
  for (const [changes, finding, message] of cases) {
    const errors = planWith(changes).findings.filter(({ level }) => level === "error");
    assert.deepEqual([...new Set(errors.map(({ rule, path }) => `${rule} ${path}`))], [finding]);
    assert.match(errors[0].message, message);
  }
  assert.ok(planWith(noImage({ ...direct, pool: { ...xpuPool, rdma: {} } })).ok);
});

test("Dynamo comes before the weights, and the frontend's own process cannot touch the cache", () => {
  for (const [cache, path, owning] of [
    [{ hostPath: "/srv/cache" }, "/cache", ["own-cache"]],
    [{ claim: "models" }, "/shared-cache", []],
  ]) {
    const [worker, frontend] = ["decode", "frontend"].map((role) => podOf(noImage({ stack: { cache } }), role));
    assert.deepEqual(stepsOf(worker), ["check-card", ...owning, "add-dynamo", "download"]);
    assert.deepEqual(stepsOf(frontend), [...owning, "add-dynamo"]);
    for (const pod of [worker, frontend]) {
      const volume = pod.spec.volumes.find(({ name }) => name === mountsOf(stepOf(pod))[path]);
      assert.equal(volume.hostPath?.path ?? volume.persistentVolumeClaim.claimName, Object.values(cache)[0]);
      assert.equal(orderOf(pod).cache, `${path}/wheels`);
      assert.equal(Object.values(mountsOf(pod.main)).includes(volume.name), pod === worker);
    }
  }
});

test("the step gets the proxy and the folder of wheels, and not the Hub's token or the models", () => {
  const stack = {
    httpProxy: { urlSecret: "proxy" },
    huggingFace: { token: "hub" },
    registry: { pythonIndex: "/site/wheels" },
  };
  const mounts = { "/site": { claim: "site" }, "/models": { claim: "models" } };
  const step = stepOf(podOf(noImage({ stack, graph: { mounts }, secrets: ["proxy", "hub"] }), "frontend"));
  assertHas(processOf(step).env, { HTTPS_PROXY: "<tandem-secrets/proxy>", HF_TOKEN: undefined });
  assert.deepEqual(["/site" in mountsOf(step), "/models" in mountsOf(step)], [true, false]);
});

test("a stack's own PYTHONPATH adds to Dynamo's and the image's", () => {
  const { env } = podOf(noImage({ graph: { env: { PYTHONPATH: "/mine" } } }));
  assert.equal(env.PYTHONPATH, "/mine:/opt/tandem-dynamo/packages:/usr/lib/habanalabs/");
});

test("vllm-serve's default image on Gaudi follows the nodes' software", () => {
  const imageFor = (gaudiSoftware) => podOf({ pool: { gaudiSoftware }, graph: vllmServe }, "worker").main.image;
  assert.match(imageFor(null), /1\.24\.1.*vllm-0\.24\.0/);
  assert.match(imageFor("1.24.2-481"), /1\.24\.2.*vllm-0\.30\.0.*:1\.24\.2-481$/);
});
