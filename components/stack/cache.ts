import * as k8s from "@pulumi/kubernetes";
import type * as pulumi from "@pulumi/pulumi";
import type { Plan } from "../../plan/types/stack.ts";
import { refuseChange } from "../first-value.ts";
import type { LiveCluster } from "../live/live-cluster.ts";
import { reference } from "../live/objects.ts";
import { handOver } from "../live/ownership.ts";
import { refusalText } from "../refuse.ts";
import { after, metadata, noWait, type Scope } from "../scope.ts";

/** The claim that holds the models, where the stack makes it. One with no `size` is somebody else's. */
export function createCache(scope: Scope, { settings }: Plan, live: LiveCluster): pulumi.Resource | undefined {
  const { claim, size, storageClass } = settings.cache ?? {};
  if (!claim) return undefined;
  const id = `${scope.name}-${claim}`;
  if (!size) {
    void handOver(live, reference("v1", "PersistentVolumeClaim", claim, scope.namespace), () =>
      k8s.core.v1.PersistentVolumeClaim.get(id, `${scope.namespace}/${claim}`, scope.options),
    );
    return undefined;
  }
  const shape = `${size} of class ${storageClass ?? "(default)"}`;
  const steps =
    "Give cache.claim a new name: the next release downloads to the new claim, and the old one is deleted after it. To grow it in place, where its class can, run up once with allow: [cache-changed].";
  const unchanged = refuseChange(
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
    scope.options.parent,
  );
  return new k8s.core.v1.PersistentVolumeClaim(
    id,
    {
      metadata: metadata(scope, claim, {}, noWait),
      spec: {
        accessModes: ["ReadWriteMany"],
        storageClassName: storageClass,
        resources: { requests: { storage: size } },
      },
    },
    after(scope, unchanged),
  );
}
