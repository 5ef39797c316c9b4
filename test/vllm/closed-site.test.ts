// Follows docs/closed-site.md to an answer of real vLLM. The sandbox's mirrors play the internet for the laptop.
import assert from "node:assert/strict";
import { cpSync, mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { parse, stringify } from "yaml";
import { hubUrl, nodeAddress, pythonIndexUrl } from "../../dev/sandbox/cluster/addresses.ts";
import { vllmGraph } from "../../dev/sandbox/demo/config.ts";
import { ctr, loadRclone } from "../../dev/sandbox/images.ts";
import { model } from "../../dev/sandbox/model.ts";
import { startRegistry } from "../../dev/sandbox/registry.ts";
import { currentSandbox } from "../../dev/sandbox/state.ts";
import { startStore, storeTools } from "../../dev/sandbox/store.ts";
import { checkout } from "../../dev/sandbox/tools/cache.ts";
import { runOnline } from "../../dev/sandbox/tools/process.ts";
import { overlay } from "../../settings/merge.ts";
import { emptyProject, root } from "../support/installed.ts";
import { LiveStack, succeed } from "../support/live-stack.ts";

const page = readFileSync(join(checkout, "docs/closed-site.md"), "utf8");
const [settings, onLaptop, inside] = [...page.matchAll(/```\w+\n([^]*?)```/g)].map(([, block]) => block);
const outsideNames = () =>
  readFileSync(join(currentSandbox(), "logs/coredns.log"), "utf8").match(/(?<= IN )\S+/g) ?? [];

test("the page leads from empty caches to an answer, and nothing inside asks for an outside name", async (t) => {
  const [store, registry] = await Promise.all([
    startStore(nodeAddress),
    startRegistry(["docker.io", "gcr.io", "quay.io", "registry.k8s.io"]),
    loadRclone(),
  ]);
  t.after(() => Promise.all([store.stop(), registry.stop()]));
  const { mocker } = JSON.parse(readFileSync(join(currentSandbox(), "toolchain.json"), "utf8"));
  const PATH = [registry.bin, process.env.PATH, join(await storeTools(), "bin"), join(mocker.venv, "bin")].join(":");
  const share = join(currentSandbox(), "share");
  mkdirSync(share);

  const laptop = emptyProject("laptop");
  await succeed(["npm", "pack", "--pack-destination", laptop], { cwd: checkout });
  cpSync(store.caFile, join(laptop, "store.pem"));
  const ownNames = {
    registry: { mirror: `${registry.host}/mirror` },
    s3: { endpoint: store.endpoint, caFile: "store.pem" },
    cache: { hostPath: join(currentSandbox(), "site-cache") },
    pools: { cards: { accelerator: "cpu", nodes: null } },
    graphs: { chat: { ...vllmGraph, model: undefined, mounts: { "/site": { nfs: null, hostPath: share } } } },
  };
  writeFileSync(join(laptop, "site.yaml"), stringify(overlay(parse(settings), JSON.parse(JSON.stringify(ownNames)))));

  // Only npm's packages come from the machine's own network.
  const [install, ...rest] = onLaptop.replace("Qwen/Qwen3-0.6B", model.id).split("\n");
  await runOnline(["sh", "-ec", install], { cwd: laptop });
  const { images } = JSON.parse(await succeed(["npx", "tandem", "images", "site.yaml", "--json"], { cwd: laptop }));
  for (const { source } of images)
    await succeed([...ctr(), "images", "push", "--plain-http", `${registry.host}/outside/${source}`, source]);
  const internet = {
    HF_ENDPOINT: hubUrl,
    HF_HOME: join(root, "hf"),
    PIP_INDEX_URL: pythonIndexUrl,
    PIP_TRUSTED_HOST: nodeAddress,
  };
  await succeed(["sh", "-ec", rest.join("\n")], { cwd: laptop, env: { PATH, ...internet } });

  const site = join(root, "site");
  renameSync(laptop, site);
  const stack = new LiveStack("site", site);
  t.after(() => stack.destroy());
  const askedBefore = outsideNames().length;
  writeFileSync(join(root, "resolv.conf"), `nameserver ${nodeAddress}\n`);
  const script = `mount --bind ${root}/resolv.conf /etc/resolv.conf\n${inside.replace("/mnt/site", share)}\ngetent hosts control.example || true`;
  const unset = ["PULUMI_SKIP_UPDATE_CHECK", "PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION"].map(
    (name) => `--unset=${name}`,
  );
  const env = { PATH, ...store.remote, PULUMI_HOME: join(root, "pulumi-inside") };
  const printed = await succeed(["unshare", "--mount", "env", ...unset, "sh", "-ec", script], { cwd: site, env });
  assert.match(printed, /Paris/);
  // The script's last line shows that a question would have been seen.
  assert.deepEqual([...new Set(outsideNames().slice(askedBefore))], ["control.example."]);
  const pulled = (await stack.list("pods")).flatMap(({ spec }) => [...(spec.initContainers ?? []), ...spec.containers]);
  assert.deepEqual(new Set(pulled.map(({ image }) => image)), new Set(images.map(({ target }) => target)));
});
