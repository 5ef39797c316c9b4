// How long a preview takes, through each way that a program can use Tandem, and how long Pulumi alone would take.
import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { addYaml } from "../sandbox/languages.ts";
import { run } from "../sandbox/tools/process.ts";
import { type Goal, noTarget, ratioAtMost, type Row, timePairs } from "./compare.ts";
import { installedPackage } from "./package.ts";
import { createStack, mockerGraph, type Stack, stackWithProgram, unasked } from "./stack.ts";

/** The provider starts only once a resource uses it, so the least that a program can hold is one. */
const plainProgram = (name: string, count: number) => `import * as k8s from "@pulumi/kubernetes";
const provider = new k8s.Provider("plain");
const { metadata } = new k8s.core.v1.Namespace("${name}", {}, { provider });
for (let index = 1; index < ${count}; index++)
  new k8s.core.v1.ConfigMap("map-" + index, { metadata: { namespace: metadata.name } }, { provider });
`;

const componentProgram = `import * as k8s from "@pulumi/kubernetes";
import { providerDefaults, ServingGraph } from "pulumi-tandem";
export const { outputs } = new ServingGraph("chat", ${JSON.stringify(mockerGraph)}, { provider: new k8s.Provider("own", providerDefaults) });
`;

async function yamlStack(): Promise<Stack> {
  await addYaml();
  const stack = await createStack("yaml", {});
  const resources = { chat: { type: "tandem:ServingGraph", properties: mockerGraph } };
  const project = { name: "tandem", runtime: "yaml", config: { "kubernetes:upsertExistingObjects": true }, resources };
  writeFileSync(join(stack.folder, "Pulumi.yaml"), JSON.stringify(project));
  // Pulumi adds no package to a folder that is itself a plugin.
  rmSync(join(stack.folder, "PulumiPlugin.yaml"));
  await run(["pulumi", "package", "add", await installedPackage()], { cwd: stack.folder });
  return stack;
}

export async function* preview(): AsyncGenerator<Row> {
  const yaml = await yamlStack();
  const empty = await stackWithProgram("empty", plainProgram("empty", 1));
  const dev = await createStack("dev");
  const { steps } = JSON.parse(await dev.pulumi("preview", "--json")) as { steps: unknown[] };
  // Those of the plain program include its stack and its provider.
  const floor = await stackWithProgram("floor", plainProgram("floor", steps.length - 2));
  const gaudi = { extends: "stacks/gaudi-1p1d.yaml", pools: { gaudi: { nodes: ["node1"] } } };
  const packaged = await stackWithProgram("packaged", 'export { default } from "pulumi-tandem/program";', {
    graphs: { chat: mockerGraph },
  });

  const compare = async (what: string, stack: Stack, command: string[], target: Goal): Promise<Row> => ({
    what,
    against: "a program with one object",
    unit: "ms",
    pairs: await timePairs(
      7,
      () => stack.pulumi(...command),
      () => empty.pulumi(...command),
    ),
    target,
  });
  const previews: [what: string, stack: Stack, target: Goal][] = [
    ["`pulumi preview` of `dev`", dev, ratioAtMost(1.25)],
    [`its floor: ${steps.length} plain resources`, floor, noTarget],
    ["`dev` from the package", packaged, ratioAtMost(1.25)],
    ["its graph in a program of one's own", await stackWithProgram("own", componentProgram), noTarget],
    ["its graph in a YAML program", yaml, noTarget],
    ["`pulumi preview` of `gaudi-1p1d`", await createStack("gaudi-1p1d", gaudi), ratioAtMost(1.25)],
  ];
  for (const [what, stack, target] of previews) yield await compare(what, stack, ["preview"], target);

  const deployed = [dev, floor, empty];
  for (const stack of deployed) await stack.pulumi("up", ...unasked);
  yield await compare("`pulumi up` of `dev` with no change", dev, ["up", ...unasked], ratioAtMost(1.4));
  yield await compare(`its floor: ${steps.length} plain resources`, floor, ["up", ...unasked], noTarget);
  await Promise.all(deployed.map((stack) => stack.pulumi("destroy", ...unasked)));
}
