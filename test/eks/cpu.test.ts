// stacks/eks-cpu.yaml from an empty account to an answer, and back. Each test needs those before it.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { startAws } from "../../dev/sandbox/aws/index.ts";
import { readPolicy } from "../../plan/eks/policies.ts";
import { attempt, eventually, start, succeed } from "../support/live-stack.ts";
import { assertAllowed, faultsOf } from "./calls.ts";
import { aws, EksStack } from "./eks-stack.ts";

const account = await startAws();
after(() => account.stop());
const roles = "arn:aws:iam::123456789012:role";
const eks = { admins: [`${roles}/admins`], previewRole: `${roles}/previews`, tags: { team: "serving" } };
const stack = await EksStack.from("eks-cpu", { cluster: { eks }, ttl: "1s" });

test("a first preview lists the Kubernetes objects too, and creates nothing", async () => {
  const changes = await stack.changes();
  const kinds = changes.map((each) => /^create \S+:(\w+) /.exec(each)?.[1]);
  for (const kind of ["Vpc", "Cluster", "NodeGroup", "StorageClass", "Namespace", "StatefulSet", "Deployment", "Job"])
    assert.ok(kinds.includes(kind), kind);
  assert.deepEqual(await account.inventory(), []);
  assertAllowed(await account.calls(), readPolicy());
  const rendered = (await stack.tandem("render")).stdout.match(/(?<=^kind: )\w+/gm) ?? [];
  assert.deepEqual(rendered.sort(), kinds.filter((_, index) => changes[index]?.includes(" kubernetes:")).sort());
});

test("one up goes from the VPC to an answered request", async () => {
  await stack.up();
  await stack.assertAnswers();
  const { kubeconfig, context } = await stack.outputs();
  const file = join(stack.folder, "kubeconfig");
  writeFileSync(file, kubeconfig);
  await succeed(["kubectl", `--kubeconfig=${file}`, `--context=${context}`, "get", "storageclass", "gp3"]);
});

test("everything is tagged, disks are encrypted, and nodes take only IMDSv2", async () => {
  const resources = await stack.resources();
  const tagged = resources.filter(({ type, outputs }) => type.startsWith("aws:") && "tagsAll" in outputs);
  assert.ok(tagged.length > 20);
  const tags = { Name: stack.namespace, team: "serving", "tandem:stack": "tandem/eks-cpu" };
  for (const { urn, outputs } of tagged) assert.partialDeepStrictEqual(outputs.tagsAll, tags, urn);
  assert.partialDeepStrictEqual(resources.find(({ type }) => type.endsWith(":LaunchTemplate"))?.outputs, {
    blockDeviceMappings: [{ ebs: { encrypted: "true" } }],
    metadataOptions: { httpTokens: "required", httpPutResponseHopLimit: 1 },
    tagSpecifications: ["instance", "volume", "network-interface"].map((resourceType) => ({ resourceType, tags })),
  });
});

test("every Kubernetes object is deleted before all that is in AWS", () => stack.assertDeletionOrder());

test("a preview has no changes, even after AWS drops an offering and updates its add-ons", async () => {
  await account.offer({ offerings: { "m7i.xlarge": ["us-west-2d"] }, addonVersion: "v2.0.0-eksbuild.1" });
  const { length } = await account.calls();
  assert.deepEqual(await stack.changes(), []);
  assertAllowed((await account.calls()).slice(length), readPolicy());
});

test("another node count changes the node group alone", async () => {
  const printed = await stack.up({ cluster: { eks: { ...eks, supportNodes: { nodes: 2 } } } });
  assert.match(printed, /^Resources:\n +~ 1 updated\n +\d+ unchanged/m);
  const group = (await stack.resources()).find(({ type }) => type.endsWith(":NodeGroup"))?.outputs ?? {};
  const names = [`--cluster-name=${group.clusterName}`, `--nodegroup-name=${group.nodeGroupName}`];
  assert.equal((await aws("eks", "describe-nodegroup", ...names)).nodegroup.scalingConfig.desiredSize, 2);
});

test("no secret is in plain text in the state, the outputs or the logs", () => stack.assertSecretsHidden());

test("a change that would need another cluster is refused", async () => {
  assert.match(
    await stack.refusal({ cluster: { eks: { ...eks, vpcCidr: "10.1.0.0/16" } } }),
    /\[eks-fixed\]\s+This stack is in us-west-2 with 10\.0\.0\.0\/16/,
  );
});

test("AWS's model of its API finds what moto lets pass", async () => {
  await aws(
    "ec2",
    "describe-instance-type-offerings",
    "--location-type=planet",
    "--filters=Name=instance-type,Values=a",
  );
  assert.deepEqual(faultsOf(await account.calls()), [
    "ec2:DescribeInstanceTypeOfferings: .LocationType may not be planet",
  ]);
});

// Its claim is gone, and the sandbox has no driver to delete it.
const releasedVolume = {
  apiVersion: "v1",
  kind: "PersistentVolume",
  metadata: { name: "released" },
  spec: {
    capacity: { storage: "1Gi" },
    accessModes: ["ReadWriteOnce"],
    persistentVolumeReclaimPolicy: "Delete",
    csi: { driver: "ebs.csi.aws.com", volumeHandle: "vol-released" },
    claimRef: { namespace: stack.namespace, name: "data", uid: "gone" },
  },
};

test("reap destroys the expired stack once its volumes are gone, and keeps naming what Pulumi never knew", async () => {
  const tag = "ResourceType=volume,Tags=[{Key=tandem:stack,Value=tandem/eks-cpu}]";
  const stray = await aws(
    "ec2",
    "create-volume",
    "--size=1",
    "--availability-zone=us-west-2a",
    "--tag-specifications",
    tag,
  );
  await succeed(["kubectl", "create", "--filename=-"], { input: JSON.stringify(releasedVolume) });
  const standing = await account.inventory();
  const reap = () => start(["node", "cli/tandem.js", "reap", "--yes"], { cwd: stack.folder }).done;
  const reaping = reap();
  const logs = ["kubectl", "logs", "--namespace=kube-system", "--selector=app.kubernetes.io/component=volume-wait"];
  try {
    await eventually("the wait for the volume", async () =>
      /(Waiting for vol-released\n){5}/.test((await attempt(logs)).stdout),
    );
    assert.deepEqual(await account.inventory(), standing);
    await succeed(["kubectl", "get", "storageclass", "gp3"]);
  } finally {
    await succeed(["kubectl", "delete", "persistentvolume", "released"]);
  }
  const { code, stdout, output } = await reaping;
  assert.equal(code, 1, output);
  assert.match(stdout, /^eks-cpu: destroyed$/m);
  assert.deepEqual(stdout.match(/(?<=left in AWS: .*\/)\S+$/gm), [stray.VolumeId]);
  await stack.assertGone(account, [`volume ${stray.VolumeId}`]);

  assert.match((await reap()).output, new RegExp(`left in AWS: .*${stray.VolumeId}[^]*may still bill`));
  await aws("ec2", "delete-volume", `--volume-id=${stray.VolumeId}`);
  assert.equal((await reap()).code, 0);
});
