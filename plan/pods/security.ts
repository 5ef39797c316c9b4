// Kubernetes' Pod Security checks, on pods that a user's patch may have filled with anything.
import { baseline, restricted } from "../../catalog/pod-security.ts";
import { isTree } from "../../settings/merge.ts";
import type { PodTemplate } from "../types/pods.ts";
import type { Plan } from "../types/stack.ts";

/** Every value that is set at a dotted path, through lists: `ports.hostPort` gives the host port of each port. */
function at(root: unknown, path: string): unknown[] {
  let values: unknown[] = [root].flat();
  for (const key of path.split(".")) values = values.filter(isTree).flatMap((parent) => parent[key] ?? []);
  return values;
}

const within = (allowed: string[], values: unknown[]) => values.every((value) => allowed.includes(String(value)));
const containersOf = ({ spec }: PodTemplate) => [...at(spec, "containers"), ...at(spec, "initContainers")];
const contextsOf = (pod: PodTemplate) => at([pod.spec, ...containersOf(pod)], "securityContext");

const handlers = ["livenessProbe", "readinessProbe", "startupProbe", "lifecycle.postStart", "lifecycle.preStop"];

function meetsBaseline(pod: PodTemplate): boolean {
  const containers = containersOf(pod);
  const contexts = contextsOf(pod);
  const forbidden = [
    ...["hostNetwork", "hostPID", "hostIPC", "volumes.hostPath"].flatMap((path) => at(pod.spec, path)),
    ...at(containers, "ports.hostPort"),
    ...handlers.flatMap((path) => [
      ...at(containers, `${path}.httpGet.host`),
      ...at(containers, `${path}.tcpSocket.host`),
    ]),
    ...["privileged", "seLinuxOptions.user", "seLinuxOptions.role", "windowsOptions.hostProcess"].flatMap((path) =>
      at(contexts, path),
    ),
  ];
  return (
    !forbidden.some(Boolean) &&
    within(baseline.capabilities, at(contexts, "capabilities.add")) &&
    within(baseline.profiles, [...at(contexts, "seccompProfile.type"), ...at(contexts, "appArmorProfile.type")]) &&
    within(["", ...baseline.seLinuxTypes], at(contexts, "seLinuxOptions.type")) &&
    within(baseline.sysctls, at(contexts, "sysctls.name")) &&
    within(["Default"], at(contexts, "procMount")) &&
    Object.entries(pod.metadata.annotations ?? {}).every(
      ([key, value]) =>
        !key.startsWith("container.apparmor.security.beta.kubernetes.io/") ||
        /^(runtime\/default$|localhost\/|$)/.test(value),
    )
  );
}

function meetsRestricted(pod: PodTemplate): boolean {
  const contexts = contextsOf(pod);
  const confined = (container: unknown) => {
    const own = (path: string) => at(container, `securityContext.${path}`);
    const ownOrPods = (path: string) => at([container, pod.spec], `securityContext.${path}`).length > 0;
    return (
      own("allowPrivilegeEscalation").includes(false) &&
      own("capabilities.drop").includes("ALL") &&
      ownOrPods("runAsNonRoot") &&
      ownOrPods("seccompProfile")
    );
  };
  return (
    containersOf(pod).every(confined) &&
    !at(contexts, "runAsNonRoot").includes(false) &&
    !at(contexts, "runAsUser").includes(0) &&
    within(restricted.capabilities, at(contexts, "capabilities.add")) &&
    // A volume that names no source is an empty folder.
    within(["name", ...restricted.volumes], at(pod.spec, "volumes").filter(isTree).flatMap(Object.keys))
  );
}

/** The strictest Pod Security level that admits all of these pods, users' patches included. */
export function podSecurityOf(pods: PodTemplate[]): Plan["podSecurity"] {
  if (!pods.every(meetsBaseline)) return "privileged";
  return pods.every(meetsRestricted) ? "restricted" : "baseline";
}
