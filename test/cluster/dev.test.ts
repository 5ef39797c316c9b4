// The dev stack from its first `up` to its `destroy`, and what is closed on it.
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { before, test } from "node:test";
import OpenAI from "openai";
import { parse, stringify } from "yaml";
import { images } from "../../catalog/images.ts";
import { model } from "../../dev/sandbox/model.ts";
import { devGraphs } from "../../dev/sandbox/project.ts";
import { attempt, componentOf, eventually, LiveStack, start, succeed } from "../support/live-stack.ts";
import { streamChat, withoutLoss } from "../support/load.ts";

let stack;
let chat;
const devGraph = devGraphs().chat;
const names = (objects) => objects.map(({ metadata }) => metadata.name).sort();
const get = (path, apiKey, init = {}) =>
  fetch(chat.url + path, { headers: apiKey ? { authorization: `Bearer ${apiKey}` } : {}, ...init });

before(async () => {
  stack = await LiveStack.create("dev");
});

test("bad settings are refused before any resource is registered, all at once", async () => {
  const bad = await LiveStack.create("bad", { graphs: { chat: { ...devGraph, topolgy: "1P1D", maxNumSeqs: "many" } } });
  await bad.pulumi("config", "set", "--path", "tandem:graphs.chat.dynamo", "1.4");
  await bad.pulumi("config", "set", "--secret", "--path", "tandem:graphs.chat.env.KEY", "hunter2-hunter2");
  writeFileSync(bad.file, readFileSync(bad.file, "utf8").replace(/dynamo: .*/, "dynamo: 1.10"));
  const { code, output } = await attempt(bad.command("preview"), { cwd: bad.folder });
  assert.notEqual(code, 0);
  assert.match(output, /Pulumi\.bad\.yaml:\d+ graphs\.chat\.topolgy \[unknown-key\]\s+.*Did you mean topology\?/);
  assert.match(output, /Pulumi\.bad\.yaml:\d+ graphs\.chat\.maxNumSeqs \[type\]/);
  assert.match(output, /Pulumi\.bad\.yaml:\d+ graphs\.chat\.dynamo \[type\]\s+.*Quote it/);
  assert.match(output, /Pulumi\.bad\.yaml:\d+ graphs\.chat\.env\.KEY \[misplaced-secret\]/);
  assert.doesNotMatch(output, /hunter2|^\s+at |kubernetes:|random:/m);
});

test("after a first up that is killed as it waits, the same up ends with a graph that streams an answer", async () => {
  const killed = stack.startUp();
  await eventually("etcd's pod", async () => (await stack.pods("etcd").catch(() => [])).length > 0);
  await killed.signal("SIGKILL");
  const [etcd] = await stack.pods("etcd");
  await stack.pulumi("cancel", "--yes");
  const output = await stack.up();
  assert.equal((await stack.pods("etcd"))[0].metadata.uid, etcd.metadata.uid);

  const { graphs } = await stack.outputs();
  chat = await stack.endpoint("chat");
  assert.equal(graphs.chat.verified, true);
  assert.equal(graphs.chat.model, model.id);
  assert.equal(graphs.chat.url, "http://chat.tandem-dev.svc:8000");
  assert.equal(await streamChat(chat), undefined);

  const client = new OpenAI({ baseURL: `${chat.url}/v1`, apiKey: chat.apiKey, maxRetries: 0 });
  const chunks = await Array.fromAsync(
    await client.chat.completions.create({
      model: model.id,
      messages: [{ role: "user", content: "Hi" }],
      max_tokens: 20,
      stream: true,
    }),
  );
  assert.ok(chunks.filter(({ choices }) => choices[0]?.delta.content).length > 1);
  assert.deepEqual(
    (await client.models.list()).data.map(({ id }) => id),
    [model.id],
  );
  assert.equal(JSON.parse(await succeed(["sh", "-c", graphs.chat.command])).usage.completion_tokens, 32);

  const [nats] = await stack.list("secrets", "").then((all) => all.filter(({ data }) => data.password));
  const visible = output + (await stack.pulumi("stack", "export")) + (await stack.pulumi("stack", "output", "--json"));
  for (const secret of [chat.apiKey.slice(3), atob(nats.data.password).slice(1), nats.data.password, "PRIVATE KEY"])
    assert.ok(!visible.includes(secret));
});

test("status, chat and logs find the selected stack, and status needs no more than read rights", async () => {
  const tandem = (args, env = {}) => succeed(["node", "cli/tandem.js", ...args], { cwd: stack.folder, env });
  await stack.kubectl("create", "rolebinding", "reader", "--clusterrole=view", "--serviceaccount=tandem-dev:default");
  const kubeconfig = JSON.parse(await stack.kubectl("config", "view", "--raw", "--flatten", "--output=json"));
  kubeconfig.users[0].user = { token: (await stack.kubectl("create", "token", "default")).trim() };
  const KUBECONFIG = join(stack.folder, "reader.json");
  writeFileSync(KUBECONFIG, JSON.stringify(kubeconfig));
  const { ok, graphs } = JSON.parse(await tandem(["status", "--json"], { KUBECONFIG }));
  assert.deepEqual([ok, graphs.chat.state, graphs.chat.roles.decode], [true, "serving", { wanted: 1, ready: 1 }]);

  assert.match(await tandem(["chat", "Hello?"]), /\S/);
  assert.match(await tandem(["logs", "--role=decode", "--tail=2"]), /^(\[chat-decode-\S+\] .*\n){2}$/);
});

test("chat holds a conversation on a terminal, and logs --follow shows its requests as they come", async (t) => {
  const follow = start(["node", "cli/tandem.js", "logs", "--role=frontend", "--follow", "--tail=1"], {
    cwd: stack.folder,
  });
  t.after(() => follow.child.kill());
  let followed = "";
  follow.child.stdout.on("data", (text) => (followed += text));
  await eventually("the log's last line", () => followed);
  const earlier = followed.length;
  // `script` gives the command a terminal, and ends its input with Ctrl-D.
  const screen = await succeed(["script", "--quiet", "--return", "--command=node cli/tandem.js chat", "/dev/null"], {
    cwd: stack.folder,
    input: "Hello?\n\nAnd then?\n",
  });
  assert.match(screen, /Ask away/);
  assert.equal(screen.match(/The words are random/g).length, 2);
  await eventually("the requests in the log", () =>
    /^\[chat-frontend-\S+\] .*chat.completions/m.test(followed.slice(earlier)),
  );
});

test("a preview then shows no changes, also after a refresh", async () => {
  assert.match(await stack.pulumi("preview", "--expect-no-changes"), /\d+ unchanged/);
  await stack.pulumi("refresh", "--yes", "--skip-preview");
  assert.match(await stack.pulumi("preview", "--expect-no-changes"), /\d+ unchanged/);
});

test("render prints the objects that up applied", async () => {
  const { stdout } = await stack.tandem("render");
  const found = await succeed(["kubectl", "get", "--filename=-", "--output=name"], { input: stdout });
  assert.equal(found.trim().split("\n").length, stdout.match(/^kind: /gm).length);
});

test("the proxy wants a key, and exposes only the inference routes", async () => {
  for (const key of [undefined, "wrong", chat.apiKey.toUpperCase(), `${chat.apiKey}x`])
    assert.equal((await get("/v1/models", key)).status, 401);
  assert.equal((await get("/v1/models", chat.apiKey)).status, 200);
  for (const path of [
    "/metrics",
    "/health",
    "/busy_threshold",
    "/openapi.json",
    "/v1/loras",
    "/v1/models/..%2f..%2fmetrics",
  ]) {
    assert.equal((await get(path, chat.apiKey)).status, 404, path);
  }
});

test("the proxy passes a long prompt, and streams an answer as it is made", async () => {
  const body = { model: model.id, prompt: "Hi", max_tokens: 300, stream: true };
  const headers = { authorization: `Bearer ${chat.apiKey}`, "content-type": "application/json" };
  const response = await get("/v1/completions", undefined, {
    method: "POST",
    headers,
    body: JSON.stringify(body) + " ".repeat(5_000_000),
  });
  assert.equal(response.status, 200);
  // A proxy that buffered would deliver it in a few large pieces.
  assert.ok((await Array.fromAsync(response.body)).length > 30);
});

test("Dynamo's processes may open a socket for each of thousands of requests", async () => {
  const limitOfDynamo = `
import glob, resource
for path in sorted(glob.glob("/proc/[0-9]*/cmdline"), key=len):
    if open(path).read().startswith("python3\\0-m\\0dynamo."):
        print(resource.prlimit(int(path.split("/")[2]), resource.RLIMIT_NOFILE)[0])
        break`;
  for (const { metadata } of await stack.pods("frontend,prefill,decode")) {
    const limit = await stack.kubectl("exec", metadata.name, "--container=main", "--", "python3", "-c", limitOfDynamo);
    assert.ok(Number(limit) >= 4096, `${metadata.name} may open ${limit}`);
  }
});

test("etcd and NATS refuse a client without credentials", async () => {
  const [[etcd], [nats]] = [await stack.pods("etcd"), await stack.pods("nats")];
  const [{ data }] = (await stack.list("secrets")).filter(({ metadata }) => metadata.name.endsWith("-client"));
  for (const [file, text] of Object.entries(data)) writeFileSync(join(stack.folder, file), atob(text));
  const ask = (...flags) =>
    attempt(
      [
        "etcdctl",
        `--endpoints=https://${etcd.status.podIP}:2379`,
        "--insecure-skip-tls-verify",
        "--command-timeout=2s",
        ...flags,
        "get",
        "--prefix",
        "--keys-only",
        "v1/",
      ],
      { cwd: stack.folder },
    );
  assert.match((await ask("--cert=tls.crt", "--key=tls.key")).stdout, /v1\/instances/);
  assert.notEqual((await ask()).code, 0);

  const socket = connect(4222, nats.status.podIP);
  socket.write('CONNECT {"verbose":true}\r\nPING\r\n');
  const replies = Buffer.concat(await Array.fromAsync(socket)).toString();
  assert.match(replies, /"jetstream":true/);
  assert.match(replies, /-ERR 'Authorization Violation'/);
});

test("the API server enforces the restricted level", async () => {
  const { code, output } = await attempt([
    "kubectl",
    "-n",
    stack.namespace,
    "run",
    "root",
    `--image=${images.node}`,
    "--dry-run=server",
  ]);
  assert.notEqual(code, 0);
  assert.match(output, /violates PodSecurity "restricted/);
});

test("a pod outside the graph reaches the proxy, and nothing behind it", async () => {
  const ports = { proxy: 8000, frontend: 8000, prefill: 9090, decode: 9090, etcd: 2379, nats: 4222 };
  const targets = (await stack.pods(Object.keys(ports).join())).map((pod) => [
    componentOf(pod),
    pod.status.podIP,
    ports[componentOf(pod)],
  ]);
  const script = `
    const reach = ([name, host, port]) => new Promise((done) => require("net").connect({ host, port, timeout: 2000 })
      .on("connect", () => done([name])).on("error", () => done([])).on("timeout", () => done([])));
    setTimeout(async () => { console.log((await Promise.all(${JSON.stringify(targets)}.map(reach))).flat().join()); process.exit(); }, 2000);`;
  await succeed(["kubectl", "create", "namespace", "outsider"]);
  const outside = ["kubectl", "--namespace=outsider"];
  await eventually(
    "its service account",
    async () =>
      (
        await attempt([
          ...outside,
          "run",
          "probe",
          `--image=${images.node}`,
          "--restart=Never",
          "--command",
          "--",
          "node",
          "-e",
          script,
        ])
      ).code === 0,
  );
  await succeed([...outside, "wait", "pod/probe", "--for=jsonpath={.status.phase}=Succeeded", "--timeout=120s"]);
  assert.equal(targets.length, 6);
  assert.equal((await succeed([...outside, "logs", "probe"])).trim(), "proxy");
});

test("up refuses a kubeconfig that leads to another cluster", async () => {
  const config = parse(await succeed(["kubectl", "config", "view", "--flatten", "--raw"]));
  config.clusters[0].cluster = { server: "https://127.0.0.1:1" };
  const KUBECONFIG = join(stack.folder, "other-kubeconfig");
  writeFileSync(KUBECONFIG, stringify(config));
  const output = await stack.failedUp({}, { KUBECONFIG });
  assert.match(output, /\[cluster-changed\]\s+Context sandbox leads to another cluster/);
  // Pulumi goes on listing what the killed first up had begun.
  assert.doesNotMatch(output.replace(/.*interrupted while creating/g, ""), /kubernetes:|^\s+at /m);
});

test("1P1D becomes 2P2D and gains a key, with no pod of the graph restarted and no request lost", async (t) => {
  const members = "frontend,prefill,decode,etcd,nats";
  const earlier = names(await stack.pods(members));
  await withoutLoss(t, chat, () =>
    stack.up({ graphs: { chat: { ...devGraph, topology: "2P2D", apiKeys: ["default", "next"] } } }),
  );
  assert.equal(await stack.shape("chat"), "2 decode, 1 frontend, 2 prefill");
  const later = names(await stack.pods(members));
  assert.deepEqual(
    later.filter((name) => earlier.includes(name)),
    earlier,
  );
});

test("2P2D becomes aggregated and loses its old key, with no stray workload and no request lost", async (t) => {
  const next = await stack.endpoint("chat", "next");
  await withoutLoss(t, next, () => stack.up({ graphs: { chat: { ...devGraph, topology: "2A", apiKeys: ["next"] } } }));
  assert.equal(await stack.shape("chat"), "1 frontend, 2 worker");
  assert.equal((await get("/v1/models", chat.apiKey)).status, 401);
  chat = next;
});

test("chat and chat-eu never share a worker, although they serve one model behind one new endpoint", async () => {
  await stack.up({
    endpoint: {},
    graphs: {
      chat: { ...devGraph, topology: "2A", apiKeys: ["next"] },
      "chat-eu": { ...devGraph, topology: "1A", router: "kv" },
    },
  });
  const europe = await stack.endpoint("chat-eu");
  const served = async (graph) => {
    const texts = (await stack.pods("worker", graph)).map(({ status }) =>
      fetch(`http://${status.podIP}:9090/metrics`).then((reply) => reply.text()),
    );
    return (await Promise.all(texts)).reduce(
      (sum, text) => sum + Number(/^dynamo_component_requests_total.*"generate".* (\d+)$/m.exec(text)[1]),
      0,
    );
  };
  const earlier = [await served("chat"), await served("chat-eu")];
  for (const endpoint of [...Array(9).fill(chat), ...Array(5).fill(europe)])
    assert.equal(await streamChat(endpoint, { tokens: 2 }), undefined);
  assert.deepEqual([await served("chat"), await served("chat-eu")], [earlier[0] + 9, earlier[1] + 5]);
  assert.equal((await get("/v1/models", europe.apiKey)).status, 401);
  assert.equal(await streamChat(await stack.teamEndpoint("default", model.id)), undefined);
});

test("check and bench reach the running stack", async () => {
  const checked = await stack.tandem("check");
  assert.equal(checked.output, "chat: answers every question\nchat-eu: answers every question\n");
  const result = JSON.parse(
    (await stack.tandem("bench", "--graph=chat", "--concurrency=2", "--requests=4", "--answer-tokens=20", "--json"))
      .stdout,
  );
  assert.deepEqual([result.requests, result.failed, Math.round(result.tokensPerSecond * result.seconds)], [4, 0, 80]);

  const [worker] = await stack.list(
    "deployments",
    "app.kubernetes.io/instance=chat,app.kubernetes.io/component=worker",
  );
  await stack.kubectl("scale", "deployment", worker.metadata.name, "--replicas=1");
  const { code, output } = await stack.tandem("check", "--graph=chat");
  assert.equal(code, 1);
  assert.match(output, /Role worker has 1 of 2 pods/);
  const status = await stack.tandem("status");
  assert.equal(status.code, 1);
  assert.match(
    status.output,
    /^chat +degraded .*worker 1\/2 {2}50% .*\n(.* round .*\n)? {2}- Role worker has 1 of 2 pods[^]*^chat-eu +serving/m,
  );
});

test("destroy leaves the namespace with a user's Secret, and no object of the stack's", async () => {
  await stack.kubectl("create", "secret", "generic", "mine");
  await stack.destroy();
  const kinds = "all,secrets,configmaps,networkpolicies,roles,serviceaccounts";
  // Kubernetes puts the last two in every namespace.
  const kept = "secret/mine\nconfigmap/kube-root-ca.crt\nserviceaccount/default\n";
  await eventually("the pods to end", async () => (await stack.kubectl("get", kinds, "--output=name")) === kept);
});
