// The plan against vLLM's own code. TANDEM_ORACLE=whole runs every release, and TANDEM_VLLM_GAUDI names a clone of
// vllm-gaudi, which no package index has.
import assert from "node:assert/strict";
import { test } from "node:test";
import { vllmImages, workerImagePins } from "../../catalog/dynamo.ts";
import { workerImages } from "../../catalog/worker-images.ts";
import { askVllm, type Judge, publicConfigs } from "../../dev/sandbox/oracle/index.ts";
import { sharedData } from "../unit/shared-data.ts";
import { compare, planned, titleOf } from "./compare.ts";
import { exceptionFor } from "./exceptions.ts";
import { configsIn, gridOf, modelsIn } from "./grid.ts";
import { servingGridOf, singlePointsOf } from "./serving-grid.ts";

const whole = process.env.TANDEM_ORACLE === "whole";
const clone = process.env.TANDEM_VLLM_GAUDI;
const published = (family: string) => /[-:]v?(0\.\d+\.\d+)/.exec(vllmImages[family] ?? "")?.[1] ?? "";

const quick: Judge = { family: "xpu", vllm: workerImagePins.vllm };
const others: Judge[] = [
  { family: "xpu", vllm: "0.27.1" },
  { family: "xpu", vllm: workerImages.xpu.vllm },
  { family: "gaudi", vllm: published("gaudi"), clone },
  { family: "gaudi", vllm: workerImages.gaudi.vllm, clone },
];

for (const judge of whole ? [quick, ...others] : [quick]) {
  const skip = judge.family === "gaudi" && !clone && "TANDEM_VLLM_GAUDI is not set";
  test(`the plan agrees with vLLM ${judge.vllm} on ${judge.family}`, { skip }, async (context) => {
    const models = modelsIn(await publicConfigs(), ...(whole ? [`${sharedData}models`] : []));
    assert.ok(models.length >= 25);
    const seed = Number(judge.vllm.split(".")[1]);
    const grid = [
      ...(await gridOf(models, whole ? 6 : 2, seed)),
      ...(await servingGridOf(models, whole ? 20 : 4, seed)),
      ...singlePointsOf(configsIn(await publicConfigs())),
    ];
    const points = grid.map((point) => planned(judge, point));
    const verdicts = await askVllm(
      judge,
      points.map(({ question }) => question),
    );

    const counts = new Map<string, number>();
    const disagreements = points.flatMap((point, index) => {
      const outcome = compare(point, verdicts[index] ?? assert.fail("A verdict is missing."));
      const exception = exceptionFor(point, outcome);
      const kind = exception ? `${exception.what} (${exception.source})` : outcome.kind;
      counts.set(kind, (counts.get(kind) ?? 0) + 1);
      return exception || outcome.kind.startsWith("both") ? [] : `${titleOf(point)}: ${kind}: ${outcome.detail}`;
    });
    context.diagnostic(`${points.length} configurations of ${models.length} models`);
    for (const [kind, count] of counts) context.diagnostic(`${count}: ${kind}`);
    assert.deepEqual(disagreements, []);
    // A harness that fails on everything would agree with every refusal, and prove nothing.
    for (const kind of ["both accept", "both refuse"]) assert.ok((counts.get(kind) ?? 0) > points.length / 5, kind);
  });
}
