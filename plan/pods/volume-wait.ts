// Kubernetes deletes a volume some time after its claim, and a destroy runs no program that could wait for that. But
// Pulumi does wait for a Deployment's pod to end, and this one ends only when no volume is left without a claim.
import { images } from "../../catalog/images.ts";
import { supportLabels } from "../eks/cluster.ts";
import { envList } from "../env.ts";
import { componentLabels } from "../labels.ts";
import { mirrored } from "../names.ts";
import type { PodTemplate } from "../types/pods.ts";
import type { StackShape } from "../types/stack.ts";
import { reserve, restrictedPod } from "./base.ts";
import { changePod } from "./patch.ts";

export const volumeWaitName = "tandem-volume-wait";
export const volumeWaitLabels = componentLabels("volume-wait");

const account = "/var/run/secrets/kubernetes.io/serviceaccount";

// The driver's finalizer keeps a PersistentVolume until EBS has deleted its disk.
const program = `
const { KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port } = process.env;
async function list(kind) {
  const headers = { authorization: "Bearer " + require("node:fs").readFileSync("${account}/token") };
  return (await (await fetch("https://" + host + ":" + port + "/api/v1/" + kind, { headers })).json()).items;
}
async function endUnlessVolumesRemain() {
  const volumes = await list("persistentvolumes");
  const claims = (await list("persistentvolumeclaims")).filter(({ metadata }) => !metadata.deletionTimestamp);
  const left = volumes.filter(({ spec: { csi, persistentVolumeReclaimPolicy: policy, claimRef } }) =>
    csi?.driver === "ebs.csi.aws.com" && policy === "Delete" && claimRef?.uid &&
    !claims.some(({ metadata }) => metadata.uid === claimRef.uid));
  if (left.length === 0) process.exit(0);
  console.log("Waiting for " + left.map(({ spec }) => spec.csi.volumeHandle).join(", "));
}
let stopping = false;
process.on("SIGTERM", () => (stopping = true));
setInterval(() => stopping && endUnlessVolumesRemain().catch(console.error), 1000);
`;

export function volumeWaitPod(plan: StackShape): PodTemplate {
  const { mirror, credentials, pullSecrets } = plan.settings.registry;
  const inCloud = { ...plan, support: { ...plan.support, placement: { nodeSelector: supportLabels } } };
  const pod = restrictedPod(inCloud, {
    labels: volumeWaitLabels,
    main: {
      // It outlives the stack's namespace, and the pull secrets in there.
      image: mirrored(images.node, credentials || pullSecrets.length > 0 ? undefined : mirror),
      command: ["node", "--eval", program],
      env: envList({ NODE_EXTRA_CA_CERTS: `${account}/ca.crt` }),
      resources: reserve("1m", "32Mi", "512Mi"),
    },
    spec: {
      imagePullSecrets: undefined,
      serviceAccountName: volumeWaitName,
      automountServiceAccountToken: true,
      terminationGracePeriodSeconds: 300,
    },
  });
  return changePod(plan, pod);
}
