// Every pod of a generation loads one commit of its model. The nightly cluster tests run this with the real huggingface_hub.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { promisify } from "node:util";
import { SimulatedStack } from "../support/simulated-pulumi.ts";
import { planWith, podOf, podsOf, processOf, vllmServe, writeFiles, xpuPool } from "../support/planned.ts";

const [first, second] = ["1", "2"].map((digit) => digit.repeat(40));
const repo = "models--Qwen--Qwen3-0.6B";
const downloadOf = ({ spec }) => spec.initContainers?.find(({ name }) => name === "download");

test("each engine that takes a revision is told the generation's commit, unless the settings name one", () => {
  const engines = [
    [{}, ["prefill", "decode"]],
    [{ graph: { revision: "v1.0" } }, ["decode"]],
    [{ graph: vllmServe }, ["worker"]],
    [{ graph: { engine: "sglang" }, pool: xpuPool }, ["prefill", "decode"]],
    [{ graph: { topology: "1A", tensorParallel: 16, nodesPerWorker: 2 } }, ["worker"]],
  ];
  for (const [changes, roles] of engines) {
    const pin = `<chat-pins/${planWith(changes).graphs[0].generation}.commit>`;
    const pods = roles.flatMap((role) => podsOf(changes, role));
    assert.ok(pods.length >= roles.length);
    for (const pod of pods)
      assert.deepEqual([pod.flag("--revision"), processOf(downloadOf(pod)).env.TANDEM_MODEL_COMMIT], [pin, pin]);
  }
  const fixed = podOf({ graph: { revision: first } });
  assert.deepEqual([fixed.flag("--revision"), JSON.stringify(fixed.spec).includes("chat-pins")], [first, false]);
});

test("the download reaches the Hub by whatever the engine was given, and gets no other secret", () => {
  const envFrom = [{ secretRef: { name: "hub" } }];
  const mount = { name: "ca", mountPath: "/etc/corp" };
  const pod = podOf({
    stack: { allow: ["floating-image", "managed-env"] },
    graph: {
      env: { HF_ENDPOINT: "https://hub.example.com", SSL_CERT_FILE: "/etc/corp/ca.pem" },
      secretEnv: { HF_TOKEN: "hub", LICENCE: "licence" },
      pod: {
        volumes: [{ name: "ca", configMap: { name: "corp" } }],
        containers: [{ name: "main", envFrom, volumeMounts: [mount] }],
      },
    },
  });
  const download = downloadOf(pod);
  const { env } = processOf(download);
  for (const name of ["HF_ENDPOINT", "SSL_CERT_FILE", "HF_TOKEN"]) assert.equal(env[name], pod.env[name] ?? "none");
  assert.deepEqual([env.LICENCE, download.envFrom, download.volumeMounts.at(-1)], [undefined, envFrom, mount]);
});

const fakeHub = `
import os, pathlib, types
def say(line):
    open(__file__ + ".calls", "a").write(line + "\\n")
class HfApi:
    def model_info(self, model, revision, timeout):
        if "MAIN" not in os.environ:
            raise OSError("no route to the Hub")
        return types.SimpleNamespace(sha=revision if len(revision) == 40 else os.environ["MAIN"])
def snapshot_download(model, revision, cache_dir, ignore_patterns):
    say(f"{revision} to {pathlib.Path(cache_dir).name}")
    snapshot = pathlib.Path(cache_dir, "${repo}", "snapshots", revision)
    snapshot.mkdir(parents=True, exist_ok=True)
    (snapshot / "config.json").write_text(revision)
`;

/** A cache, and a way to start a pod on it. A start gives the commit that the pod reports and the one that it loads. */
function cache(graph = {}) {
  const module = writeFiles({ "huggingface_hub.py": fakeHub });
  const root = dirname(module);
  const [program, ...args] = processOf(downloadOf(podOf({ graph }))).argv;
  async function start(env) {
    const home = mkdtempSync(join(root, "pod-"));
    const local = args.map((arg) => arg.replace(/^\/cache/, root).replace("/dev/termination-log", `${home}/report`));
    const own = { PATH: process.env.PATH, PYTHONPATH: root, HF_HUB_CACHE: `${home}/hub` };
    await promisify(execFile)(program, local, { env: { ...own, ...env } });
    const main = readFileSync(`${home}/hub/${repo}/refs/main`, "utf8");
    const loaded = readFileSync(`${home}/hub/${repo}/snapshots/${main}/config.json`, "utf8");
    return {
      reported: existsSync(`${home}/report`) ? readFileSync(`${home}/report`, "utf8") : undefined,
      loaded,
      home,
    };
  }
  const downloads = () => readFileSync(`${module}.calls`, "utf8").trim().split("\n");
  return { root, args, start, downloads };
}

test("pods that share a cache download once, and a pinned pod keeps its commit beside a newer generation", async () => {
  const { start, downloads } = cache();
  for (const { reported, loaded } of await Promise.all([1, 2, 3].map(() => start({ MAIN: first }))))
    assert.deepEqual([reported, loaded], [first, first]);
  const older = await start({ MAIN: second, TANDEM_MODEL_COMMIT: first });
  assert.equal((await start({ MAIN: second })).loaded, second);
  assert.equal(readFileSync(`${older.home}/hub/${repo}/refs/main`, "utf8"), first);
  assert.deepEqual(downloads(), [`${first} to hub`, `${second} to hub`]);
});

test("with no Hub, a pod takes what the cache has, other models too, and fails with the cause where it has nothing", async () => {
  const { root, start } = cache();
  await assert.rejects(start({}), /no route to the Hub/);
  const filled = `${root}/huggingface/hub`;
  for (const folder of [`${repo}/refs`, `${repo}/snapshots/${first}`, "models--a--draft"])
    mkdirSync(`${filled}/${folder}`, { recursive: true });
  writeFileSync(`${filled}/${repo}/refs/main`, first);
  writeFileSync(`${filled}/${repo}/snapshots/${first}/config.json`, first);
  const { reported, loaded, home } = await start({});
  assert.deepEqual([reported, loaded, existsSync(`${home}/hub/models--a--draft`)], [first, first, true]);
  rmSync(`${filled}/${repo}/refs`, { recursive: true });
  assert.equal((await start({ TANDEM_MODEL_COMMIT: first })).loaded, first);
});

test("a commit in the settings uses the files that an earlier version of Tandem has cached for it", async () => {
  const { root, args, start, downloads } = cache({ revision: first });
  const earlier = args.find((arg) => arg.startsWith("/cache/huggingface/pinned/"));
  mkdirSync(`${earlier.replace("/cache", root)}/${repo}`, { recursive: true });
  const { reported, loaded } = await start({ MAIN: second });
  assert.deepEqual([reported, loaded], [undefined, first]);
  assert.deepEqual(downloads(), [`${first} to ${earlier.split("/").at(-1)}`]);
});

const chat = (generation) => ({ chat: { generation, workers: { prefill: 1, decode: 2 } } });
const commitsIn = (cluster) => [...new Set(cluster.pods.flatMap(({ commit }) => commit ?? []))];

test("a generation keeps its commit through restarts, an up and a lost record, and the next takes the branch anew", async () => {
  const cluster = new SimulatedStack(4);
  cluster.commit = first;
  assert.deepEqual(await cluster.up(chat("old")), []);
  cluster.commit = second;
  for (const damage of [() => (cluster.pods = []), () => cluster.pins.clear(), () => cluster.pods.pop()]) {
    damage();
    assert.deepEqual(await cluster.up(chat("old")), []);
    assert.deepEqual(commitsIn(cluster), [first]);
  }
  assert.deepEqual(await cluster.up(chat("new")), []);
  assert.deepEqual([commitsIn(cluster), Object.keys(cluster.pins.get("chat"))], [[second], ["new"]]);
});

test("a branch that moves as a generation starts leaves it one commit, and a failed generation keeps none", async () => {
  const cluster = new SimulatedStack(4);
  cluster.commit = first;
  await cluster.up(chat("new"), { killAfter: 0 });
  cluster.pods.findLast(({ cards }) => cards).commit = second;
  cluster.faults.set("new", "mute");
  await cluster.up(chat("new"), { killAfter: 6 });
  assert.deepEqual(commitsIn(cluster), [first]);
  await cluster.advance(30);
  cluster.faults.clear();
  cluster.commit = second;
  assert.deepEqual(await cluster.up(chat("new")), []);
  assert.deepEqual(commitsIn(cluster), [second]);
});
