// What Pulumi adds to the time that the pods need anyway.
import { setTimeout as sleep } from "node:timers/promises";
import { parseAllDocuments } from "yaml";
import type { KubernetesObject } from "../../components/program/render.ts";
import { measure } from "../../operations/measure.ts";
import { run, SandboxError } from "../sandbox/tools/process.ts";
import { ratioAtMost, inPairs, milliseconds, noTarget, type Pair, type Row } from "./compare.ts";
import { createStack, endpointOf, mockerGraph, type Stack, stackWithProgram, unasked } from "./stack.ts";

async function firstAnswerOf(stack: Stack): Promise<void> {
  for (const object of ["service/chat", "secret/chat-keys"])
    await stack.kubectl("wait", "--for=create", object, "--timeout=2m");
  const load = { ...(await endpointOf(stack, "chat")), model: mockerGraph.model, prompt: () => "Hello" };
  for (let tries = 0; tries < 2000; tries++, await sleep(100)) {
    if ((await measure({ ...load, concurrency: 1, requests: 1, maxTokens: 2 })).failed === 0) return;
  }
  throw new SandboxError("The graph never answered.");
}

/** The rendered objects, with the Secrets that a real `up` made. */
async function manifestOf(stack: Stack): Promise<string> {
  await stack.pulumi("up", ...unasked);
  const items = parseAllDocuments(await stack.tandem("render")).map((each) => each.toJS() as KubernetesObject);
  for (const secret of items.filter(({ kind }) => kind === "Secret")) {
    delete secret.stringData;
    secret.data = JSON.parse(await stack.kubectl("get", "secret", secret.metadata.name, "--output=jsonpath={.data}"));
  }
  await stack.pulumi("destroy", ...unasked);
  return JSON.stringify({ apiVersion: "v1", kind: "List", items });
}

const plainProgram = (manifest: string) => `import * as k8s from "@pulumi/kubernetes";
const provider = new k8s.Provider("plain");
const dependsOn = [];
for (const object of ${manifest}.items) {
  object.metadata.annotations = { ...object.metadata.annotations, "pulumi.com/skipAwait": "true" };
  const [version, group = "core"] = object.apiVersion.split("/").reverse();
  const Resource = k8s[group.split(".")[0]][version][object.kind];
  const resource = new Resource(object.metadata.name, object, { provider, dependsOn: [...dependsOn] });
  if (object.kind === "Namespace") dependsOn.push(resource);
}
`;

export async function* up(): AsyncGenerator<Row> {
  const stack = await createStack("dev");
  const input = await manifestOf(stack);
  const timed = (deploy: () => Promise<unknown>, remove: () => Promise<unknown>) => async () => {
    const [done, answered] = await Promise.all([milliseconds(deploy), milliseconds(() => firstAnswerOf(stack))]);
    await remove();
    return { done, answered };
  };
  const withKubectl = timed(
    () => run(["kubectl", "apply", "--filename=-"], { input }),
    () => stack.kubectl("delete", "namespace", stack.namespace),
  );
  const withPulumi = (each: Stack) =>
    timed(
      () => each.pulumi("up", ...unasked),
      async () => {
        await each.pulumi("destroy", ...unasked);
        await stack.kubectl("delete", "namespace", stack.namespace, "--ignore-not-found");
      },
    );
  const runs = await inPairs(5, withPulumi(stack), withKubectl);
  const row = { against: "`kubectl apply` to the first answer", unit: "ms" };
  yield {
    ...row,
    what: "`pulumi up` of `dev` to the first answer",
    pairs: runs.map(([a, b]) => [a.answered, b.answered]),
    target: ratioAtMost(1.2),
  };
  yield {
    ...row,
    what: "the same, until `up` returns",
    pairs: runs.map(([a, b]) => [a.done, b.answered]),
    target: noTarget,
  };

  const plain = await inPairs(5, withPulumi(await stackWithProgram("plain", plainProgram(input))), withKubectl, 0);
  const pairs = plain.map(([a, b]): Pair => [a.answered, b.answered]);
  yield { ...row, what: "its floor: the same objects as plain resources, with no wait", pairs, target: noTarget };
}
