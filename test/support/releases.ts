// Earlier releases of Tandem, and what an upgrade from one of them may do.
import assert from "node:assert/strict";
import { copyFileSync, mkdtempSync, symlinkSync } from "node:fs";
import { basename, join } from "node:path";
import { currentSandbox } from "../../dev/sandbox/state.ts";
import { checkout } from "../../dev/sandbox/tools/cache.ts";
import { attempt, eventually, mockerGraph, restartsOf, succeed } from "./live-stack.ts";
import { streamChat, withoutLoss } from "./load.ts";

export const firstRelease = "bd92424";
export const secondRelease = "f139e97";

/** Two graphs of one model behind an endpoint, with stored data. The fixtures hold its state, so do not change it. */
export const teamsStack = {
  etcd: { volume: true },
  cache: { claim: "models", size: "1Gi" },
  endpoint: { replicas: 2, teams: { search: { apiKeys: ["default", "old"] }, lab: { requestsPerMinute: 4 } } },
  graphs: {
    chat: mockerGraph({ servedName: "chat", startupTimeout: "10m", weight: 50, apiKeys: ["default", "second"] }),
    next: mockerGraph({ servedName: "chat", startupTimeout: "10m", weight: 50, topology: "1A" }),
  },
};

/** Runs `up` on a stack with the program of that commit, on this checkout's packages. */
export async function upWithRelease(stack, commit) {
  const cwd = mkdtempSync(join(currentSandbox(), `tandem-${commit}-`));
  const archive = `${cwd}.tar`;
  const { code } = await attempt(["git", "archive", `--output=${archive}`, commit], { cwd: checkout });
  assert.equal(code, 0, `This clone lacks the release ${commit}. Fetch its history: git fetch --unshallow`);
  await succeed(["tar", "--extract", `--file=${archive}`], { cwd });
  symlinkSync(join(checkout, "node_modules"), join(cwd, "node_modules"));
  copyFileSync(stack.file, join(cwd, basename(stack.file)));
  await succeed(stack.command("up", "--yes", "--skip-preview"), { cwd });
}

/** All that must outlast an upgrade of a running stack: addresses, keys, stored data and etcd. */
async function lastingParts(stack) {
  const { graphs, apiKeys, endpoint, teamKeys } = await stack.outputs();
  const identity = ({ kind, metadata, spec }) => `${kind} ${metadata.name} ${metadata.uid} ${spec.clusterIP}`;
  const objects = await stack.list("services,persistentvolumeclaims,statefulsets", "!tandem/generation");
  const secrets = await stack.list("secrets");
  return {
    outputs: { apiKeys, teamKeys, url: endpoint?.url, service: endpoint?.service },
    graphs: Object.values(graphs).map(({ url, publicUrl, service, model }) => ({ url, publicUrl, service, model })),
    objects: objects.map(identity),
    graphKeys: secrets
      .filter(({ metadata }) => Object.keys(graphs).some((graph) => metadata.name === `${graph}-keys`))
      .flatMap(({ data }) => Object.entries(data).filter(([name]) => name.startsWith("key."))),
    pods: (await stack.pods("etcd,nats")).map((pod) => `${pod.metadata.uid} ${restartsOf(pod)}`),
  };
}

/** Upgrades a running stack to this checkout, with load on each of `endpoints`, and asserts what an upgrade promises. */
export async function assertUpgrades(t, stack, endpoints) {
  const earlier = await lastingParts(stack);
  const { graphs: earlierGraphs } = await stack.outputs();
  const upgrade = async () => {
    const printed = await stack.pulumi("up", "--yes");
    await eventually("the old pods to end", async () =>
      (await stack.list("pods")).every(({ metadata }) => !metadata.deletionTimestamp),
    );
    // The load's connections are older than the new selectors and policies, and these are not.
    for (const endpoint of endpoints) assert.equal(await streamChat(endpoint), undefined);
    return printed;
  };
  const underAllLoad = endpoints.reduce((action, endpoint) => () => withoutLoss(t, endpoint, action), upgrade);
  const [preview] = (await underAllLoad()).split(/^Updating \(/m);

  const later = await lastingParts(stack);
  // A new version may add objects.
  assert.deepEqual({ ...later, objects: later.objects.filter((each) => earlier.objects.includes(each)) }, earlier);
  assert.match(preview, /Tandem is upgraded/);
  for (const [name, { verified, generation }] of Object.entries((await stack.outputs()).graphs)) {
    assert.equal(verified, true, name);
    const isAnnounced = new RegExp(`Graphs? [^:]*\\b${name}\\b[^:]*: New generation`).test(preview);
    assert.equal(isAnnounced, generation !== earlierGraphs[name].generation, preview);
    assert.deepEqual(
      await stack.list("pods", `app.kubernetes.io/instance=${name},tandem/role,tandem/generation!=${generation}`),
      [],
    );
  }
}

/** These hold no data, and have no address or key of their own. Any other kind is taken to be a loss. */
const disposable = /^kubernetes:.*:(Job|ConfigMap)$/;

/** What guarded a pool that nobody borrowed, and two records that nothing reads any more. */
const retired =
  /:(ValidatingAdmissionPolicy(Binding)?::tandem-tandem-lent-pools|RandomPassword::tandem-(loans|.*-launch))$/;

/** The provider replaces a Secret for any change. This one loses HAProxy's maps, and its keys are resources of their own. */
const rewritten = /:Secret::tandem-endpoint-keys$/;

/** What these steps of `pulumi preview --json` would cost a user, beyond the release of new pods. */
export function lossesIn(steps) {
  const isLoss = ({ op, urn, oldState, diffReasons = [] }) => {
    if (!oldState?.custom || retired.test(urn)) return false;
    const { type, inputs } = oldState;
    if (/replace/.test(op) && rewritten.test(urn)) return false;
    if (/replace|delete/.test(op)) return !disposable.test(type) && !inputs?.metadata?.labels?.["tandem/generation"];
    if (op !== "update") return false;
    // A lone etcd that restarts takes every worker with it, and EKS recycles every node for a new launch template.
    if (type.endsWith(":StatefulSet")) return diffReasons.includes("spec");
    return /:(LaunchTemplate|NodeGroup)$/.test(type);
  };
  return steps.filter(isLoss).map(({ op, urn, oldState }) => `${op} ${oldState.type} ${urn.split("::").at(-1)}`);
}

export const keepTheState = "Users have this state from a release. Mend the code, and keep the state as it is.";
