// Two stacks, of which one releases only what the other has verified. Each test needs those before it.
import assert from "node:assert/strict";
import { after, before, test } from "node:test";
import { images } from "../../catalog/images.ts";
import { aliasImage, rebuildMocker } from "../../dev/sandbox/images.ts";
import { model } from "../../dev/sandbox/model.ts";
import { attempt, LiveStack, mockerGraph } from "../support/live-stack.ts";
import { streamChat } from "../support/load.ts";

let staging;
let production;
const image = `sandbox.invalid/promoted:${images.mocker.split(":")[1]}`;
const graphs = (changes = {}) => ({ graphs: { chat: mockerGraph({ topology: "1A", image, ...changes }) } });

before(async () => {
  await aliasImage(images.mocker, image);
  staging = await LiveStack.create("proving");
  production = await LiveStack.create("proven", { provenBy: "proving" });
});
after(() => Promise.all([staging.destroy(), production.destroy()]));

test("what staging has not verified is a warning in a preview, and refused by up before any object", async () => {
  await staging.up(graphs());
  production.set(graphs({ maxNumSeqs: 4 }));
  const reason =
    /Pulumi.proven.yaml:\d+ graphs.chat.maxNumSeqs \[unproven\]\s+.*worker.maxNumSeqs is 4 here, and not set in proving/;
  assert.match(await production.pulumi("preview"), reason);
  assert.match(await production.failedUp(), reason);
  assert.notEqual((await attempt(["kubectl", "get", "namespace", production.namespace])).code, 0);
});

test("the same graph with other keys is released, at staging's commit and digest", async () => {
  await production.up(graphs({ apiKeys: ["live"] }));
  const [{ proof }, { proof: verified }] = [
    (await production.outputs()).graphs.chat,
    (await staging.outputs()).graphs.chat,
  ];
  assert.deepEqual([proof.commit, proof.digests], [model.commit, verified.digests]);
  assert.ok(verified.digests.worker[0].startsWith("sha256:") && verified.gate.firstTokenMs > 0);
  await production.pulumi("preview", "--expect-no-changes", "--diff");
});

test("a tag that was pushed again since gets no traffic, and going back needs no staging", async () => {
  await staging.up(graphs({ maxNumSeqs: 4 }));
  await rebuildMocker(image);
  assert.match(
    await production.failedUp(graphs({ apiKeys: ["live"], maxNumSeqs: 4 })),
    /runs the image sha256:\w+, and sha256:\w+ was verified/,
  );
  assert.equal(await streamChat(await production.endpoint("chat", "live")), undefined);
  await production.up(graphs({ apiKeys: ["live"] }));
});

test("a stack that was deployed for real cannot become a rehearsal", async () => {
  staging.set({ rehearse: true });
  assert.match((await attempt(staging.command("preview"), { cwd: staging.folder })).output, /was deployed for real/);
});
