// What kind of service a source is.
import { engines } from "../plan/engines/index.ts";
import type { Engine } from "../plan/types/graphs.ts";
import type { ParsedService } from "./types.ts";

export const engineOf = ({ program }: Pick<ParsedService, "program">): Engine | undefined =>
  engines.find(
    ({ imported }) => imported && new RegExp(`^${imported.module}(\\.(main|\\w*worker))?$`).test(program.module ?? ""),
  );

export const isFrontend = ({ program }: ParsedService): boolean => program.module === "frontend";

/** Why a service has no place in a stack. */
export function needless({ service: { type }, program: { module = "", args } }: ParsedService): string | undefined {
  if (type === "planner" || /^(global_)?planner/.test(module))
    return "Dynamo's planner scales a graph through the operator. To follow the load, set the graph's scale.max";
  if (type === "epp")
    return "Tandem routes through Dynamo's frontend, not an endpoint picker. For KV routing, set router: kv";
  if (module === "global_router") return "a graph's frontend routes to all of its workers";
  if (args.includes("--multimodal-processor")) return "Dynamo's frontend now does a multimodal processor's work";
  return undefined;
}
