// Prints the table of docs/performance.md. It runs inside a sandbox.
import { main, SandboxError } from "../sandbox/tools/process.ts";
import { change, wake } from "./changes.ts";
import { plan, scale } from "./commands.ts";
import { formatRow, tableHead } from "./compare.ts";
import { day } from "./day.ts";
import { endpoint, gateway, streams } from "./endpoint.ts";
import { up } from "./first-answer.ts";
import { overload } from "./overload.ts";
import { preview } from "./previews.ts";
import { restart } from "./restart.ts";
import { proxy, router } from "./serving.ts";
import { weights } from "./weights.ts";

const benchmarks = new Map(
  Object.entries({
    preview,
    plan,
    up,
    change,
    wake,
    scale,
    proxy,
    router,
    endpoint,
    streams,
    gateway,
    overload,
    day,
    restart,
    weights,
  }),
);

await main(async () => {
  const all = [...benchmarks.keys()];
  const chosen = (process.argv.length > 2 ? process.argv.slice(2) : all).map((name) => {
    const benchmark = benchmarks.get(name);
    if (!benchmark) throw new SandboxError(`There is no benchmark ${name}. Choose from: ${all.join(", ")}.`);
    return benchmark;
  });
  console.log(tableHead);
  for (const benchmark of chosen) for await (const row of benchmark()) console.log(formatRow(row));
});
