// The models whose files Tandem lists and checks itself: those in an S3 store, in an image, or on an NFS share.
import { placeOf } from "../../settings/weights.ts";
import { dnsLabel, isUnder } from "../names.ts";
import type { GraphShape } from "../types/graphs.ts";
import { homeFolder } from "./launch.ts";

type Graph = Pick<GraphShape, "settings" | "engine">;

export function isOwnWeights({ settings, engine }: Graph, model: string): boolean {
  const place = placeOf(model);
  if (place !== "folder") return place !== "hub";
  // A user's own program is told of its folder by the user, and so cannot be given another.
  if (engine.userPrograms) return false;
  return Object.entries(settings.mounts).some(([folder, { nfs }]) => nfs && isUnder(model, folder));
}

/** Every model that a graph can load, with the setting that names it. */
export function modelsOf({ settings }: Pick<Graph, "settings">): [key: string, model: string][] {
  const swapped = Object.entries(settings.swapModels).map(([name, model]) => [`swapModels.${name}`, model]);
  return [...(settings.model ? [["model", settings.model]] : []), ...swapped] as [string, string][];
}

export const ownWeightsOf = (graph: Graph): string[] =>
  [...new Set(modelsOf(graph).map(([, model]) => model))].filter((model) => isOwnWeights(graph, model)).sort();

/** What an engine is told to load. For own weights, it is a folder of links to just the generation's files. */
export const loadPathOf = (graph: Graph, model = graph.settings.model ?? ""): string =>
  isOwnWeights(graph, model) ? `${homeFolder}/models/${dnsLabel(model)}` : model;
