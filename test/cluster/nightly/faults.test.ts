// Pods killed under load, on the shape that production has; and what Prometheus sees of it.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { Agent } from "node:http";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { before, test } from "node:test";
import { parse, stringify } from "yaml";
import { prometheus } from "../../../dev/sandbox/checkers.ts";
import { nodeAddress } from "../../../dev/sandbox/cluster/addresses.ts";
import { loadNatsExporter } from "../../../dev/sandbox/images.ts";
import { crash, killMain, peersOf, restarted } from "../../support/container.ts";
import { eventually, isReady, LiveStack, mockerGraph, restartsOf, start } from "../../support/live-stack.ts";
import { streamChat, underLoad, withoutLoss } from "../../support/load.ts";

let stack;
let chat;
// A mocker that gets a request as it stops can hang until its time to drain is over.
const production = mockerGraph({
  topology: "2P2D",
  drainTimeout: "30s",
  frontend: { replicas: 2 },
  proxy: { replicas: 2 },
});

/** Removes a pod with no grace, as the loss of its node would. Returns once its successor is ready. */
async function lose(component, index = 0) {
  const pods = await stack.pods(component);
  const { metadata } = pods[index];
  await stack.kubectl("delete", "pod", metadata.name, "--grace-period=1", "--wait=false");
  await killMain(pods[index]).catch(() => {});
  await eventually(
    `another ${component}`,
    async () =>
      (await stack.pods(component)).filter((pod) => isReady(pod) && pod.metadata.uid !== metadata.uid).length ===
      pods.length,
  );
}

const workerRestarts = async () => (await stack.pods("prefill,decode")).reduce((sum, pod) => sum + restartsOf(pod), 0);

before(async () => {
  await loadNatsExporter();
  stack = await LiveStack.create("faults");
  await stack.up({ graphs: { chat: mockerGraph() }, monitoring: { namespace: "monitoring" } });
  chat = await stack.endpoint("chat");
});

test("Prometheus scrapes every part, and knows every metric that the dashboard and the alerts name", async (t) => {
  const needHardwareOrVllm = [
    "habanalabs_utilization",
    "kube_pod_container_status_restarts_total",
    "vllm:nixl_bytes_transferred_sum",
    "vllm:nixl_num_failed_transfers_total",
    "vllm:nixl_num_kv_expired_reqs_total",
    "vllm:nixl_xfer_time_seconds_bucket",
  ];
  const files = Object.assign({}, ...(await stack.list("configmaps")).map(({ data }) => data));
  const config = parse(files["scrape.yaml"]);
  config.scrape_configs[0].kubernetes_sd_configs[0].kubeconfig_file = process.env.KUBECONFIG;
  const [configFile, rules] = ["prometheus.yaml", "alerts.yaml"].map((name) => join(stack.folder, name));
  writeFileSync(rules, files["alerts.yaml"]);
  writeFileSync(configFile, stringify({ global: { scrape_interval: "1s" }, rule_files: [rules], ...config }));

  const { child, done } = start(
    [
      await prometheus(),
      `--config.file=${configFile}`,
      "--storage.tsdb.path=metrics",
      "--web.listen-address=127.0.0.1:19090",
    ],
    { cwd: stack.folder },
  );
  t.after(() => child.kill());
  const ask = (query) =>
    fetch(`http://127.0.0.1:19090/api/v1/query?${new URLSearchParams({ query })}`).then((reply) => reply.json());
  const scraped = await eventually("five targets", async () => {
    if (child.exitCode !== null) assert.fail((await done).output);
    const targets = (await ask("up == 1").catch(() => undefined))?.data?.result;
    return targets?.length === 5 && targets;
  });
  assert.deepEqual(scraped.map(({ metric }) => metric.component).sort(), [
    "decode",
    "etcd",
    "frontend",
    "nats",
    "prefill",
  ]);

  const { panels } = JSON.parse(files[`tandem-${stack.namespace}.json`]);
  const queries = [...panels.flatMap(({ targets }) => targets), ...parse(files["alerts.yaml"]).groups[0].rules].map(
    ({ expr }) => expr,
  );
  for (const query of queries) assert.equal((await ask(query)).status, "success", query);
  const missing = [];
  for (const name of new Set(queries.flatMap((query) => query.match(/[\w:]+(?={)/g)))) {
    if ((await ask(`${name}{stack="${stack.namespace}"}`)).data.result.length === 0) missing.push(name);
  }
  assert.deepEqual(missing.sort(), needHardwareOrVllm);
});

test("a single etcd that restarts empty is recovered from with no human step", async (t) => {
  await underLoad(t, chat, async () => {
    await lose("etcd");
    await eventually("the workers to restart", async () =>
      (await stack.pods("frontend,prefill,decode")).every((pod) => restartsOf(pod) > 0 && isReady(pod)),
    );
    await eventually("an answer", async () => (await streamChat(chat)) === undefined);
  });
  assert.equal((await stack.tandem("check")).code, 0);
});

test("going from one etcd and one NATS to three of each loses no request", async (t) => {
  await withoutLoss(t, chat, () =>
    stack.up({ graphs: { chat: production }, etcd: { members: 3 }, nats: { servers: 3 }, monitoring: undefined }),
  );
  assert.deepEqual(
    (await stack.list("statefulsets")).map(({ status }) => status.readyReplicas),
    [3, 3],
  );
  const [{ metadata, status }] = await stack.pods("nats");
  const { meta_cluster: jetStream } = await (await fetch(`http://${status.podIP}:8222/jsz`)).json();
  assert.deepEqual([jetStream.cluster_size, typeof jetStream.leader], [3, "string"]);
  const [{ data }] = (await stack.list("secrets")).filter(({ data }) => data.password);
  assert.ok(!(await stack.kubectl("logs", metadata.name)).includes(atob(data.password)));
});

test("losing the leader of three etcd members fails no request and restarts no worker", async (t) => {
  const leads = async ({ status }) =>
    /^etcd_server_is_leader 1/m.test(await (await fetch(`http://${status.podIP}:2381/metrics`)).text());
  const leader = (await Promise.all((await stack.pods("etcd")).map(leads))).indexOf(true);
  await withoutLoss(t, chat, async () => {
    await lose("etcd", leader);
    // Longer than a lease, which is when a worker would give up.
    await sleep(32_000);
  });
  assert.equal(await workerRestarts(), 0);
});

test("losing one of three NATS servers fails no request", (t) => withoutLoss(t, chat, () => lose("nats")));

for (const component of ["decode", "prefill"]) {
  test(`a ${component} worker that is killed fails no request`, (t) =>
    withoutLoss(t, chat, () => crash(stack, component)));
}

/** Opens long streams until a pod holds some of them and not all. `failures` grows as they fail. */
async function holdStreams(t, pod) {
  const agent = new Agent();
  t.after(() => agent.destroy());
  const failures = [];
  // The kubelet's probes come from the same address as this test.
  const carriesStream = ({ address, port }) =>
    address !== nodeAddress ||
    Object.values(agent.sockets)
      .flat()
      .some(({ localPort }) => localPort === port);
  for (let open = 1; open <= 64; open++) {
    await new Promise<void>((onStart, reject) =>
      streamChat(chat, { agent, tokens: 8000, onStart }).then((failure) => {
        if (failure) failures.push(failure);
        reject(failure);
      }),
    );
    const held = (await peersOf(pod, 8000)).filter(carriesStream).length;
    if (held > 0 && held <= open - 2) return { open, held, failures };
  }
  assert.fail("The streams did not spread over the pods.");
}

for (const component of ["frontend", "proxy"]) {
  test(`a ${component} that is killed fails only the streams that it held, and returns by itself`, async (t) => {
    const [pod] = await stack.pods(component);
    const { open, held, failures } = await holdStreams(t, pod);
    await killMain(pod);
    // Each on a connection of its own, while the Service still counts on the dead pod.
    const newcomers = Promise.all(Array.from({ length: 16 }, () => streamChat(chat, { agent: false, tokens: 1 })));
    await withoutLoss(t, chat, () => restarted(stack, pod));
    assert.deepEqual((await newcomers).filter(Boolean), []);
    t.diagnostic(`it held ${held} of ${open} streams, and ${failures.length} failed`);
    assert.ok(failures.length > 0 && failures.length <= held, failures.join("\n"));
  });
}

test("deleting one pod of each kind fails no request", async (t) => {
  const kinds = ["proxy", "frontend", "prefill", "decode", "etcd", "nats"];
  const count = (await stack.pods(kinds.join())).length;
  const names = await Promise.all(kinds.map(async (kind) => (await stack.pods(kind))[0].metadata.name));
  await withoutLoss(t, chat, async () => {
    await stack.kubectl("delete", "pods", ...names);
    await eventually("their successors", async () => (await stack.pods(kinds.join())).filter(isReady).length === count);
  });
});

test("moving to Kubernetes discovery loses no request, and removes etcd with its volumes", async (t) => {
  await withoutLoss(t, chat, () => stack.up({ graphs: { chat: mockerGraph() }, discovery: "kubernetes" }));
  assert.deepEqual(await stack.pods("etcd"), []);
  await eventually("the claims to go", async () => (await stack.list("persistentvolumeclaims")).length === 0);
  assert.ok((await stack.list("dynamoworkermetadatas")).length >= 2);
  await stack.destroy();
});
