// The saved stack, with the mark that Pulumi leaves on a node group whose creation or update failed.
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { isDeepStrictEqual } from "node:util";
import { startAws } from "../../../dev/sandbox/aws/index.ts";
import { aws, nameOf } from "../eks-stack.ts";
import { savedStack } from "../saved-stack.ts";

const account = await startAws();
after(() => account.stop());
const stack = await savedStack();
const state = JSON.parse(readFileSync("test/fixtures/aws-dl1.state.json", "utf8"));
const group = state.deployment.resources.find((each) => /:NodeGroup$/.test(each.type) && nameOf(each).endsWith("dl1"));
group.initErrors = ["waiting for EKS Node Group"];
writeFileSync(join(stack.folder, "state.json"), JSON.stringify(state));
await stack.pulumi("stack", "import", "--file=state.json");

const { clusterName, nodeGroupName, nodeRoleArn, labels } = group.outputs;
const [{ SubnetId }] = (await aws("ec2", "describe-subnets")).Subnets;
await aws(
  "eks",
  "create-cluster",
  `--name=${clusterName}`,
  `--role-arn=${nodeRoleArn}`,
  `--resources-vpc-config=subnetIds=${SubnetId}`,
);
await aws(
  ...["eks", "create-nodegroup", `--cluster-name=${clusterName}`, `--nodegroup-name=${nodeGroupName}`],
  ...[`--node-role=${nodeRoleArn}`, `--subnets=${SubnetId}`, `--labels=${JSON.stringify(labels)}`],
  "--scaling-config=minSize=0,desiredSize=0,maxSize=1",
);

const nodeChanges = async () =>
  (await stack.changes())
    .filter((each) => /:(LaunchTemplate|NodeGroup) /.test(each))
    .map((each) => each.replace(/ \S+:/, " "));

/** The saved template gains mdadm in any case, which changes its user data. */
async function templateChanges() {
  const { steps } = await stack.preview();
  const template = steps.find((step) => step.urn.includes(":LaunchTemplate::") && nameOf(step).endsWith("dl1"));
  const [saved, declared] = [template.oldState.inputs, template.newState.inputs];
  const keys = Object.keys({ ...saved, ...declared }).filter((key) => key !== "userData");
  return keys.filter((key) => !isDeepStrictEqual(saved[key], declared[key]));
}

test("a group whose update failed keeps its nodes", async () => {
  await account.offer({ groupStatus: "DEGRADED" });
  assert.deepEqual(await nodeChanges(), ["update LaunchTemplate tandem-pool-dl1", "update NodeGroup tandem-pool-dl1"]);
  assert.deepEqual(await templateChanges(), []);
});

test("a group that EKS could not create is replaced", async () => {
  await account.offer({ groupStatus: "CREATE_FAILED" });
  assert.deepEqual(await nodeChanges(), ["update LaunchTemplate tandem-pool-dl1", "replace NodeGroup tandem-pool-dl1"]);
  assert.match(stack.log, /pulumi up --replace \S*urn:pulumi:\S+tandem-pool-dl1/);
});
