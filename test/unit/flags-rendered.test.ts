// test/parser/ gives the rendered command lines to one release's parsers. This gives them to the tables of all.
import assert from "node:assert/strict";
import { test } from "node:test";
import { adviceOn } from "../../plan/flags/advice.ts";
import { commandLineOf } from "../../plan/flags/program.ts";
import { releasesOf } from "../../plan/args/table.ts";
import { planStack } from "../../plan/index.ts";
import { membersOf } from "../../plan/pods/member.ts";
import { loadValues } from "../../settings/load.ts";
import { pools, variations } from "../parser/variations.ts";

const releases = [
  ...releasesOf("worker").map((dynamo) => ({ title: `Dynamo ${dynamo}`, alone: false, settings: { dynamo } })),
  ...releasesOf("server").map((vllm) => ({
    title: `vLLM ${vllm}`,
    alone: true,
    settings: { image: `docker.io/vllm/vllm-openai:v${vllm}` },
  })),
];

for (const { title, alone, settings } of releases) {
  test(`${title} takes every command line that a plan accepts for it`, () => {
    const lines = variations
      .filter(({ graph }) => (graph.engine === "vllm-serve") === alone)
      .flatMap(({ name, graph }) => {
        const plan = planStack(loadValues({ pools, graphs: { chat: { ...graph, ...settings } } }, "flags"));
        const planned = plan.ok ? plan.graphs : [];
        return planned.flatMap((each) =>
          membersOf(each).map((member) => ({ name, line: commandLineOf(member, each) })),
        );
      });
    assert.ok(lines.length > 10, `Only ${lines.length} lines.`);
    const faults = lines.flatMap(
      ({ name, line }) => line?.faults.map((fault) => `${name}: ${adviceOn(fault, line)}`) ?? `${name}: no table`,
    );
    assert.deepEqual(faults, []);
  });
}
