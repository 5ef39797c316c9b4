// What previews alone can show: that new code leaves a running stack be, and what AWS's answers rule out.
import assert from "node:assert/strict";
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { startAws } from "../../dev/sandbox/aws/index.ts";
import { checkout } from "../../dev/sandbox/tools/cache.ts";
import { readPolicy } from "../../plan/eks/policies.ts";
import { firstRelease, keepTheState, lossesIn } from "../support/releases.ts";
import { assertAllowed } from "./calls.ts";
import { EksStack, nameOf } from "./eks-stack.ts";
import { savedStack } from "./saved-stack.ts";

const account = await startAws();
after(() => account.stop());
const saved = await savedStack();

/** A DL1 group of the first release gains mdadm, as the changelog and the preview say. */
const besidesMdadm = (losses) =>
  losses.filter((loss) => !/^update \S+:(LaunchTemplate|NodeGroup) tandem-pool-dl1$/.test(loss));

for (const [release, file] of [[firstRelease, "aws-dl1.state.json"]]) {
  test(`the state that ${release} left previews with no node, data, Service or key replaced, though AWS has withdrawn its type`, async () => {
    await saved.pulumi("stack", "import", "--file", join(checkout, "test/fixtures", file));
    await account.offer({ offerings: { "dl1.24xlarge": [] }, ubuntuImage: "ami-0000000000000bbbb" });
    const { steps, diagnostics } = await saved.preview();
    const losses = release === firstRelease ? besidesMdadm(lossesIn(steps)) : lossesIn(steps);
    assert.deepEqual(losses, [], `${losses.join("\n")}\n${keepTheState}`);
    assert.match(
      diagnostics.map(({ message }) => message).join(""),
      /Tandem is upgraded.*launch template of pools\.dl1/,
    );
  });
}

test("another kubeconfig replaces nothing, and another engine setting only its generation", async () => {
  await saved.pulumi("config", "set", "aws:allowedAccountIds", '["123456789012"]');
  await saved.pulumi("config", "set", "aws:profile", "sandbox");
  const { steps } = await saved.preview({ graphs: { chat: { maxNumSeqs: 7 } } });
  const named = (op, type) => steps.filter((step) => step.op === op && step.urn.includes(`${type}::`)).map(nameOf);
  assert.deepEqual(named("update", "pulumi:providers:kubernetes"), ["tandem"]);
  assert.deepEqual(besidesMdadm(lossesIn(steps)), []);
  assert.deepEqual(
    named("delete", ":Deployment")
      .map((name) => name.replace(/-\w+$/, ""))
      .sort(),
    ["decode", "frontend", "prefill"].map((role) => `tandem.chat.chat-${role}`),
  );
});

test("a new pool is refused where AWS offers its type in no zone, and warned of a low quota", async () => {
  await account.offer({ offerings: { "dl2q.24xlarge": [] }, vcpuQuota: 64 });
  const stack = await EksStack.from("aws-dl2q", { pools: { dl2q: { ami: null } } });
  const refusal = await stack.refusal();
  assert.match(refusal, /pools\.dl2q\.nodes \[vcpu-quota\]\s+.* is 64 vCPUs, and these nodes need 96/);
  assert.match(refusal, /\[instance-offering\]\s+.*no zone of us-west-2.*known in us-west-2 and eu-central-1/);
});

test("the example previews a cluster, a pool and a graph as components of their own", async () => {
  await account.offer({ offerings: { "dl1.24xlarge": ["us-west-2a"] } });
  const stack = await EksStack.from("parts", { extends: undefined });
  const program = readFileSync(join(checkout, "examples/eks/index.ts"), "utf8");
  rmSync(join(stack.folder, "index.ts"));
  writeFileSync(join(stack.folder, "index.ts"), program.replace(/"pulumi-tandem(.*)"/g, '"./components$1/index.ts"'));
  const changes = await stack.changes();
  const groups = changes.filter((each) => /:NodeGroup /.test(each)).map((each) => each.split(" ")[2]);
  assert.deepEqual(groups.sort(), ["dl1-pool-dl1", "lab-support"]);
  assert.ok(changes.includes("create kubernetes:batch/v1:Job chat-release"), changes.join("\n"));
  assertAllowed(await account.calls(), readPolicy());
});
