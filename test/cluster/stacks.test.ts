// What the real API server and the real engine make of stacks that cannot run here.
import assert from "node:assert/strict";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { parseAllDocuments, stringify } from "yaml";
import { currentSandbox } from "../../dev/sandbox/state.ts";
import { LiveStack, mockerGraph, succeed } from "../support/live-stack.ts";
import { firstRelease, keepTheState, lossesIn, secondRelease, teamsStack } from "../support/releases.ts";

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

/** A stack with a saved state, in a backend of its own; and with no cluster, as the recorded one is gone. */
async function savedStack(name, file, settings) {
  const stack = new LiveStack(name);
  const env = { PULUMI_BACKEND_URL: `file://${stack.folder}`, KUBECONFIG: join(stack.folder, "none") };
  const run = (command) => succeed(command, { cwd: stack.folder, env });
  const { salt } = JSON.parse(readFileSync(file, "utf8")).deployment.secrets_providers.state;
  writeFileSync(stack.file, `encryptionsalt: ${salt}\n`);
  await run(["pulumi", "stack", "init", name]);
  await run(stack.command("stack", "import", "--file", file));
  stack.set(settings);
  return async (changes = {}) => {
    stack.set(changes);
    return JSON.parse(await run(stack.command("preview", "--json")));
  };
}

const firstDevStack = { graphs: { chat: mockerGraph({ startupTimeout: undefined }) } };
for (const [release, name, file, settings] of [
  [firstRelease, "dev", "dev.state.json", firstDevStack],
  [secondRelease, "teams", `teams.${secondRelease}.state.json`, teamsStack],
]) {
  test(`the state that ${release} left previews as an upgrade, with no data, etcd, Service or key replaced`, async () => {
    const preview = await savedStack(name, `test/fixtures/${file}`, settings);
    const { steps, diagnostics } = await preview();
    assert.deepEqual(lossesIn(steps), [], `${lossesIn(steps).join("\n")}\n${keepTheState}`);
    assert.match(diagnostics.map(({ message }) => message).join(""), /Tandem is upgraded/);

    // Such a preview does see a loss.
    const losses = lossesIn((await preview({ namespace: "elsewhere" })).steps).join("\n");
    for (const kind of ["Service", "Secret", "StatefulSet"]) assert.match(losses, new RegExp(`:${kind} `));
  });
}
