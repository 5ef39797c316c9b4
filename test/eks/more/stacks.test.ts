// The other reference stacks, each from an empty account and back. The sandbox has no card, so the mocker serves.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { startAws } from "../../../dev/sandbox/aws/index.ts";
import { advertiseCards } from "../../../dev/sandbox/cards.ts";
import { model } from "../../../dev/sandbox/model.ts";
import { succeed } from "../../support/live-stack.ts";
import { aws, dl1InSandbox, EksStack, nameOf } from "../eks-stack.ts";

const account = await startAws();
after(() => account.stop());
await Promise.all(["habana.ai/gaudi", "qualcomm.com/qaic"].map((resource) => advertiseCards(resource, 8)));

const mocker = { engine: "mocker", model: model.id, image: null, args: null, kvCacheDtype: null, maxModelLen: null };
const has = (changes: string[], pattern: RegExp) =>
  assert.ok(
    changes.some((each) => pattern.test(each)),
    `${pattern} is not in:\n${changes.join("\n")}`,
  );

async function outputsOf(stack: EksStack, type: string, name = "") {
  return (await stack.resources()).find((each) => each.type.endsWith(`:${type}`) && nameOf(each).endsWith(name))
    ?.outputs;
}

async function assertSettled(stack: EksStack): Promise<void> {
  assert.deepEqual(await stack.changes(), []);
  await stack.assertDeletionOrder();
  await stack.assertSecretsHidden();
}

test("aws-dl1", async () => {
  const stack = await EksStack.from("aws-dl1");
  has(await stack.changes(), /:DaemonSet .*efa$/);
  await stack.up(dl1InSandbox());
  await stack.assertAnswers();
  await assertSettled(stack);
  assert.partialDeepStrictEqual(await outputsOf(stack, "LaunchTemplate", "dl1"), {
    imageId: "ami-0000000000000aaaa",
    placement: { groupName: (await outputsOf(stack, "PlacementGroup"))?.name },
    networkInterfaces: [0, 1, 2, 3].map((networkCardIndex) => ({ networkCardIndex, interfaceType: "efa" })),
  });
  assert.partialDeepStrictEqual(await outputsOf(stack, "NodeGroup", "dl1"), {
    subnetIds: [(await outputsOf(stack, "Subnet", "private-us-west-2b"))?.id],
    taints: [{ key: "habana.ai/gaudi", effect: "NO_SCHEDULE" }],
    updateConfig: { updateStrategy: "MINIMAL" },
  });

  // The old nodes go first, as a quota may hold no more, and nothing in Kubernetes goes with them.
  stack.set(dl1InSandbox({ capacity: "spot" }));
  const { steps } = JSON.parse(await stack.pulumi("preview", "--json", "--show-replacement-steps"));
  assert.deepEqual(
    steps.filter(({ op }) => op !== "same").map((step) => `${step.op} ${nameOf(step)}`),
    ["delete-replaced", "replace", "create-replacement"].map((op) => `${op} tandem-pool-dl1`),
  );

  await stack.up(dl1InSandbox({ nodes: 0 }));
  assert.partialDeepStrictEqual(await outputsOf(stack, "NodeGroup", "dl1"), { scalingConfig: { desiredSize: 0 } });
  assert.equal((await stack.outputs()).graphs.chat.verified, false);
  await stack.destroy();
  await stack.assertGone(account);
});

test("aws-dl2q", async () => {
  const stack = await EksStack.from("aws-dl2q");
  assert.match(await stack.refusal(), /pools\.dl2q\.ami \[node-image\]\s+This account finds no image/);
  const { ImageId: ami } = await aws("ec2", "register-image", "--name=qaic");
  assert.match(
    await stack.refusal({ pools: { dl2q: { ami, zone: "us-west-2a" } } }),
    /pools\.dl2q\.zone \[instance-offering\]\s+AWS offers dl2q\.24xlarge in us-west-2c/,
  );
  const pool = { ami, zone: "us-west-2c", reservation: "cr-0123456789abcdef0" };
  has(await stack.changes({ pools: { dl2q: pool } }), /:Deployment .*chat-worker/);
  const qaic = (await stack.tandem("render")).stdout;

  await stack.up({ graphs: { chat: mocker } });
  await stack.assertAnswers();
  // Qualcomm's image is not here, but the API server can still judge its pod.
  await succeed(["kubectl", "apply", "--dry-run=server", "--server-side", "--force-conflicts", "--filename=-"], {
    input: qaic,
  });
  await aws("ec2", "deregister-image", `--image-id=${ami}`);
  await assertSettled(stack);
  assert.partialDeepStrictEqual(await outputsOf(stack, "LaunchTemplate", "dl2q"), {
    imageId: ami,
    capacityReservationSpecification: { capacityReservationTarget: { capacityReservationId: pool.reservation } },
  });

  await stack.up({ pools: { dl2q: { ...pool, nodes: 2 } } });
  assert.partialDeepStrictEqual(await outputsOf(stack, "NodeGroup", "dl2q"), { scalingConfig: { desiredSize: 2 } });
  await stack.destroy();
  // Moto keeps the volume that it made for the image.
  await stack.assertGone(
    account,
    (await account.inventory()).filter((each) => each.startsWith("volume")),
  );
});

test("eks-hybrid", async () => {
  const { TransitGateway } = await aws("ec2", "create-transit-gateway");
  const others = await account.inventory();
  const eks = { allowedCidrs: ["203.0.113.0/24"], hybrid: { gateway: TransitGateway.TransitGatewayId } };
  const stack = await EksStack.from("eks-hybrid", { cluster: { eks } });
  has(await stack.changes(), /:DaemonSet .*gaudi$/);
  const printed = await stack.up();
  for (const step of [/Join your servers/, /pool gaudi '\.hybrid\.joinScripts\[\$pool\]'/, /Set pools\.gaudi\.nodes/])
    assert.ok(step.test(printed), `${step} is not in:\n${printed.slice(-3000)}`);
  await assertSettled(stack);
  const { graphs, hybrid } = await stack.outputs();
  assert.equal(graphs.chat.verified, false);
  assert.match(String((await outputsOf(stack, "RolePolicy", "hybrid"))?.policy), /"eks:ListAccessEntries"/);
  assert.partialDeepStrictEqual(
    (await stack.resources()).find(({ type }) => type === "aws:eks/cluster:Cluster")?.outputs,
    {
      vpcConfig: {
        endpointPrivateAccess: false,
        publicAccessCidrs: [`${(await outputsOf(stack, "Eip"))?.publicIp}/32`],
      },
    },
  );

  // As nodeadm would register the server.
  const labels = [
    /--node-labels=([^"]+)/.exec(hybrid.joinScripts.gaudi)?.[1] ?? "",
    "eks.amazonaws.com/compute-type=hybrid",
  ];
  await succeed(["kubectl", "label", "nodes", "--all", "--overwrite", ...labels]);
  await stack.up({ pools: { gaudi: { nodes: 1 } }, graphs: { chat: mocker } });
  await stack.assertAnswers();
  for (const { spec } of await stack.list("pods")) assert.doesNotMatch(JSON.stringify(spec.nodeSelector), /support/);
  assert.deepEqual((await stack.outputs()).hybrid.joinScripts, hybrid.joinScripts);
  await stack.destroy();
  await stack.assertGone(account, others);
});

test("a protected stack with a private endpoint, in the user's own VPC", async () => {
  const { Vpc } = await aws("ec2", "create-vpc", "--cidr-block=10.9.0.0/16");
  const subnets: string[] = [];
  for (const [index, zone] of ["a", "b"].entries()) {
    const place = [`--vpc-id=${Vpc.VpcId}`, `--availability-zone=us-west-2${zone}`, `--cidr-block=10.9.${index}.0/24`];
    subnets.push((await aws("ec2", "create-subnet", ...place)).Subnet.SubnetId);
  }
  const others = await account.inventory();
  const cluster = (more = {}) => ({ cluster: { eks: { subnets, endpoint: "private", ...more } } });
  const stack = await EksStack.from("eks-cpu");
  assert.match(await stack.refusal(cluster({ serviceCidr: "10.9.0.0/24" })), /\[range-overlap\]\s.*your VPC/);
  assert.match(await stack.refusal(cluster({ subnets: [subnets[0], subnets[0]] })), /\[eks-network\]\s.*two zones/);
  assert.match(
    await stack.refusal(cluster({ subnets: [subnets[0], "subnet-00000000"] })),
    /\[eks-network\]\s.*cannot be read/,
  );
  const { Arn } = await aws("sts", "get-caller-identity");
  assert.match(await stack.refusal(cluster({ admins: [Arn.replace(":sts:", ":iam:")] })), /\[eks-creator\]/);
  await stack.pulumi("config", "set", "aws:region", "eu-central-1");
  assert.match(await stack.refusal(cluster()), /\[aws-config\]\s.*ignore aws:region/);
  await stack.pulumi("config", "rm", "aws:region");

  await stack.up({ protect: true });
  assert.deepEqual(await stack.changes(), []);
  assert.partialDeepStrictEqual(await outputsOf(stack, "SecurityGroupRule"), {
    toPort: 443,
    cidrBlocks: ["10.9.0.0/16"],
  });
  const standing = await account.inventory();
  await assert.rejects(stack.pulumi("destroy", "--yes"), /protected/);
  assert.deepEqual(await account.inventory(), standing);
  await stack.up({ graphs: { chat: { maxNumSeqs: 7 } } });
  await stack.assertAnswers();
  await stack.up({ protect: false });
  await stack.destroy();
  await stack.assertGone(account, others);
});
