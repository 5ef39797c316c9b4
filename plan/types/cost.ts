export interface CostLine {
  item: string;
  /** Absent where the price is not known. */
  hourlyUsd?: number;
  /** The setting that would give the price, where it is not known. */
  pricePath?: string;
}

export interface Cost {
  lines: CostLine[];
  /** The sum of the lines that have a price. */
  hourlyUsd: number;
  /** What the figures rest on, and what they leave out. */
  notes: string[];
}
