/** The parts of a model that a quantization may treat differently. It never touches those that are `kept`. */
export type Part = "attention" | "mixer" | "mlp" | "experts" | "shared" | "head" | "encoder" | "kept";

export interface Weights {
  part: Part;
  count: number;
  /** The most cards that can share them; further cards hold copies. Absent where any number can. */
  shards?: number;
  /** For experts: the share that one token uses, the sides of their matrices, and how many there are. */
  experts?: { active: number; hidden: number; width: number; total: number };
  /** The stages of a pipeline that hold what belongs to no layer. Absent where all do. */
  onlyAt?: ("first" | "last")[];
}

/** A side of a block's matrices that tensor parallelism cuts into equal runs. */
export interface Side {
  /** What it is made of, as in "attention heads". */
  what: string;
  part: Part;
  /** How many of those, each of which stays on one card, and the columns of each. */
  units: number;
  columns: number;
  /** Cards may outnumber the units, and then hold copies. */
  copied?: boolean;
  /** It is no matrix's input. */
  outputOnly?: boolean;
}

/** What a recurrent layer keeps for each sequence, whatever its length. All are counts of numbers. */
export interface State {
  kind: "mamba" | "delta";
  values: number;
  /** The values are kept in 32 bits, whatever the model's type. */
  wide: boolean;
  /** The last inputs of its convolution: those that cards share out, and those of each group, which stay whole. */
  convolution: number;
  groupConvolution: number;
  groups: number;
  /** The tokens that its kernel takes at a time. */
  chunk: number;
}

/** One block of a layer: attention, a recurrent mixer or a feed-forward network. */
export interface Block {
  weights: Weights[];
  sides: Side[];
  /** Numbers that it keeps for each token, and for how many tokens back. Sparse attention adds bytes for its index. */
  cache?: { values: number; shards: number; window?: number; indexBytes?: number };
  state?: State;
  /** Numbers that it holds for each token of a batch while it runs. */
  working?: number;
}

export const sum = (numbers: number[]): number => numbers.reduce((total, each) => total + each, 0);
export const GiB = 2 ** 30;
