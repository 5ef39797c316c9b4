import type { EndpointSettings, TeamSettings } from "../../settings/endpoint/schema.ts";
import type { GraphPlan } from "./graphs.ts";

/** A name that clients ask for, and the graphs that serve it. */
export interface ServedModel {
  name: string;
  /** A parked graph has no share. */
  graphs: { graph: GraphPlan; share: number }[];
}

export interface EndpointPlan {
  settings: EndpointSettings;
  /** There is always one. */
  teams: Record<string, TeamSettings>;
  models: ServedModel[];
  /** More names for served names. Every graph of a served name takes the requests for its aliases. */
  aliases: { name: string; servedName: string }[];
}
