import type { AcceleratorName, Family } from "../catalog/accelerators.ts";
import type { Tree } from "../settings/merge.ts";
import type { Note } from "./notes.ts";
import type { ServiceProgram } from "./program.ts";
import type { Service } from "./services.ts";

export interface Cards {
  /** For each pod. Absent for a claim whose template is not in the files. */
  count?: number;
  /** Absent for NVIDIA's cards, and any others that Tandem does not run on. */
  family?: Family;
  dra?: boolean;
  resource?: string;
}

export interface ParsedService {
  service: Service;
  program: ServiceProgram;
  cards: Cards;
}

export interface GraphService extends ParsedService {
  /** It was written for other cards than the pool's, so its image and its tuning do not apply. */
  retargeted: boolean;
  /** It runs the user's own program. */
  custom: boolean;
}

/** The settings of one kind of pod. */
export interface ImportedRole {
  /** The name that the plan gives its workload. */
  role: string;
  /** Where its settings go, as a dotted path from the graph. */
  path: string;
  settings: Tree;
  note: Note;
}

export interface ImportedGraph {
  settings: Tree;
  roles: ImportedRole[];
}

/** What all the graphs of an import share, and add to. */
export interface StackDraft {
  accelerator: AcceleratorName;
  image?: string;
  stack: Tree;
  pool: Tree;
}
