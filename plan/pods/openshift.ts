// OpenShift admits a pod under a security context constraint (SCC). Every account may use restricted-v2, which picks
// the pod's user itself. Source: cluster-kube-apiserver-operator's scc-manifests.
import type { PodTemplate } from "../types/pods.ts";
import type { StackShape } from "../types/stack.ts";
import { fixedUser } from "./base.ts";
import { podSecurityOf } from "./security.ts";

export function meetsRestrictedV2(pod: PodTemplate): boolean {
  const { securityContext, containers, initContainers } = pod.spec;
  // A faulty patch may have put anything here, which a rule of its own reports.
  const contexts = [securityContext, ...[containers, initContainers].flat().map((each) => each?.securityContext)];
  return (
    podSecurityOf([pod]) === "restricted" &&
    securityContext?.fsGroup === undefined &&
    contexts.every(
      (each) => each?.runAsUser === undefined && !each?.seLinuxOptions && each?.seccompProfile?.type !== "Localhost",
    )
  );
}

/** An SCC that admits more picks no user, and the kubelet refuses an image's root. So such a pod names its own again. */
export const withUserUnlessAssigned = ({ settings }: StackShape, pod: PodTemplate): PodTemplate =>
  settings.openShift && !meetsRestrictedV2(pod)
    ? { ...pod, spec: { ...pod.spec, securityContext: { ...fixedUser, ...pod.spec.securityContext } } }
    : pod;
