// What a generation runs is fixed when it passes its gate: its model's commit, its image and its secrets.
import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { after, before, test } from "node:test";
import { images } from "../../../catalog/images.ts";
import { hubUrl, nodeAddress } from "../../../dev/sandbox/cluster/addresses.ts";
import { aliasImage, rebuildMocker } from "../../../dev/sandbox/images.ts";
import { model } from "../../../dev/sandbox/model.ts";
import { eventually, isReady, LiveStack, mockerGraph } from "../../support/live-stack.ts";
import { streamChat } from "../../support/load.ts";

const [first, second] = ["1", "2"].map((digit) => digit.repeat(40));
const image = images.mocker.replace(/^.*\//, "sandbox.invalid/moving/");

/** The sandbox's Hub behind a main branch that moves. Its commits have the same files. */
const hub = { main: first, requests: [] };
const server = createServer(async ({ method, url }, response) => {
  hub.requests.push(`${method} ${url}`);
  const commit = [first, second].find((each) => url.includes(each)) ?? hub.main;
  const answer = await fetch(hubUrl + url.replace(commit, "main"), { method });
  const body = Buffer.from(await answer.arrayBuffer());
  response.writeHead(answer.status, { ...Object.fromEntries(answer.headers), "x-repo-commit": commit });
  response.end(url.startsWith("/api/") ? String(body).replaceAll(model.commit, commit) : body);
});
const filesDownloaded = () => hub.requests.filter((request) => /^GET .*\/resolve\//.test(request));

let stack;
let chat;
const setSecret = (name, value) => stack.pulumi("config", "set", "--secret", "--path", `tandem:secrets.${name}`, value);

/** What each worker's engine sees: the commit that is its main branch, and its secret. */
async function workersSee() {
  const script = `import os, pathlib
[ref] = pathlib.Path(os.environ["HF_HUB_CACHE"]).glob("*/refs/main")
print(ref.read_text(), os.environ["LICENCE"], end="")`;
  const pods = await stack.pods("prefill,decode");
  return Promise.all(pods.map(({ metadata }) => stack.kubectl("exec", metadata.name, "--", "python3", "-c", script)));
}

async function replaceDecode() {
  await stack.kubectl("delete", "pods", "--selector=app.kubernetes.io/component=decode");
  return eventually("a new decode worker", async () => (await stack.pods("decode")).find(isReady));
}

before(async () => {
  await once(server.listen(0, nodeAddress), "listening");
  await aliasImage(images.mocker, image);
  stack = await LiveStack.create("pins");
  await setSecret("hub", "the-first-token");
  await setSecret("licence", "licence-one");
  await stack.up({
    huggingFace: { token: "hub", mirror: `http://${nodeAddress}:${server.address().port}` },
    cache: { claim: "models", size: "1Gi" },
    graphs: { chat: mockerGraph({ image, startupTimeout: "10m", secretEnv: { LICENCE: "licence" } }) },
  });
  chat = await stack.endpoint("chat");
});
after(async () => {
  server.close();
  await stack.destroy();
});

test("after the branch and the tag have moved, a new worker has the gated commit, and status names its image", async () => {
  assert.ok(filesDownloaded().length > 0);
  Object.assign(hub, { main: second, requests: [] });
  await rebuildMocker(image);
  const { metadata } = await replaceDecode();
  assert.deepEqual(await workersSee(), Array(2).fill(`${first} licence-one`));
  assert.deepEqual(hub.requests, []);

  const { code, output } = await stack.tandem("status");
  assert.equal(code, 1);
  assert.match(output, new RegExp(`decode pod ${metadata.name} .*runs the image sha256:\\w+, and sha256:\\w+ passed`));
  assert.doesNotMatch(output, /prefill pod|these settings give/);
});

test("an up with only a new Hub token gates that worker, restarts nothing and resolves nothing", async () => {
  const lives = await stack.lives("prefill,decode,frontend");
  await setSecret("hub", "the-second-token");
  await stack.up();
  assert.deepEqual([await stack.lives("prefill,decode,frontend"), hub.requests], [lives, []]);
  const { code, output } = await stack.tandem("status");
  assert.equal(code, 0, output);
});

test("a new value of a secret is a release, which takes the branch anew and downloads no file again", async () => {
  const { generation } = (await stack.outputs()).graphs.chat;
  await setSecret("licence", "licence-two");
  const output = await stack.up();
  assert.match(output, /licence has a new value/);
  assert.notEqual((await stack.outputs()).graphs.chat.generation, generation);
  assert.deepEqual(await workersSee(), Array(2).fill(`${second} licence-two`));
  assert.deepEqual(filesDownloaded(), []);
  assert.equal(await streamChat(chat), undefined);

  const visible = output + (await stack.pulumi("stack", "export"));
  for (const value of ["licence-one", "licence-two"])
    assert.ok(!visible.includes(value) && !visible.includes(btoa(value)));
  await stack.pulumi("preview", "--expect-no-changes", "--diff");
});
