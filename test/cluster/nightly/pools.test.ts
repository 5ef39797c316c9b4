// The reference stacks on advertised cards, with the mocker in place of vLLM.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { images } from "../../../catalog/images.ts";
import { advertiseCards } from "../../../dev/sandbox/cards.ts";
import { model } from "../../../dev/sandbox/model.ts";
import { currentSandbox } from "../../../dev/sandbox/state.ts";
import { attempt, LiveStack, succeed, untilDrained } from "../../support/live-stack.ts";
import { streamChat, withoutLoss } from "../../support/load.ts";

const rehearsal = (settings = {}) => ({
  chat: { engine: "mocker", model: model.id, image: images.mocker, startupTimeout: "2m", ...settings },
});
const node = async () => JSON.parse(await succeed(["kubectl", "get", "node", "node1", "--output=json"]));
const limitsOf = async (stack) =>
  (await stack.pods("prefill,decode")).map(({ spec }) => [spec.nodeName, spec.containers[0].resources.limits]);

let gaudi;
let labels;

test("a mistyped node and somebody's namespace are named at preview, and refused before they are touched", async () => {
  await succeed(["kubectl", "create", "namespace", "team"]);
  const typo = await LiveStack.create("typo", {
    namespace: "team",
    pools: { gaudi: { accelerator: "gaudi3", nodes: ["nodel"] } },
  });
  const finding =
    /namespace \[foreign-namespace\][^]*pools\.gaudi\.nodes \[unknown-node\]\s+The cluster has no node nodel\. Did you mean node1\?/;
  assert.match(await typo.pulumi("preview"), finding);
  assert.match(await typo.failedUp(), finding);
  assert.doesNotMatch(await succeed(["kubectl", "get", "nodes", "--output=name"]), /nodel/);
});

test("a pool that advertises no card fails up early and says so; once it has cards, the same up passes", async () => {
  await succeed(["kubectl", "label", "node", "node1", "somebody=else"]);
  labels = (await node()).metadata.labels;
  gaudi = await LiveStack.create("gaudi", {
    extends: "stacks/gaudi-1p1d.yaml",
    pools: { gaudi: { nodes: ["node1"] } },
    graphs: rehearsal({ startupTimeout: "40s" }),
  });
  assert.match(await gaudi.failedUp(), /No node of pool gaudi advertises the habana\.ai\/gaudi that one worker needs/);

  await advertiseCards("habana.ai/gaudi", 8);
  await gaudi.up();
  assert.equal(await streamChat(await gaudi.endpoint("chat"), { tokens: 1000 }), undefined);
  assert.deepEqual(await limitsOf(gaudi), Array(2).fill(["node1", { "habana.ai/gaudi": "1", memory: "16Gi" }]));
  assert.deepEqual((await node()).metadata.labels, { ...labels, "tandem/pool": "tandem-gaudi.gaudi" });
  const plugins = await succeed([
    "kubectl",
    "-n",
    "tandem-gaudi-plugins",
    "get",
    "daemonsets",
    "--output=jsonpath={.items[*].status.desiredNumberScheduled}",
  ]);
  assert.equal(plugins, "1 1");
});

test("a stack that borrows the pool keeps to its quota, and its whole life fails no request of the owner's", async (t) => {
  const settings = {
    extends: "stacks/gaudi-1p1d.yaml",
    pools: { gaudi: { nodes: null, borrow: { from: gaudi.namespace, cards: 2 } } },
  };
  const borrower = await LiveStack.create("borrower", settings);
  await withoutLoss(t, await gaudi.endpoint("chat"), async () => {
    await borrower.up({ graphs: rehearsal({ topology: "2A" }) });
    // The pool has cards to spare, but the quota has none.
    await borrower.up({ graphs: rehearsal({ topology: "2A", maxNumSeqs: 8 }) });
    assert.match(
      await borrower.kubectl("logs", "--selector=app.kubernetes.io/component=release", "--tail=-1"),
      /scaling chat-worker-\S+ from 2 to 1/,
    );
    assert.equal(await streamChat(await borrower.endpoint("chat")), undefined);
    await borrower.destroy();
  });
  assert.equal((await node()).metadata.labels["tandem/pool"], "tandem-gaudi.gaudi");
});

test("a second stack cannot take over the first one's namespace", async () => {
  const intruder = await LiveStack.create("intruder", { namespace: gaudi.namespace, graphs: rehearsal() });
  assert.match(await intruder.failedUp(), /\[other-stack\]\s+Stack tandem\/gaudi runs in namespace tandem-gaudi/);
  await intruder.destroy();
  assert.equal(await streamChat(await gaudi.endpoint("chat")), undefined);
});

test("destroy takes the pool's label from the node, and nothing else", async () => {
  await gaudi.destroy();
  assert.deepEqual((await node()).metadata.labels, labels);
  await untilDrained(gaudi.namespace);
  await untilDrained(`${gaudi.namespace}-plugins`);
  const left = await succeed(["kubectl", "get", "daemonsets,deployments,secrets", "--all-namespaces"]);
  assert.doesNotMatch(left, /^tandem-gaudi(-plugins)? /m);
});

test("the XPU stack is placed by card and adapter, and its four workers download a pinned model once", async () => {
  await advertiseCards("gpu.intel.com/xe", 4);
  await advertiseCards("rdma/hca", 63);
  const xpu = await LiveStack.create("xpu", {
    extends: "stacks/xpu-2p2d.yaml",
    pools: { xpu: { nodes: ["node1"] } },
    cache: { claim: "models", size: "1Gi" },
    huggingFace: { token: "hub" },
    graphs: rehearsal({ revision: model.commit }),
  });
  await xpu.pulumi("config", "set", "--secret", "--path", "tandem:secrets.hub", "a-token-for-the-hub");
  assert.doesNotMatch((await xpu.up()) + (await xpu.pulumi("stack", "export")), /a-token-for-the-hub/);
  assert.equal(await streamChat(await xpu.endpoint("chat")), undefined);
  assert.deepEqual(
    await limitsOf(xpu),
    Array(4).fill(["node1", { "gpu.intel.com/xe": "1", "rdma/hca": "1", memory: "16Gi" }]),
  );

  const addresses = (await xpu.pods("frontend,prefill,decode")).map(({ status }) => status.podIP);
  const requests = readFileSync(join(currentSandbox(), "logs/hub.log"), "utf8")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  const downloads = requests.filter(
    ({ from, method, path }) => addresses.includes(from) && method === "GET" && path.endsWith("/tokenizer.json"),
  );
  assert.deepEqual(
    downloads.map(({ path, hasToken }) => [path.includes(model.commit), hasToken]),
    [[true, true]],
  );

  xpu.set({ cache: { claim: "models", size: "512Mi" } });
  const { code, output } = await attempt(xpu.command("preview"), { cwd: xpu.folder });
  assert.notEqual(code, 0);
  assert.match(output, /\[cache-changed\]\s+Claim models holds models as 1Gi[^]*Give cache\.claim a new name/);
  await xpu.destroy();
});

test("hello-world answers through components of its own, also behind a load balancer with TLS", async () => {
  const hello = await LiveStack.create("hello", { extends: "stacks/hello-world.yaml", existingNamespace: true });
  const run = (command) => succeed(command.split(" "), { cwd: hello.folder });
  await run(`kubectl create namespace ${hello.namespace}`);
  await run("openssl req -x509 -newkey ed25519 -nodes -subj /CN=hello.example.com -keyout tls.key -out tls.crt");
  await run(`kubectl -n ${hello.namespace} create secret tls hello-tls --cert=tls.crt --key=tls.key`);
  await hello.up({ graphs: { hello: { expose: { type: "LoadBalancer", tlsSecret: "hello-tls" } } } });
  const { apiKey } = await hello.endpoint("hello");
  const address = await hello.kubectl("get", "service", "hello-public", "--output=jsonpath={.spec.clusterIP}");
  const curl = [
    "curl",
    "-sS",
    "--cacert",
    "tls.crt",
    "--resolve",
    `hello.example.com:443:${address}`,
    "-H",
    `Authorization: Bearer ${apiKey}`,
  ];
  assert.equal(await succeed([...curl, "https://hello.example.com/hello"], { cwd: hello.folder }), "Hello, world!");

  await hello.destroy();
  await untilDrained(hello.namespace);
  assert.equal(await hello.kubectl("get", "deployments,services,secrets", "--output=name"), "secret/hello-tls\n");
});
