// How long a user waits for plan, render and status.
import { join } from "node:path";
import { parseAllDocuments } from "yaml";
import type { KubernetesObject } from "../../components/program/render.ts";
import { run } from "../sandbox/tools/process.ts";
import { differenceAtMost, noTarget, ratioAtMost, type Row, timePairs } from "./compare.ts";
import { peakMiB } from "./memory.ts";
import { installedPackage } from "./package.ts";
import { createStack, mockerGraphs, type Stack } from "./stack.ts";

export async function* plan(): AsyncGenerator<Row> {
  const commands = [
    ["the package", join(await installedPackage(), "cli/tandem.js"), 150],
    ["a checkout", "cli/tandem.js", 250],
  ] as const;
  for (const [source, tandem, most] of commands) {
    yield {
      what: `\`tandem plan stacks/gaudi-1p1d.yaml\` from ${source}`,
      against: "`node -e 0`",
      unit: "ms",
      pairs: await timePairs(
        21,
        () => run(["node", tandem, "plan", "stacks/gaudi-1p1d.yaml"]),
        () => run(["node", "-e", "0"]),
      ),
      target: differenceAtMost(most),
    };
  }
}

const stackOf = (count: number) => createStack(`graphs-${count}`, { graphs: mockerGraphs(count) });

/** Applies what `status` reads, with no pod: a small machine cannot run 100 graphs. */
async function applyIdle(stack: Stack): Promise<void> {
  const items = parseAllDocuments(await stack.tandem("render"))
    .map((each) => each.toJS() as KubernetesObject & { spec?: object })
    .filter(({ kind }) => /^(Namespace|Service|Deployment)$/.test(kind))
    .map((each) => (each.kind === "Deployment" ? { ...each, spec: { ...each.spec, replicas: 0 } } : each));
  await run(["kubectl", "apply", "--filename=-"], { input: JSON.stringify({ apiVersion: "v1", kind: "List", items }) });
}

export async function* scale(): AsyncGenerator<Row> {
  const many = await stackOf(100);
  const few = await stackOf(10);
  const one = await stackOf(1);
  const preview =
    ({ folder, name }: Stack) =>
    () =>
      run(["pulumi", "preview", "--stack", name], { cwd: folder, env: { PULUMI_SKIP_CHECKPOINTS: "true" } });
  const tandem = (stack: Stack, command: string) => () => stack.tandem(command);
  const comparisons = [
    ["tandem plan", "10 graphs", tandem(many, "plan"), tandem(few, "plan"), 10],
    ["tandem render", "`tandem plan` of them", tandem(many, "render"), tandem(many, "plan"), 5],
    ["PULUMI_SKIP_CHECKPOINTS=true pulumi preview", "10 graphs", preview(many), preview(few), 7],
  ] as const;
  for (const [name, against, measured, baseline, most] of comparisons) {
    // Memory is measured in runs of its own, as watching it costs time. Those runs also warm the caches.
    const peaks: Row["pairs"] = [[await peakMiB(measured), await peakMiB(baseline)]];
    const pairs = await timePairs(3, measured, baseline, 0);
    yield { what: `\`${name}\` of 100 graphs`, against, unit: "ms", pairs, target: ratioAtMost(most) };
    yield { what: "its peak memory", against, unit: "MiB", pairs: peaks, target: noTarget };
  }
  for (const stack of [many, one]) await applyIdle(stack);
  // It exits with 1, as no graph serves.
  const status =
    ({ folder, name }: Stack) =>
    () =>
      run(["sh", "-c", `node cli/tandem.js status Pulumi.${name}.yaml | grep --count graph-0`], { cwd: folder });
  const pairs = await timePairs(5, status(many), status(one));
  yield { what: "`tandem status` of 100 graphs", against: "one graph", unit: "ms", pairs, target: ratioAtMost(3) };
  await run(["kubectl", "delete", "namespace", many.namespace, one.namespace]);
}
