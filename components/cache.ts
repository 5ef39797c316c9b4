import * as k8s from "@pulumi/kubernetes";
import type * as pulumi from "@pulumi/pulumi";
import type { Plan } from "../plan/types.ts";
import type { LiveCluster } from "./live/live-cluster.ts";
import { reference } from "./live/objects.ts";
import { handOver } from "./live/ownership.ts";
import { after, metadata, noWait, type Place } from "./place.ts";
import { refusalText } from "./refuse.ts";
import { remember } from "./remember.ts";

/** The claim that holds the models, where the stack makes it. One with no `size` is somebody else's. */
export function createCache(place: Place, { settings }: Plan, live: LiveCluster): pulumi.Resource | undefined {
  const { claim, size, storageClass } = settings.cache ?? {};
  if (!claim) return undefined;
  const id = `${place.name}-${claim}`;
  if (!size) {
    void handOver(live, reference("v1", "PersistentVolumeClaim", claim, place.namespace), () =>
      k8s.core.v1.PersistentVolumeClaim.get(id, `${place.namespace}/${claim}`, place.options),
    );
    return undefined;
  }
  const shape = `${size} of class ${storageClass ?? "(default)"}`;
  const steps =
    "Give cache.claim a new name: the next release downloads to the new claim, and the old one is deleted after it. To grow it in place, where its class can, run up once with allow: [cache-changed].";
  const unchanged = remember(
    id,
    {
      value: shape,
      waived: settings.allow.includes("cache-changed"),
      refusal: (first) =>
        refusalText(
          "cache-changed",
          "cache",
          `Claim ${claim} holds models as ${first}, and ${shape} could replace it. ${steps}`,
        ),
    },
    place.options.parent,
  );
  return new k8s.core.v1.PersistentVolumeClaim(
    id,
    {
      metadata: metadata(place, claim, {}, noWait),
      spec: {
        accessModes: ["ReadWriteMany"],
        storageClassName: storageClass,
        resources: { requests: { storage: size } },
      },
    },
    after(place, unchanged),
  );
}
