import { dynamoReleases } from "../../catalog/dynamo.ts";
import { platforms } from "../../catalog/vllm/platforms.ts";
import { type Releases, releasesRead } from "../../catalog/vllm/releases.ts";
import type { GraphShape, RolePlan } from "../types/graphs.ts";
import { atLeast, minorOf, versionInTag } from "../versions.ts";

/** The vLLM in a role's image, as far as the image's name tells. */
export interface VllmRelease {
  version?: string;
  /** It is vLLM as released. A fork, or an image of unknown origin, may do what the release cannot. */
  stock: boolean;
}

/** Nothing for an engine that runs no vLLM of the usual kind. */
export function vllmOf({ engine, dynamo }: GraphShape, { image }: RolePlan): VllmRelease | undefined {
  if (!engine.runsVllm) return undefined;
  const fork = image.includes("llm-scaler");
  if (dynamo) {
    const version = dynamoReleases[minorOf(dynamo.version)];
    return { version, stock: version !== undefined && !fork };
  }
  const inPath = /\/vllm-(0\.\d+\.\d+)/.exec(image)?.[1];
  const version = inPath ?? /^0\..*/.exec(versionInTag(image) ?? "")?.[0];
  return { version, stock: version !== undefined && !fork && (inPath !== undefined || /\bvllm-openai/.test(image)) };
}

/** Whether a release is one of these. One that is not known counts as the newest. */
export const isAmong = (version: string | undefined, { since, until }: Releases): boolean =>
  version === undefined ? !until : (!since || atLeast(version, since)) && !(until && atLeast(version, until));

/** Whether the catalog's tables were read from the very code in a role's image, so that what they rule out surely fails. */
export function isAsRead(graph: GraphShape, role: RolePlan): boolean {
  const vllm = vllmOf(graph, role);
  const read = platforms[role.pool.accelerator.family]?.read ?? releasesRead;
  return vllm?.stock === true && isAmong(vllm.version, read);
}
