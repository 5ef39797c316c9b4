// A stack with an endpoint and teams: upgraded from the last release under load, and then through a bad day.
import assert from "node:assert/strict";
import { before, test } from "node:test";
import { attempt, eventually, LiveStack } from "../support/live-stack.ts";
import { longPrompt, streamChat, withoutLoss } from "../support/load.ts";
import { assertUpgrades, secondRelease, teamsStack, upWithRelease } from "../support/releases.ts";

let stack;
let search;
let lab;

const liveGeneration = () =>
  stack.kubectl("get", "service", "next-live", "--output=jsonpath={.spec.selector.tandem/generation}");

before(async () => {
  stack = await LiveStack.create("upgrade", teamsStack);
  await upWithRelease(stack, secondRelease);
  [search, lab] = [await stack.teamEndpoint("search", "chat"), await stack.teamEndpoint("lab", "chat")];
});

test("an upgrade keeps addresses, keys, volumes and etcd, and fails no request at the endpoint or at a graph", async (t) => {
  await assertUpgrades(t, stack, [search, await stack.endpoint("chat", "second")]);
  await stack.pulumi("preview", "--expect-no-changes", "--diff");
});

test("a team's limit still holds, over both replicas", async () => {
  const failures = await Promise.all(Array.from({ length: 30 }, () => streamChat(lab, { tokens: 1 })));
  assert.equal(failures.filter((failure) => !failure).length, 4);
  assert.deepEqual(
    failures.filter((failure) => failure && !failure.startsWith("429")),
    [],
  );
});

test("a release that crashes fails up with its cause and loses no request, and the same up revokes keys", async (t) => {
  const generation = await liveGeneration();
  const oldKey = { ...search, apiKey: (await stack.outputs()).teamKeys.search.old };
  assert.equal(await streamChat(oldKey, { tokens: 1 }), undefined);
  const output = await withoutLoss(t, search, () =>
    stack.failedUp({
      allow: ["unknown-flag"],
      endpoint: { ...teamsStack.endpoint, teams: { search: {} } },
      graphs: { ...teamsStack.graphs, next: { ...teamsStack.graphs.next, args: ["--no-such-flag"] } },
    }),
  );
  assert.match(output, /worker pod next-worker-\S+ on node1 crashed[^]*unrecognized arguments: --no-such-flag/);
  assert.equal(await liveGeneration(), generation);
  for (const revoked of [oldKey, lab]) assert.match(await streamChat(revoked, { tokens: 1 }), /^401/);
});

test("with one graph of a model down, the other answers every prompt, however long", async () => {
  const workers = "app.kubernetes.io/instance=next,tandem/role=worker";
  await stack.kubectl("scale", "deployment", `--selector=${workers}`, "--replicas=0");
  await eventually("the workers to end", async () => (await stack.list("pods", workers)).length === 0);
  for (const content of ["Hello", longPrompt(24), longPrompt(72)]) {
    const failures = await Promise.all(Array.from({ length: 8 }, () => streamChat(search, { content, tokens: 2 })));
    assert.deepEqual(failures.filter(Boolean), [], `${content.length} bytes`);
  }
});

test("the up that reverts the release also brings back those workers, and an endpoint that was deleted", async () => {
  await stack.kubectl(
    "delete",
    "deployments",
    "--selector=app.kubernetes.io/component=endpoint",
    "--cascade=foreground",
  );
  await stack.up({ allow: undefined, graphs: teamsStack.graphs });
  assert.equal(await stack.shape("next"), "1 frontend, 1 worker");
  for (const endpoint of [search, await stack.endpoint("next")]) assert.equal(await streamChat(endpoint), undefined);
  await stack.pulumi("preview", "--expect-no-changes", "--diff");
});

test("reap destroys the upgraded stack whole, with its volumes and its namespace", async () => {
  const { code, output } = await attempt(["node", "cli/tandem.js", "reap", "--yes", "--now", stack.name], {
    cwd: stack.folder,
  });
  assert.equal(code, 0, output);
  assert.match(output, /^upgrade: namespace tandem-upgrade is removed$/m);
});
