// What the real API server and the real engine make of stacks that cannot run here.
import assert from "node:assert/strict";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { parseAllDocuments, stringify } from "yaml";
import { currentSandbox } from "../../dev/sandbox/state.ts";
import { LiveStack, succeed } from "../support/live-stack.ts";

const files = readdirSync("stacks").map((name) => `stacks/${name}`);

/** What no shipped file has. */
const features = {
  namespace: "features",
  discovery: "kubernetes",
  monitoring: { namespace: "monitoring" },
  registry: { mirror: "mirror.example.com/cache", credentials: "registry" },
  httpProxy: { url: "http://proxy.example.com:3128" },
  cache: { hostPath: "/var/lib/models" },
  nats: { servers: 3 },
  pools: {
    gaudi: { accelerator: "gaudi3", nodes: ["g1", "g2", "g3", "g4"], rdma: {}, taints: ["cards=gaudi:NoSchedule"] },
    "gaudi-dra": { accelerator: "gaudi2", nodes: ["g5"], allocation: "dra" },
    "xpu-dra": { accelerator: "b60", nodes: ["x1"], cardsPerNode: 4, allocation: "dra" },
    max: { accelerator: "max1550", nodes: ["x2"], cardsPerNode: 4 },
    lent: { accelerator: "gaudi2", allocation: "dra", borrow: { from: "staging", cards: 4 } },
  },
  graphs: Object.fromEntries(
    Object.entries({
      wide: { pool: "gaudi", tensorParallel: 16, nodesPerWorker: 2, hugePages: "1Gi" },
      direct: { pool: "gaudi", topology: "2P2D", kvTransfer: "direct", proxy: { replicas: 2 } },
      claimed: { pool: "gaudi-dra", expose: { type: "Ingress", host: "chat.example.com", tlsSecret: "tls" } },
      arc: { pool: "xpu-dra", engine: "vllm-serve", image: undefined, sharedMemory: false },
      max: { pool: "max", expose: { type: "LoadBalancer", tlsSecret: "tls", sourceRanges: ["192.0.2.0/24"] } },
      lent: { pool: "lent" },
    }).map(([name, graph]) => [
      name,
      { model: "Qwen/Qwen3-0.6B", image: "registry.example.com/dynamo:1.4.2", ...graph },
    ]),
  ),
};
const featuresFile = join(currentSandbox(), "features.yaml");
writeFileSync(featuresFile, stringify(features));

// Its own default for what is not checked is a warning.
const apply = (items, ...flags) =>
  succeed(
    ["kubectl", "apply", "--server-side", "--validate=strict", "--warnings-as-errors", "--filename=-", ...flags],
    {
      input: JSON.stringify({ apiVersion: "v1", kind: "List", items }),
    },
  );

for (const file of [...files, featuresFile]) {
  test(`the API server accepts the objects of ${file.split("/").at(-1)}, and admits their pods`, async () => {
    const rendered = await succeed(["node", "cli/tandem.js", "render", file]);
    const objects = parseAllDocuments(rendered).map((each) => each.toJS());
    for (const secret of objects.filter(({ stringData }) => stringData?.[".dockerconfigjson"] === ""))
      secret.stringData[".dockerconfigjson"] = "{}";
    const homes = objects.filter(({ kind }) => kind === "Namespace");
    const accounts = objects.filter(({ kind }) => kind === "ServiceAccount");
    const defaults = homes.map(({ metadata }) => ({
      apiVersion: "v1",
      kind: "ServiceAccount",
      metadata: { name: "default", namespace: metadata.name },
    }));
    await apply([...homes, ...accounts, ...defaults]);
    // Pod Security judges pods, not their controllers.
    const pods = objects
      .filter(({ spec }) => spec?.template && !spec.volumeClaimTemplates)
      .map(({ metadata: { name, namespace }, spec: { template } }) => ({
        ...{ apiVersion: "v1", kind: "Pod", spec: template.spec },
        metadata: { ...template.metadata, name: name.replaceAll(".", "-"), namespace },
      }));
    const accepted = await apply([...objects, ...pods], "--dry-run=server", "--output=name");
    assert.equal(accepted.trim().split("\n").length, objects.length + pods.length);
    await succeed(["kubectl", "delete", "namespace", "--wait=false", ...homes.map(({ metadata }) => metadata.name)]);
  });
}

test("the state that an earlier version left of dev is previewed with no replacement, no deletion and no restart of etcd", async () => {
  const recorded = "test/fixtures/dev.state.json";
  const stack = new LiveStack("dev");
  // A backend of its own, as another test has a stack of this name; and no cluster, as the recorded one is gone.
  const env = { PULUMI_BACKEND_URL: `file://${stack.folder}`, KUBECONFIG: join(stack.folder, "none") };
  const { salt } = JSON.parse(readFileSync(recorded, "utf8")).deployment.secrets_providers.state;
  writeFileSync(stack.file, `encryptionsalt: ${salt}\n${readFileSync(stack.file, "utf8")}`);
  await succeed(["pulumi", "stack", "init", "dev"], { cwd: stack.folder, env });
  await succeed(stack.command("stack", "import", "--file", recorded), { cwd: stack.folder, env });
  // A lone etcd that restarts takes every worker with it.
  const restartsEtcd = ({ op, urn }) => op === "update" && urn.includes(":Etcd$kubernetes:apps/v1:StatefulSet");
  const losses = async () => {
    const { steps } = JSON.parse(await succeed(stack.command("preview", "--json"), { cwd: stack.folder, env }));
    return steps
      .filter((step) => step.op === "replace" || step.op === "delete" || restartsEtcd(step))
      .map(({ op, urn }) => `${op} ${urn.split("::").at(-1)}`);
  };
  assert.deepEqual(await losses(), []);
  // Such a preview does see a replacement.
  await succeed(stack.command("config", "set", "--path", "tandem:graphs.chat.topology", "2P2D"), {
    cwd: stack.folder,
    env,
  });
  assert.deepEqual(await losses(), ["replace tandem.chat-release"]);
});
