// The pods without cards that a user can change, as far as the plan knows them before the components make them.
import { images } from "../../catalog/images.ts";
import type { GraphShape } from "../types/graphs.ts";
import type { PodTemplate } from "../types/pods.ts";
import type { StackShape } from "../types/stack.ts";
import { restrictedPod } from "./base.ts";
import { changePod, type PodChanges } from "./patch.ts";

/** The defaults that every such pod starts from, with the user's changes. Its container `main` is only an outline. */
export const outlineOf = (stack: StackShape, changes: PodChanges): PodTemplate =>
  changePod(stack, restrictedPod(stack, { labels: {}, main: { image: images.nginx } }), changes);

export const proxyOutline = (stack: StackShape, { settings }: GraphShape): PodTemplate =>
  outlineOf(stack, settings.proxy);

/** The changes to the pods that all graphs share, by the setting that holds them. */
export function supportChanges({ settings }: StackShape): [path: string, changes: PodChanges][] {
  return (["endpoint", "etcd", "nats", "jobs"] as const).map((path) => [path, settings[path] ?? {}]);
}
