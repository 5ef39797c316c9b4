// User data is split by Python's email parser, as cloud-init splits it, and scripts run in Bash with no real command.
import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { parse } from "yaml";
import { type EksStack, isEks } from "../../plan/eks/cluster.ts";
import { cniCommand, joinScript } from "../../plan/eks/join.ts";
import { type NodeGroupPlan, nodeGroupsOf } from "../../plan/eks/node-groups.ts";
import { userData } from "../../plan/eks/user-data.ts";
import type { PoolPlan } from "../../plan/types/pools.ts";
import type { Plan } from "../../plan/types/stack.ts";
import type { Tree } from "../../settings/merge.ts";
import { planWith, writeFiles } from "../support/planned.ts";

const options = { skip: spawnSync("python3", ["--version"]).status !== 0 && "python3 is not installed" };
const cluster = {
  name: "c-1",
  apiServerEndpoint: "https://a.example.com",
  certificateAuthority: "Q0E+/w==",
  cidr: "172.21.0.0/16",
};
const ami = "ami-0123456789abcdef0";

function planOf(pool: Tree): EksStack<Plan> {
  const plan = planWith({
    pool: { accelerator: null, nodes: 1, ...pool },
    stack: { cluster: { eks: { region: "us-west-2" } } },
  });
  return isEks(plan) ? plan : assert.fail();
}
const dataOf = (pool: Tree) => userData(nodeGroupsOf(planOf(pool))[1] as NodeGroupPlan, cluster);

const splitter = `
import email, json, sys
message = email.message_from_file(sys.stdin)
assert message.is_multipart() and not message.defects
print(json.dumps({part.get_content_type(): part.get_payload() for part in message.get_payload()}))`;
const partsOf = (input = ""): Record<string, string> =>
  JSON.parse(execFileSync("python3", ["-c", splitter], { input, encoding: "utf8" }));

/** Runs a script with an empty PATH. Each command is only recorded, but for the few whose output the script reads. */
function run(
  script = "",
  failing = "",
  system = "ID=ubuntu",
): { status: number | null; commands: string[][]; config: string } {
  const config = writeFiles({ config: "" });
  const harness = `
    record() { printf '%s\\37' "$@" >&3; echo >&3; [[ $1 != "$FAILING" ]]; }
    command_not_found_handle() { record "$@"; }
    for path in /etc/eks/bootstrap.sh /usr/local/bin/nodeadm; do eval "function $path { record $path \\"\\$@\\"; }"; done
    lsblk() { printf '/dev/nvme%s\\n' '0n1 Amazon Elastic Block Store' {1,2}'n1 Amazon EC2 NVMe Instance Storage'; }
    awk() { /usr/bin/awk "$@"; }
    tee() { record tee "$@" "$(/bin/cat)"; }
    grep() { /bin/grep "$1" "$2" <<<"$SYSTEM"; }
    cat() { /bin/cat; }
    mktemp() { echo "$CONFIG"; }
    uname() { echo 6.8.0; }
    PATH=/nowhere
    eval "$SCRIPT"`;
  const { status, output } = spawnSync("/bin/bash", ["--norc", "-c", harness], {
    env: { SCRIPT: script, FAILING: failing, CONFIG: config, SYSTEM: system },
    stdio: ["ignore", "ignore", "ignore", "pipe"],
    encoding: "utf8",
  });
  const commands = (output[3] ?? "")
    .split("\n")
    .slice(0, -1)
    .map((line) => line.split("\x1f").slice(0, -1));
  return { status, commands, config: readFileSync(config, "utf8") };
}

test("a stock node needs no user data", () => assert.equal(dataOf({ instanceType: "m7i.large" }), undefined));

test("nodeadm learns the cluster, labels and taints of a node with the user's image", options, () => {
  const parts = partsOf(dataOf({ instanceType: "dl2q.24xlarge", ami, taints: ["team"] }));
  assert.deepEqual(parse(parts["application/node.eks.aws"] ?? ""), {
    apiVersion: "node.eks.aws/v1alpha1",
    kind: "NodeConfig",
    spec: {
      cluster,
      kubelet: {
        flags: [
          "--node-labels=tandem/pool=tandem-lab.cards",
          "--register-with-taints=qualcomm.com/qaic=true:NoSchedule,team=:NoSchedule",
        ],
      },
    },
  });
});

test("nodeadm joins DL1's disks into one", options, () => {
  const parts = partsOf(dataOf({ instanceType: "dl1.24xlarge", os: "al2023", ami }));
  assert.deepEqual(parse(parts["application/node.eks.aws"] ?? "").spec.instance, {
    localStorage: { strategy: "RAID0" },
  });
});

test("a DL1 node mounts its own disks as the cache, installs the driver, and only then joins", options, () => {
  const script = partsOf(dataOf({ instanceType: "dl1.24xlarge" }))["text/x-shellscript"];
  assert.match(script ?? "", /^#!\/bin\/bash\n/);
  const { status, commands } = run(script);
  const argsOf = (program: string) => commands.find(([name]) => name === program)?.slice(1) ?? [];
  assert.equal(status, 0);
  assert.deepEqual(argsOf("mdadm").slice(-3), ["--raid-devices=2", "/dev/nvme1n1", "/dev/nvme2n1"]);
  assert.equal(planOf({ instanceType: "dl1.24xlarge" }).pools[0]?.localCache, `${argsOf("mount")[1]}/tandem`);
  assert.match(argsOf("curl").at(-1) ?? "", /\/1\.21\.\d+\/habanalabs-installer\.sh$/);
  assert.deepEqual(commands.at(-1), [
    ...[
      "/etc/eks/bootstrap.sh",
      "c-1",
      "--apiserver-endpoint",
      cluster.apiServerEndpoint,
      "--b64-cluster-ca",
      "Q0E+/w==",
    ],
    ...["--dns-cluster-ip", "172.21.0.10", "--kubelet-extra-args"],
    "--node-labels=tandem/pool=tandem-lab.cards --register-with-taints=habana.ai/gaudi=true:NoSchedule",
  ]);
  const failed = run(script, "bash");
  assert.deepEqual([failed.status, failed.commands.at(-1)?.[0]], [1, "bash"]);
});

test("a DL1 node with the user's image installs no driver", options, () => {
  const { commands } = run(partsOf(dataOf({ instanceType: "dl1.24xlarge", ami }))["text/x-shellscript"]);
  assert.deepEqual(
    commands.map(([name]) => name),
    ["apt-get", "apt-get", "mdadm", "mkfs.ext4", "mkdir", "tee", "mount", "/etc/eks/bootstrap.sh"],
  );
  assert.equal(commands[1]?.at(-1), "mdadm");
});

test("the join script hands the activation to nodeadm in a file that it removes, and in no argument", () => {
  const ssm = { activationId: "id-1", activationCode: "a$(b)`c`'\"\nEND" };
  const pool = planOf({ accelerator: "b60", hybrid: true, taints: ["team=a"] }).pools[0] as PoolPlan;
  const { status, commands, config } = run(
    joinScript(pool, { name: "c-1", region: "us-west-2", version: "1.36", ...ssm }),
  );
  assert.equal(status, 0);
  assert.deepEqual(parse(config).spec, {
    cluster: { name: "c-1", region: "us-west-2" },
    hybrid: { ssm },
    kubelet: { flags: ["--node-labels=tandem/pool=tandem-lab.cards", "--register-with-taints=team=a:NoSchedule"] },
  });
  assert.deepEqual(
    commands.map((words) => words.slice(0, 2).join(" ")),
    ["curl --fail", "chmod +x", "/usr/local/bin/nodeadm install", "/usr/local/bin/nodeadm init", "rm -f"],
  );
  assert.equal(commands[3]?.at(-1), `file://${commands[4]?.at(-1)}`);
});

test("only RHEL takes containerd from Docker, and only a Gaudi server gets Habana's runtime", () => {
  const invitation = { name: "c-1", region: "us-west-2", version: "1.36", activationId: "a", activationCode: "b" };
  const joined = (pool: Tree, system?: string) =>
    run(
      joinScript(planOf({ accelerator: "gaudi3", hybrid: true, ...pool }).pools[0] as PoolPlan, invitation),
      "",
      system,
    );
  const systems = ['ID="rhel"\nID_LIKE="fedora"', 'ID="amzn"\nID_LIKE="rhel"', "ID=ubuntu"];
  assert.deepEqual(
    systems.map((system) => joined({}, system).commands[2]?.at(-1)),
    ["docker", "distro", "distro"],
  );
  assert.match(parse(joined({}).config).spec.containerd.config, /^default_runtime_name = "habana"$/m);
  assert.match(
    parse(joined({ runtimeClass: "habana" }).config).spec.containerd.config,
    /^default_runtime_name = "runc"$/m,
  );
});

test("a reservation gets no placement group of Tandem's", () => {
  const groupOf = (pool: Tree) =>
    nodeGroupsOf(planOf({ instanceType: "dl1.24xlarge", rdma: {}, zone: "us-west-2b", ...pool }))[1] as NodeGroupPlan;
  const reservation = "cr-0123456789abcdef0";
  const groups = [{}, { reservation }, { reservation, placementGroup: "mine" }].map(groupOf);
  assert.deepEqual(
    groups.map((each) => each.placementGroup),
    [true, undefined, "mine"],
  );
});

test("the CNI command gives Helm the pods' ranges, and keeps Cilium on hybrid nodes", () => {
  const podCidrs = ["10.85.0.0/16", "10.86.0.0/16"];
  const [words = []] = run(cniCommand("arn:aws:eks:us-west-2:1:cluster/c-1", podCidrs)).commands;
  const pairs = words.filter((_, index) => words[index - 1] === "--set-json").map((pair) => pair.split(/=(.*)/));
  const { ipam, affinity, operator } = Object.fromEntries(pairs.map(([key, value = ""]) => [key, JSON.parse(value)]));
  assert.deepEqual(ipam.operator, { clusterPoolIPv4MaskSize: 25, clusterPoolIPv4PodCIDRList: podCidrs });
  assert.match(JSON.stringify(affinity), /compute-type.*hybrid/);
  assert.deepEqual(operator.affinity, affinity);
});
