// The API server judges the plan's verdicts on `pod` patches. Nothing is run: every pod is a dry run.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { attempt, succeed } from "../support/live-stack.ts";
import { planWith, xpuPool } from "../support/planned.ts";
import { refusedPatches, securedPatches } from "../support/pod-patches.ts";

const levels = ["restricted", "baseline", "privileged"];
const namespaceOf = (level: string) => `admission-${level}`;
const create = (items: object[], ...flags: string[]) =>
  attempt(["kubectl", "create", "--filename=-", "--output=name", "--validate=strict", ...flags], {
    // Not a List, which kubectl would judge itself, and as a whole.
    input: items.map((item) => JSON.stringify(item)).join("\n"),
  });

await create([
  ...levels.flatMap((level) => {
    const [namespace, labels] = [namespaceOf(level), { "pod-security.kubernetes.io/enforce": level }];
    return [
      { apiVersion: "v1", kind: "Namespace", metadata: { name: namespace, labels } },
      { apiVersion: "v1", kind: "ServiceAccount", metadata: { name: "default", namespace } },
    ];
  }),
  { apiVersion: "scheduling.k8s.io/v1", kind: "PriorityClass", metadata: { name: "high" }, value: 1 },
]);
after(() =>
  succeed([
    "kubectl",
    "delete",
    "--wait=false",
    "priorityclass/high",
    ...levels.map((level) => `namespace/${namespaceOf(level)}`),
  ]),
);

const planOf = (pod: object) => planWith({ pool: xpuPool, graph: { pod } });

/** The indexes of the patches whose pods are admitted. */
async function admitted(patches: object[], level: string): Promise<number[]> {
  const pods = patches.map((patch, index) => ({
    apiVersion: "v1",
    kind: "Pod",
    metadata: { name: `patch-${index}`, namespace: namespaceOf(level) },
    spec: planOf(patch).graphs[0]?.workloads.at(-1)?.template.spec,
  }));
  const { output } = await create(pods, "--dry-run=server");
  return [...output.matchAll(/^pod\/patch-(\d+)/gm)].map(([, index]) => Number(index));
}

test("the API server refuses every patch that the plan refuses", async () => {
  const patches = [{}, ...refusedPatches.map(([patch]) => patch)];
  assert.deepEqual(await admitted(patches, "privileged"), [0]);
});

test("a pod is admitted at the plan's Pod Security level, and at no stricter one", async () => {
  const patches = securedPatches.map(([, patch]) => patch);
  const planned = patches.map((patch) => levels.indexOf(planOf(patch).podSecurity));
  for (const [rank, level] of levels.entries())
    assert.deepEqual(
      await admitted(patches, level),
      [...patches.keys()].filter((index) => planned[index] <= rank),
      level,
    );
});
