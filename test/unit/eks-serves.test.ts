// The changelog's step for `createEksCluster`, against the resources that the first release made of the same settings.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import * as pulumi from "@pulumi/pulumi";
import { parse } from "yaml";
import { Cluster } from "../../components/eks/index.ts";

const zones = ["us-west-2a", "us-west-2b", "us-west-2c", "us-west-2d"];
const answers = {
  getAvailabilityZones: { names: zones, zoneIds: zones },
  getInstanceTypeOfferings: { locations: zones },
  getCallerIdentity: { arn: "arn:aws:iam::123456789012:user/deployer", accountId: "123456789012" },
  getServiceQuota: { value: 1000 },
  getNodeGroups: { names: [] },
  getParameter: { value: "ami-1", insecureValue: "ami-1" },
  getAmi: { id: "ami-1", rootDeviceName: "/dev/sda1" },
};

test("a Cluster that serves a stack's settings has every resource that the cluster of that plan had", async () => {
  const { resources } = JSON.parse(readFileSync("test/fixtures/aws-dl1.state.json", "utf8")).deployment;
  const earlier = resources.filter(({ urn, custom }) => custom && urn.includes("::tandem:eks:Cluster$"));
  const stored = earlier.map(({ type, urn }) => `${type} ${urn.split("::").at(-1)}`);
  const declared = new Map();
  const newResource = ({ type, name, inputs }) => {
    declared.set(`${type} ${name}`, inputs);
    return { id: name, state: inputs };
  };
  const call = ({ token }) => answers[token.split(":").at(-1)] ?? {};
  await pulumi.runtime.setMocks({ newResource, call }, "tandem", "aws-dl1", true);

  const settings = parse(readFileSync("stacks/aws-dl1.yaml", "utf8"));
  await new Cluster("tandem", {
    ...settings.cluster.eks,
    previewRole: "arn:aws:iam::123456789012:role/previews",
    serves: settings,
  }).built;
  await pulumi.runtime.disconnect();

  assert.ok(stored.includes("aws:eks/nodeGroup:NodeGroup tandem-pool-dl1"));
  assert.deepEqual(
    stored.filter((key) => !declared.has(key)),
    [],
  );
  const group = earlier.find(({ urn }) => urn.endsWith("NodeGroup::tandem-pool-dl1")).inputs;
  assert.deepEqual(declared.get("aws:eks/nodeGroup:NodeGroup tandem-pool-dl1").labels, group.labels);
});
