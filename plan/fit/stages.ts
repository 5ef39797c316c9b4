// Pipeline parallelism gives each stage a run of the layers.
import type { RoleSettings } from "../../spec/schema/role.ts";
import type { Architecture } from "./architecture.ts";
import { sum } from "./block.ts";

/** The counts of layers in `VLLM_PP_LAYER_PARTITION`, where a role sets it. */
export const typedPartition = ({ env }: RoleSettings): number[] | undefined =>
  env?.VLLM_PP_LAYER_PARTITION?.split(",").map(Number);

export const isPartition = (counts: number[], layers: number, stages: number): boolean =>
  counts.length === stages && sum(counts) === layers && counts.every((count) => Number.isInteger(count) && count >= 0);

/** As vLLM's get_pp_indices: layers that are left over go to the stages before the last, from the back. */
const evenPartition = (layers: number, stages: number) =>
  Array.from({ length: stages }, (_, stage) => {
    const fromBack = stages - 1 - stage;
    return Math.floor(layers / stages) + Number(fromBack > 0 && fromBack <= layers % stages);
  });

/** What each stage holds. The other stages' layers stay as empty places, so that a layer keeps its number. */
export function stagesOf(architecture: Architecture, settings: RoleSettings): Architecture[] {
  const { layers, ends } = architecture;
  const stages = settings.pipelineParallel ?? 1;
  if (stages === 1) return [architecture];
  const typed = typedPartition(settings);
  const counts = typed && isPartition(typed, layers.length, stages) ? typed : evenPartition(layers.length, stages);
  return counts.map((count, stage) => {
    const first = sum(counts.slice(0, stage));
    const end = stage === 0 ? "first" : stage === stages - 1 ? "last" : undefined;
    return {
      ...architecture,
      layers: layers.map((blocks, layer) => (layer >= first && layer < first + count ? blocks : [])),
      ends: ends.filter(({ onlyAt }) => !onlyAt || (end && onlyAt.includes(end))),
    };
  });
}
