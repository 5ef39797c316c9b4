// How long a user waits for plan, render and preview.
import { cpSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { currentSandbox } from "../sandbox/state.ts";
import { run } from "../sandbox/tools/process.ts";
import { atMost, noTarget, type Row, timePairs } from "./compare.ts";
import { peakMiB } from "./memory.ts";
import { createStack, mockerGraph, type Stack } from "./stack.ts";

// The provider starts only once a resource uses it, so the least that a program can hold is one.
const emptyProgram = `import * as k8s from "@pulumi/kubernetes";
new k8s.core.v1.Namespace("empty", {}, { provider: new k8s.Provider("empty") });
`;

export async function* preview(): AsyncGenerator<Row> {
  const empty = await createStack("empty", {});
  rmSync(join(empty.folder, "index.ts"));
  writeFileSync(join(empty.folder, "index.ts"), emptyProgram);
  const gaudi = { extends: "stacks/gaudi-1p1d.yaml", pools: { gaudi: { nodes: ["node1"] } } };
  for (const stack of [await createStack("dev"), await createStack("gaudi-1p1d", gaudi)]) {
    yield {
      what: `\`pulumi preview\` of \`${stack.name}\``,
      against: "a program with the provider and one object",
      unit: "ms",
      pairs: await timePairs(
        7,
        () => stack.pulumi("preview"),
        () => empty.pulumi("preview"),
      ),
      target: atMost(1.3),
    };
  }
}

/** The `tandem` command as the package has it: compiled, with no source beside it. */
async function packagedCommand(): Promise<string> {
  const folder = join(currentSandbox(), "package");
  await run(["npm", "run", "build"]);
  for (const path of ["package.json", "cli/tandem.js", "dist"]) cpSync(path, join(folder, path), { recursive: true });
  symlinkSync(resolve("node_modules"), join(folder, "node_modules"));
  return join(folder, "cli/tandem.js");
}

export async function* plan(): AsyncGenerator<Row> {
  const commands = { "the package": await packagedCommand(), "a checkout": "cli/tandem.js" };
  for (const [source, tandem] of Object.entries(commands)) {
    yield {
      what: `\`tandem plan stacks/gaudi-1p1d.yaml\` from ${source}`,
      against: "`node -e 0`",
      unit: "ms",
      pairs: await timePairs(
        21,
        () => run(["node", tandem, "plan", "stacks/gaudi-1p1d.yaml"]),
        () => run(["node", "-e", "0"]),
      ),
      target: { ...atMost(250), text: "at most 250 ms more", figure: ([measured, baseline]) => measured - baseline },
    };
  }
}

export async function* scale(): AsyncGenerator<Row> {
  const stackOf = (count: number) =>
    createStack(`graphs-${count}`, {
      graphs: Object.fromEntries(Array.from({ length: count }, (_, index) => [`graph-${index}`, mockerGraph])),
    });
  const [many, few] = [await stackOf(100), await stackOf(10)];
  const bare = ({ folder, name }: Stack) =>
    run(["pulumi", "preview", "--stack", name], { cwd: folder, env: { PULUMI_SKIP_CHECKPOINTS: "true" } });
  const commands: [name: string, pairs: number, command: (stack: Stack) => Promise<string>][] = [
    ["tandem plan", 5, (stack) => stack.tandem("plan")],
    ["tandem render", 3, (stack) => stack.tandem("render")],
    ["PULUMI_SKIP_CHECKPOINTS=true pulumi preview", 3, bare],
  ];
  const row = async (name: string, count: number, command: (stack: Stack) => Promise<string>): Promise<Row> => ({
    what: `\`${name}\` of 100 graphs`,
    against: "10 graphs",
    unit: "ms",
    pairs: await timePairs(
      count,
      () => command(many),
      () => command(few),
      0,
    ),
    target: atMost(10),
  });
  for (const [name, count, command] of commands) {
    // In runs of their own, as watching costs time. They warm the caches too.
    const peaks: Row["pairs"] = [[await peakMiB(() => command(many)), await peakMiB(() => command(few))]];
    yield await row(name, count, command);
    yield { what: "its peak memory", against: "10 graphs", unit: "MiB", pairs: peaks, target: noTarget };
  }
  yield await row("pulumi preview", 1, (stack) => stack.pulumi("preview"));
}
