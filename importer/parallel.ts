// A worker's cards, for an engine that lacks a way of spreading them that the manifest uses.
import type { Engine } from "../plan/types/graphs.ts";
import { plural } from "../plan/words.ts";
import type { Tree } from "../settings/merge.ts";
import type { Note } from "./notes.ts";

export function foldStages(settings: Tree, note: Note): void {
  const stages = Number(settings.pipelineParallel ?? 1);
  if (stages === 1) return;
  settings.tensorParallel = Number(settings.tensorParallel ?? 1) * stages;
  delete settings.pipelineParallel;
  note(`It cannot run in stages here, so the cards of its ${stages} stages count toward tensorParallel.`);
}

/** Restates a worker's cards in settings that the engine has. Returns how many workers now stand for one. */
export function foldParallelism(settings: Tree, { features }: Engine, note: Note): number {
  /** Removes a setting that the engine lacks, and returns the size that it gave. */
  function removeUnsupported(key: "dataParallel" | "nodesPerWorker"): number {
    if (features.includes(key)) return 1;
    const size = Number(settings[key] ?? 1);
    delete settings[key];
    return size;
  }
  if (!features.includes("pipelineParallel")) foldStages(settings, note);
  const ranks = removeUnsupported("dataParallel");
  const nodes = removeUnsupported("nodesPerWorker");
  if (nodes > 1) {
    const cards = plural(Number(settings.tensorParallel ?? 1), "card");
    note(`It spans ${nodes} nodes, which Tandem arranges only for vLLM. In the stack it needs ${cards} in one node.`);
  }
  if (ranks === 1) return 1;
  // With this flag, SGLang's ranks share the tensor-parallel cards.
  const args = settings.args as string[];
  if (args.includes("--enable-dp-attention")) {
    args.push("--dp-size", String(ranks));
    return 1;
  }
  note(`Each of its ${ranks} data-parallel ranks is a worker of its own.`);
  return ranks;
}
