// Releases under load, on a node whose cards the real scheduler counts.
import assert from "node:assert/strict";
import { before, test } from "node:test";
import { images } from "../../../catalog/images.ts";
import { advertiseCards } from "../../../dev/sandbox/cards.ts";
import { aliasImage, loadMocker } from "../../../dev/sandbox/images.ts";
import { eventually, isReady, LiveStack, mockerGraph, start } from "../../support/live-stack.ts";
import { streamChat, underLoad, withoutLoss } from "../../support/load.ts";

const card = "gpu.intel.com/i915";
const rebuilt = "registry.example.com/rebuilt:1.6.1";
const pools = (cardsPerNode) => ({
  max: { accelerator: "max1100", selector: { "kubernetes.io/os": "linux" }, cardsPerNode, installPlugins: false },
});
const graphs = (settings) => ({ graphs: { chat: mockerGraph({ image: rebuilt, ...settings }) } });

let stack;
let chat;
const liveGeneration = () =>
  stack.kubectl("get", "service", "chat-live", "--output=jsonpath={.spec.selector.tandem/generation}");
const cardsHeld = async () =>
  (await stack.pods("prefill,decode,worker"))
    .filter(({ spec }) => spec.nodeName)
    .reduce((sum, { spec }) => sum + Number(spec.containers[0].resources.limits[card]), 0);
const restored = (generation, workers) =>
  eventually("the old generation", async () => {
    const pods = await stack.pods("prefill,decode,worker");
    return (
      pods.length === workers &&
      pods.every((pod) => isReady(pod) && pod.metadata.labels["tandem/generation"] === generation)
    );
  });

before(async () => {
  await aliasImage(images.mocker, rebuilt);
  await advertiseCards(card, 8);
  stack = await LiveStack.create("updates");
  await stack.up({ pools: pools(8), ...graphs({ image: await loadMocker("1.5.1") }) });
  chat = await stack.endpoint("chat");
});

test("with cards to spare, a new image with a new Dynamo and a new topology loses no request", async (t) => {
  await withoutLoss(t, chat, () => stack.up(graphs({ topology: "2P2D" })));
  assert.equal(await stack.shape("chat"), "2 decode, 1 frontend, 2 prefill");
});

test("a release that is healthy and does not serve gets no request, and the next up runs its gate again", async (t) => {
  const generation = await liveGeneration();
  const broken = {
    allow: ["managed-arg"],
    ...graphs({ topology: "1A", startupTimeout: "30s", args: ["--model-name", "another"] }),
  };
  const jobs = await withoutLoss(t, chat, async () => {
    const uids = [];
    for (const settings of [broken, {}]) {
      assert.match(
        await stack.failedUp(settings),
        /The release of graph chat failed[^]*stays live[^]*does not serve: \/v1\/chat\/completions answered 404/,
      );
      uids.push(...(await stack.list("jobs")).map(({ metadata }) => metadata.uid));
    }
    return uids;
  });
  assert.equal(new Set(jobs).size, 2);
  assert.equal(await liveGeneration(), generation);
});

test("one bad worker among good ones fails the release, and reverting it loses no request", async (t) => {
  // The second pod to start looks healthy, and listens where no request goes.
  const oneGoesAstray = `
import os, sys
try:
    os.mkdir("/shared/first")
except FileExistsError:
    sys.argv += ["--endpoint", "dyn://astray.backend.generate"]
os.execvp("python3", ["python3", "-m", "dynamo.mocker", *sys.argv[1:]])`;
  const pod = {
    containers: [{ name: "main", command: ["python3", "-c", oneGoesAstray] }],
    volumes: [{ name: "shared", persistentVolumeClaim: { claimName: "shared" } }],
  };
  pod.containers[0].volumeMounts = [{ mountPath: "/shared", name: "shared" }];
  const claim = {
    apiVersion: "v1",
    kind: "PersistentVolumeClaim",
    metadata: { name: "shared" },
    spec: { accessModes: ["ReadWriteMany"], resources: { requests: { storage: "1Mi" } } },
  };
  await start(["kubectl", "-n", stack.namespace, "apply", "--filename=-"], { input: JSON.stringify(claim) }).done;
  await withoutLoss(t, chat, async () => {
    const output = await stack.failedUp({
      allow: undefined,
      ...graphs({ topology: "2A", startupTimeout: "30s", pod }),
    });
    assert.match(output, /worker pod chat-worker-\S+ on node1 took no part in any request/);
    await stack.up(graphs({ topology: "2P2D" }));
  });
  assert.equal(await stack.shape("chat"), "2 decode, 1 frontend, 2 prefill");
});

test("on a full pool, a release that crashes fails with its last lines and gives its cards back", async (t) => {
  await advertiseCards(card, 4);
  assert.equal(await cardsHeld(), 4);
  const generation = await liveGeneration();
  await withoutLoss(t, chat, async () => {
    // The budget is long, so it is not what ends the wait.
    const output = await stack.failedUp({
      allow: ["unknown-flag"],
      pools: pools(4),
      cache: { hostPath: "/var/lib/tandem-models" },
      ...graphs({ topology: "2P2D", startupTimeout: "2h", decode: { args: ["--no-such-flag"] } }),
    });
    assert.match(output, /decode pod chat-decode-\S+ on node1 crashed[^]*unrecognized arguments: --no-such-flag/);
    await restored(generation, 4);
  });
  const log = await stack.kubectl("logs", "--selector=app.kubernetes.io/component=release", "--tail=-1");
  assert.match(log, new RegExp(`fetching the image and the weights to node1[^]*scaling \\S+${generation}`));
  // A pod's container starts only once its steps have succeeded.
  const events = await stack.kubectl("get", "events", "--field-selector=reason=Started", "--output=wide");
  for (const container of ["download", "main"])
    assert.match(events, new RegExp(`pod/chat-fetch-\\S+\\s+spec\\.\\w+\\{${container}\\}`));
  stack.set({ cache: undefined });
  assert.deepEqual(await stack.list("pods", "app.kubernetes.io/component=fetch"), []);
});

test("on a full pool, a new image and topology loses no request, though Pulumi and the Job are killed half way", async (t) => {
  assert.equal(await cardsHeld(), 4);
  await withoutLoss(t, chat, async () => {
    stack.set(graphs({ topology: "3P1D", maxNumSeqs: 32 }));
    const { child, done } = start(stack.command("up", "--yes", "--skip-preview"), {
      cwd: stack.folder,
      detached: true,
    });
    await eventually("the old generation to shrink", async () =>
      /scaling \S+ from 2 to 1/.test(
        await stack
          .kubectl("logs", "--selector=app.kubernetes.io/component=release", "--ignore-errors")
          .catch(() => ""),
      ),
    );
    process.kill(-child.pid, "SIGKILL");
    await done;
    await stack.kubectl("delete", "pods", "--selector=app.kubernetes.io/component=release", "--grace-period=1");
    await stack.pulumi("cancel", "--yes");
    await stack.up(graphs({ image: images.mocker, topology: "1P3D" }));
  });
  assert.equal(await stack.shape("chat"), "3 decode, 1 frontend, 1 prefill");
  assert.equal((await stack.list("jobs")).length, 1);
  assert.equal(await cardsHeld(), 4);
});

test("where both generations cannot fit, the plan warns of downtime and the release still ends", async (t) => {
  const { result, failures } = await underLoad(t, chat, () => stack.up(graphs({ tensorParallel: 2 })));
  assert.match(result, /\[downtime\]/);
  assert.ok(failures.length > 0);
  assert.equal(await streamChat(chat), undefined);
});

test("a graph that is renamed on a full pool gets the cards of the one that it replaces", async () => {
  await stack.up({ graphs: { renamed: mockerGraph({ tensorParallel: 2 }) } });
  assert.equal(await streamChat(await stack.endpoint("renamed")), undefined);
  assert.equal(await stack.shape("chat"), "");
  await stack.destroy();
});
