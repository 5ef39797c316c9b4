// A manifest does not say which nodes there are, so the importer finds a pool and a size of worker that would do.
import { accelerators } from "../catalog/accelerators.ts";
import { sum } from "../plan/model/block.ts";
import { exampleNodes } from "../plan/stack/placeholders.ts";
import type { Plan } from "../plan/types/stack.ts";
import type { ImportedGraph, StackDraft } from "./types.ts";

const usualCardsPerNode = 8;

/** Gives the pool the fewest nodes that hold the graphs' workers. `replan` plans the draft as it is at that moment. */
export function sizePool({ accelerator, pool }: StackDraft, replan: () => Plan): void {
  const roles = replan().graphs.flatMap((graph) => graph.roles);
  const cards = sum(roles.map((role) => role.replicas * role.cardsPerReplica));
  const pods = sum(roles.map((role) => role.replicas * role.nodesPerReplica));
  const largestPod = Math.max(1, ...roles.map((role) => Math.ceil(role.cardsPerReplica / role.nodesPerReplica)));
  const defaultPerNode = accelerators[accelerator].cardsPerNode;
  const cardsPerNode = Math.max(largestPod, defaultPerNode, Math.min(cards, usualCardsPerNode));
  if (defaultPerNode > 0 && cardsPerNode !== defaultPerNode) pool.cardsPerNode = cardsPerNode;

  const fewestNodes = Math.max(1, Math.ceil(cards / cardsPerNode), ...roles.map((role) => role.nodesPerReplica));
  // Pods of several sizes can leave gaps. Counting every pod as the largest always leaves enough room.
  const enoughNodes = Math.ceil(pods / Math.floor(cardsPerNode / largestPod));
  for (const count of [fewestNodes, enoughNodes]) {
    pool.nodes = pool.selector ? count : exampleNodes(accelerator, count);
    if (!replan().findings.some(({ rule }) => rule === "pool-capacity")) return;
  }
}

/** Doubles the workers' `tensorParallel` until the model fits the cards that were guessed, or else leaves it as it was. */
export function widenToFit({ roles }: ImportedGraph, name: string, replan: () => Plan): void {
  const errors = () =>
    replan().findings.filter(({ level, path }) => level === "error" && path.startsWith(`graphs.${name}.`));
  if (!errors().some(({ rule }) => rule === "model-fit")) return;

  const workers = roles
    .filter(({ settings, path }) => path !== "frontend" && !settings.command && !settings.nodesPerWorker)
    .map(({ settings, note }) => ({ settings, note, statedSize: settings.tensorParallel as number | undefined }));
  for (let size = 2; size <= usualCardsPerNode; size *= 2) {
    const widened = workers.filter(({ statedSize = 1 }) => statedSize < size);
    for (const { settings } of widened) settings.tensorParallel = size;
    if (errors().length > 0) continue;
    for (const { note } of widened)
      note(`It has tensorParallel: ${size}, as the model does not fit fewer of these cards.`);
    return;
  }
  for (const { settings, statedSize } of workers) settings.tensorParallel = statedSize;
  // Planning again gives the pool its former size.
  replan();
}
