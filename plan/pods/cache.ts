// The folders in which downloads outlive a pod: the stack's claim, and a folder on the pod's node.
import { cacheFolder } from "../engines/launch.ts";
import type { PoolPlan } from "../types/pools.ts";
import type { StackShape } from "../types/stack.ts";
import { type Folder, scratch, userId } from "./base.ts";
import type { Step } from "./steps.ts";

/** Stands where the node's folder would, and ends with the pod. */
export const scratchCache = scratch("cache", cacheFolder.local);

export function sharedCache({ settings: { cache } }: StackShape): Folder | undefined {
  if (!cache?.claim) return undefined;
  return {
    volume: { name: "shared-cache", persistentVolumeClaim: { claimName: cache.claim } },
    path: cacheFolder.shared,
  };
}

/** `pool` is absent for Dynamo's frontend, whose main container has a `scratchCache` whatever its steps have. */
export function nodeCache({ settings: { cache } }: StackShape, pool: PoolPlan | undefined): Folder | undefined {
  const path = cache ? cache.hostPath : pool?.localCache;
  if (!path) return undefined;
  const name = pool ? "cache" : "node-cache";
  return { volume: { name, hostPath: { path, type: "DirectoryOrCreate" } }, path: cacheFolder.local };
}

const handOver = `import os; os.chown("${cacheFolder.local}", 0, ${userId}); os.chmod("${cacheFolder.local}", 0o2775)`;

/** The kubelet makes a node's folder for root, and applies no fsGroup to it. This opens it to the pods' user. */
export function handOverSteps(folders: Folder[]): Step[] {
  const onNode = folders.find(({ path, volume }) => path === cacheFolder.local && volume.hostPath);
  return onNode ? [{ name: "own-cache", python: [handOver], folders: [onNode], asRoot: true }] : [];
}
