// The summary against the real components: whatever holds data, and is no longer registered after a change, is named.
import assert from "node:assert/strict";
import { test } from "node:test";
import * as fc from "fast-check";
import { summarize } from "../../cli/diff.ts";
import { renderObjects } from "../../components/program/render.ts";
import { keepSupportTaints, taintsOf } from "../../plan/diff/support-taints.ts";
import { planStack } from "../../plan/index.ts";
import { loadValues } from "../../settings/load.ts";

const cards = { accelerator: "gaudi3", nodes: ["one"] };
const chat = { model: "Qwen/Qwen3-0.6B", image: "example.com/dynamo:1.4.2", pool: "cards" };
const claim = { claim: "models", size: "10Gi" };

// prettier-ignore
const choices = {
  namespace: ["lab", "other"],
  existingNamespace: [false, true],
  allow: [[], ["cache-changed"]],
  cache: [claim, { claim: "models" }, { ...claim, size: "5Gi" }, { ...claim, size: "1Ti" }, { ...claim, storageClass: "fast" }, { ...claim, claim: "more" }, { hostPath: "/models" }, null],
  etcd: [{ members: 3 }, { members: 3, size: "4Gi" }, { members: 3, storageClass: "fast" }, { volume: true }, { volume: true, size: "4Gi" }, {}],
  discovery: ["etcd", "kubernetes"],
  support: [{}, { selector: { role: "support" } }],
  registry: [{}, { mirror: "mirror.example.com" }],
  pools: [{ cards }, { cards: { ...cards, installPlugins: false } }, { cards: { ...cards, nodes: [] } }, { cards: { ...cards, taints: ["team"] } }, { cards: { accelerator: "gaudi3", borrow: { from: "owner", cards: 8 } } }],
  graphs: [{ chat }, { chat: { ...chat, topology: "1P1D" } }, { chat: { ...chat, engine: "vllm-serve", image: null } }, {}],
};
const keys = Object.keys(choices);
const usual = Object.fromEntries(keys.map((key) => [key, choices[key][0]]));

// Rendering is slow, so pairs are drawn from few stacks: each choice alone, and some mixtures.
const families = keys.map((key) => choices[key].map((value) => ({ ...usual, [key]: value })));
const mixture = fc.record(Object.fromEntries(keys.map((key) => [key, fc.constantFrom(...choices[key])])));
const mixtures = await fc.sample(mixture, { seed: 12, numRuns: 5 });
const stack = fc.constantFrom(...families.flat(), ...mixtures);
const pairsOf = (stacks) => stacks.flatMap((before) => stacks.map((after) => [before, after]));
const cachesWithWaiver = choices.cache
  .slice(2, 5)
  .map((cache) => [usual, { ...usual, cache, allow: ["cache-changed"] }]);
const examples = [...families.flatMap(pairsOf), ...cachesWithWaiver];

const specOf = (settings) => loadValues(structuredClone(settings), "lab");

/** What a stack has that holds data, by the name that the summary gives it; and the names that its objects use. */
async function render(plan) {
  assert.ok(plan.ok, JSON.stringify(plan.findings));
  const objects = await renderObjects(plan);
  // The plugins' namespace stays, and the stack keeps no data in it.
  const holds = ({ kind, metadata, spec }) =>
    kind === "Namespace"
      ? metadata.name === plan.namespace
      : kind === "PersistentVolumeClaim" || spec?.volumeClaimTemplates;
  const volumes = objects.flatMap(({ spec }) => spec?.template?.spec.volumes ?? []);
  return {
    held: objects.filter(holds),
    supportPod: objects.find(({ kind }) => ["StatefulSet", "Job"].includes(kind))?.spec["template"].spec,
    inUse: [
      ...objects.map(({ metadata }) => metadata.namespace),
      ...volumes.map((each) => each.persistentVolumeClaim?.claimName),
    ],
  };
}

const rendered = new Map();
/** `up` reads the tolerations of `supportPod` from the cluster, which the mocks lack. */
async function holdings(settings, supportPod = undefined) {
  const spec = specOf(settings);
  const plan = planStack(supportPod ? keepSupportTaints(spec, taintsOf(supportPod.tolerations)) : spec);
  const key = JSON.stringify([settings, plan.support.placement]);
  if (!rendered.has(key)) rendered.set(key, await render(plan));
  return rendered.get(key);
}

const idOf = ({ kind, metadata }) => [kind, metadata.namespace, metadata.name].join();
const gibibytesOf = ({ resources }) =>
  parseInt(resources.requests.storage) * (resources.requests.storage.endsWith("Ti") ? 1024 : 1);

/** What Kubernetes cannot change in place, Pulumi deletes and makes again. */
function survives(old, next) {
  if (!next) return false;
  if (old.kind === "PersistentVolumeClaim")
    return old.spec.storageClassName === next.spec.storageClassName && gibibytesOf(next.spec) >= gibibytesOf(old.spec);
  return JSON.stringify(old.spec?.volumeClaimTemplates) === JSON.stringify(next.spec?.volumeClaimTemplates);
}

test("no change of settings empties a namespace, or deletes a volume or cache, that the summary does not name, or names one that stays", async () => {
  const seen = new Set();
  const check = async (before, after) => {
    const old = await holdings(before);
    const next = await holdings(after, before.namespace === after.namespace ? old.supportPod : undefined);
    const { markdown } = summarize(specOf(before), specOf(after));
    for (const object of old.held) {
      const { kind, metadata } = object;
      const successor = next.held.find((each) => idOf(each) === idOf(object));
      const said = new RegExp(`^- \\*\\*(Lost|Handed over|Refused):.*\`${metadata.name}\``, "m").exec(markdown)?.[1];
      const where = `${idOf(object)}\n${markdown}`;
      seen.add(`${kind} ${said}`);
      if (said === "Refused") assert.ok(successor && !after.allow.includes("cache-changed"), where);
      else if (said === "Handed over") {
        // Its name is all that tells a handover from a removal. A stack with no running graph mounts nothing.
        const stillNamed = next.inUse.includes(metadata.name) || after.cache?.claim === metadata.name;
        assert.ok(!successor && stillNamed && after.namespace === before.namespace, where);
      } else assert.equal(said === "Lost", !survives(object, successor), where);
    }
  };
  await fc.assert(fc.asyncProperty(stack, stack, check), { seed: 12, examples, numRuns: examples.length + 60 });
  const outcomes = {
    Namespace: ["Lost", "Handed over", undefined],
    PersistentVolumeClaim: ["Lost", "Handed over", "Refused", undefined],
    StatefulSet: ["Lost", undefined],
  };
  assert.deepEqual(
    seen,
    new Set(Object.entries(outcomes).flatMap(([kind, all]) => all.map((said) => `${kind} ${said}`))),
  );
});
