import { mostNodesPerWorker, type RoleSettings } from "../../settings/graphs/role.ts";
import { switchIn } from "../args/read.ts";

/** How one worker spreads a model over its cards. */
export interface Layout {
  /** Cards that split each layer. */
  tensor: number;
  /** Stages that each hold a run of the layers. */
  pipeline: number;
  /** Ranks that each take requests of their own. They copy all but the experts. */
  data: number;
  /** Each card holds some experts whole, instead of a slice of every one. */
  wholeExperts: boolean;
}

export const layoutOf = (settings: RoleSettings): Layout => ({
  tensor: settings.tensorParallel ?? 1,
  pipeline: settings.pipelineParallel ?? 1,
  data: settings.dataParallel ?? 1,
  wholeExperts: switchIn(settings.args, "--enable-expert-parallel") ?? settings.expertParallel ?? false,
});

/** With experts shared out over ranks of several cards, each card takes its own tokens through a whole shared expert. */
export const copiesSharedExperts = ({ tensor, data, wholeExperts }: Layout): boolean =>
  wholeExperts && tensor > 1 && data > 1;

export const cardsOf = ({ tensor, pipeline, data }: Layout): number => tensor * pipeline * data;

/** vLLM gives each node as many cards, and a node holds whole data ranks or an even part of one. */
export const spreadsOver = (layout: Layout, nodes: number): boolean =>
  cardsOf(layout) % nodes === 0 && (layout.data % nodes === 0 || nodes % layout.data === 0);

/** Nothing where that is more than `nodesPerWorker` takes. */
export const fewestNodes = (layout: Layout, cardsPerNode: number): number | undefined =>
  Array.from({ length: mostNodesPerWorker }, (_, index) => index + 1).find(
    (nodes) => spreadsOver(layout, nodes) && cardsOf(layout) / nodes <= cardsPerNode,
  );

export const sizeSettings = ["tensorParallel", "pipelineParallel", "dataParallel"] as const;

/** The setting to name when a worker's number of cards is at fault. */
export const widestSetting = (settings: RoleSettings): (typeof sizeSettings)[number] =>
  sizeSettings.reduce((widest, key) => ((settings[key] ?? 1) > (settings[widest] ?? 1) ? key : widest));
