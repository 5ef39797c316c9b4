// What previews alone can show: that new code leaves a running stack be, and what AWS's answers rule out.
import assert from "node:assert/strict";
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { startAws } from "../../dev/sandbox/aws/index.ts";
import { checkout } from "../../dev/sandbox/tools/cache.ts";
import { readPolicy } from "../../plan/eks/policies.ts";
import { assertAllowed } from "./calls.ts";
import { EksStack } from "./eks-stack.ts";
import { savedStack, savedState } from "./saved-stack.ts";

const account = await startAws();
after(() => account.stop());
const saved = await savedStack();
await saved.pulumi("stack", "import", "--file", savedState);

const losses = (changes: string[]) => changes.filter((each) => /^\S*(replace|delete)/.test(each));

test("the current code replaces and deletes nothing in a saved stack, though AWS has withdrawn its type", async () => {
  await account.offer({ offerings: { "dl1.24xlarge": [] }, ubuntuImage: "ami-0000000000000bbbb" });
  const changes = await saved.changes();
  const remedy = "Users have this state from a release. Mend the code, and keep the state as it is.";
  assert.deepEqual(losses(changes), [], `${losses(changes).join("\n")}\n${remedy}`);
  // A new template is no replacement to Pulumi, but EKS recycles every node for it.
  assert.deepEqual(
    changes.filter((each) => /:(LaunchTemplate|NodeGroup) /.test(each)),
    [],
  );
});

test("another kubeconfig replaces nothing, and another engine setting only its generation", async () => {
  await saved.pulumi("config", "set", "aws:allowedAccountIds", '["123456789012"]');
  await saved.pulumi("config", "set", "aws:profile", "sandbox");
  const changes = await saved.changes({ graphs: { chat: { maxNumSeqs: 7 } } });
  assert.ok(changes.includes("update pulumi:providers:kubernetes tandem"), changes.join("\n"));
  assert.deepEqual(
    losses(changes)
      .filter((each) => !each.endsWith(":Job tandem.chat-release"))
      .map((each) => each.replace(/-\w+$/, ""))
      .sort(),
    ["decode", "frontend", "prefill"].map((role) => `delete kubernetes:apps/v1:Deployment tandem.chat.chat-${role}`),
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
