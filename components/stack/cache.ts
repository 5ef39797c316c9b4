import * as k8s from "@pulumi/kubernetes";
import { reference } from "../../plan/reconcile/objects.ts";
import type { Plan } from "../../plan/types/stack.ts";
import type { Dependency } from "../deployment/declarations.ts";
import { refuseChange } from "../first-value.ts";
import { guard } from "../protection.ts";
import { refusalText } from "../refuse.ts";
import { after, declare, metadata, noWait, type Scope } from "../scope.ts";
import { handOver } from "./hand-over.ts";

const howToChange =
  "Give cache.claim a new name: the next release downloads to the new claim, and the old one is deleted after it. To grow it in place, where its class can, run up once with allow: [cache-changed].";

/** The claim that holds the models, where the stack makes it. One with no `size` is somebody else's. */
export async function createCache(scope: Scope, { settings }: Plan): Promise<Dependency[]> {
  const { claim, size, storageClass } = settings.cache ?? {};
  if (!claim) return [];
  const id = `${scope.name}-${claim}`;
  if (!size) {
    const read = () => k8s.core.v1.PersistentVolumeClaim.get(id, `${scope.namespace}/${claim}`, scope.options);
    void handOver(scope, reference("v1", "PersistentVolumeClaim", claim, scope.namespace), read);
    return [];
  }

  const shape = `${size} of class ${storageClass ?? "(default)"}`;
  const refusal = (first: string) =>
    refusalText(
      "cache-changed",
      "cache",
      `Claim ${claim} holds models as ${first}, and ${shape} could replace it. ${howToChange}`,
    );
  const waived = settings.allow.includes("cache-changed");
  const record = await refuseChange(id, { value: shape, waived, refusal }, scope.options.parent);
  const spec = {
    accessModes: ["ReadWriteMany"],
    storageClassName: storageClass,
    resources: { requests: { storage: size } },
  };
  const inputs = { metadata: metadata(scope, claim, {}, noWait), spec };
  const cache = declare(scope, k8s.core.v1.PersistentVolumeClaim, id, inputs, after(scope, record));
  guard(scope, `${scope.name}-cache-${claim}`, [cache]);
  return [cache];
}
