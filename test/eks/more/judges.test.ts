// What a node runs at boot, as cloud-init, nodeadm, ShellCheck and containerd read it.
import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { cloudInit, nodeadm, shellcheck } from "../../../dev/sandbox/checkers.ts";
import { systemTools } from "../../../dev/sandbox/toolchain.ts";
import type { EksStack } from "../../../plan/eks/cluster.ts";
import { joinScript } from "../../../plan/eks/join.ts";
import { type NodeGroupPlan, nodeGroupsOf } from "../../../plan/eks/node-groups.ts";
import { nodeConfig, userData } from "../../../plan/eks/user-data.ts";
import type { PoolPlan } from "../../../plan/types/pools.ts";
import type { Tree } from "../../../settings/merge.ts";
import { attempt, succeed } from "../../support/live-stack.ts";
import { planWith, writeFiles } from "../../support/planned.ts";

const planOf = (pool: Tree) =>
  planWith({
    pool: { accelerator: null, nodes: 1, taints: ["team=a"], ...pool },
    stack: { cluster: { eks: { region: "us-west-2" } } },
  });
const cluster = {
  name: "c",
  apiServerEndpoint: "https://a.example.com",
  certificateAuthority: "Q0E=",
  cidr: "172.20.0.0/16",
};
const ami = "ami-0aaaaaaaaaaaaaaaa";
const userDataOf = (pool: Tree) =>
  userData(nodeGroupsOf(planOf(pool) as EksStack)[1] as NodeGroupPlan, cluster) ?? assert.fail("no user data");
const invitation = { name: "c", region: "us-west-2", version: "1.36", activationId: "a", activationCode: "b" };
const joinOf = (pool: Tree) => joinScript(planOf({ hybrid: true, ...pool }).pools[0] as PoolPlan, invitation);
const lint = async (input: string) => attempt([await shellcheck(), "-"], { input });

// Its schema is for cloud-config alone, of which Tandem writes none. So this asks what it would run.
const scriptsFound = `
import json, sys, tempfile
from cloudinit import handlers, helpers, user_data
from cloudinit.handlers.shell_script import ShellScriptPartHandler
paths = helpers.Paths({"cloud_dir": tempfile.gettempdir()})
runnable, parts = ShellScriptPartHandler(paths).list_types(), []
handlers.walk(user_data.UserDataProcessor(paths).process(sys.stdin.read()), lambda _, name, text, headers: parts.append((headers["Content-Type"], text)), None)
print(json.dumps([text for kind, text in parts if kind in runnable]))`;

test("cloud-init runs one script on Ubuntu, which passes ShellCheck, and leaves a NodeConfig to nodeadm", async () => {
  const pools: [Tree, number][] = [
    [{ instanceType: "dl1.24xlarge" }, 1],
    [{ instanceType: "dl1.24xlarge", ami }, 1],
    [{ instanceType: "m7i.large", os: "ubuntu" }, 1],
    [{ instanceType: "dl2q.24xlarge", ami }, 0],
  ];
  for (const [pool, count] of pools) {
    const input = userDataOf(pool);
    const scripts = JSON.parse(await succeed([await cloudInit(), "-c", scriptsFound], { input })) as string[];
    assert.equal(scripts.length, count, input);
    for (const script of scripts) assert.partialDeepStrictEqual(await lint(script), { code: 0, output: "" });
  }
});

// Without a source, nodeadm would ask the instance's metadata service.
const nodeadmCheck = async (data: string) =>
  attempt([await nodeadm(), "config", "check", "--config-source", `file://${writeFiles({ data })}`]);

test("nodeadm takes the user data of Amazon Linux nodes, and does refuse a spoilt one", async () => {
  // Where EKS chooses the image, it adds a part that names the cluster.
  const partOfEks = `--//\nContent-Type: application/node.eks.aws\n\n${nodeConfig({ cluster })}\n--//\n`;
  const ownImage = userDataOf({ instanceType: "dl2q.24xlarge", ami });
  for (const data of [
    ownImage,
    userDataOf({ instanceType: "dl1.24xlarge", os: "al2023", ami }),
    userDataOf({ instanceType: "dl1.24xlarge", os: "al2023" }).replace("--//\n", partOfEks),
  ]) {
    const { code, output } = await nodeadmCheck(data);
    assert.equal(code, 0, `${output}\n${data}`);
  }
  assert.match((await nodeadmCheck(ownImage.replace('"cidr"', '"range"'))).output, /CIDR is missing/);
  assert.match((await nodeadmCheck(ownImage.replace("Q0E=", "CA!"))).output, /illegal base64/);
});

test("the join scripts pass ShellCheck, which does find a lost quote", async () => {
  for (const accelerator of ["gaudi3", "b60"])
    assert.partialDeepStrictEqual(await lint(joinOf({ accelerator })), { code: 0, output: "" });
  assert.match((await lint(joinOf({ accelerator: "b60" }).replace('cat >"$config"', "cat $1"))).output, /SC2086/);
});

test("containerd takes Habana's runtime from the import, and keeps systemd's cgroups for both runtimes", async () => {
  const { spec } = JSON.parse(/^\{[^]*^\}/m.exec(joinOf({ accelerator: "gaudi3" }))?.[0] ?? "");
  const imported = writeFiles({ "import.toml": spec.containerd.config });
  const main = writeFiles({
    "config.toml": `version = 2\nimports = ["${imported}"]\n[plugins."io.containerd.grpc.v1.cri".containerd]\ndefault_runtime_name = "runc"\n`,
  });
  const dump = await succeed([join(await systemTools(), "bin/containerd"), "--config", main, "config", "dump"]);
  assert.match(dump, /default_runtime_name = "habana"/);
  assert.match(
    dump,
    /runtimes\.habana\.options\]\s+BinaryName = "\/usr\/bin\/habana-container-runtime"\s+SystemdCgroup = true/,
  );
  assert.match(dump, /runtimes\.runc\.options\][^[]*SystemdCgroup = true/);
});
