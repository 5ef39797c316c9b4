// What users lay over Tandem's pods: patches, labels and annotations.
import { podSchemaVersion } from "../../../catalog/pod-schema.ts";
import { error, type Problem } from "../../../settings/finding.ts";
import { isTree, type Tree } from "../../../settings/merge.ts";
import { networksAnnotation } from "../../pods/cards.ts";
import { changesOfRole, type PodChanges } from "../../pods/patch.ts";
import { outlineOf, proxyOutline, supportChanges } from "../../pods/support.ts";
import { schemaFaults } from "../../pods/schema.ts";
import { podRoles } from "../../pools/capacity.ts";
import { mainOf, quantityGiB } from "../../pools/host-memory.ts";
import type { GraphPlan, RolePlan } from "../../types/graphs.ts";
import type { PodSpec, PodTemplate } from "../../types/pods.ts";
import type { Plan } from "../../types/stack.ts";
import { firm, graphRule, stackRule } from "../rule.ts";

/** One kind of pod, and what the user laid over it. */
interface Changed {
  changes: PodChanges;
  pathOf(key: keyof PodChanges, item?: string): string;
  /** The pod with the patch in it. */
  result(): PodTemplate | undefined;
  /** Its container `main` is only an outline. */
  outlined?: boolean;
}

function podsOfGraph(graph: GraphPlan, plan: Plan): Changed[] {
  const { path, settings, workloads } = graph;
  const podOf = (name: string) => () => workloads.find(({ role }) => role === name)?.template;
  return [
    ...podRoles(graph).map((role) => ({
      changes: changesOfRole(graph, role),
      pathOf: role.pathOf,
      result: podOf(role.name),
    })),
    { changes: settings.frontend, pathOf: (key) => `${path}.frontend.${key}`, result: podOf("frontend") },
    {
      changes: settings.proxy,
      pathOf: (key) => `${path}.proxy.${key}`,
      result: () => proxyOutline(plan, graph),
      outlined: true,
    },
  ];
}

function changedPods(plan: Plan): Changed[] {
  const { podLabels, podAnnotations } = plan.settings;
  const shared = supportChanges(plan).map(([path, changes]): Changed => {
    return { changes, pathOf: (key) => `${path}.${key}`, result: () => outlineOf(plan, changes), outlined: true };
  });
  const everyPod: Changed = { changes: { podLabels, podAnnotations }, pathOf: (key) => key, result: () => undefined };
  return [everyPod, ...shared, ...plan.graphs.flatMap((graph) => podsOfGraph(graph, plan))];
}

/** Why a patch cannot be merged. */
function* patchProblems(pod: Tree, path: string): Iterable<Problem> {
  for (const wrapper of ["spec", "metadata", "template"].filter((key) => key in pod)) {
    const remedy =
      wrapper === "metadata"
        ? "Use podLabels and podAnnotations"
        : "Start with its fields, such as containers or affinity";
    yield error(`${path}.${wrapper}`, `pod is merged into the pod's spec itself. ${remedy}.`);
  }
  for (const key of ["containers", "initContainers", "volumes"].filter((each) => each in pod)) {
    const items = Array.isArray(pod[key]) ? (pod[key] as unknown[]) : [];
    const named = items.filter(isTree).filter(({ name }) => name);
    if (items.length === 0 || named.length < items.length) {
      yield error(
        `${path}.${key}`,
        "These merge by name. Write a list whose items each have a name; the pod's own container is main.",
      );
    } else if (key === "containers" && named.some(({ name, image }) => name !== "main" && !image)) {
      yield error(`${path}.${key}`, "Any container but main is a new one. Name it main, or give it an image.");
    }
  }
}

/** Checks a patch by itself. A required field that it lacks is no fault, as the pod may have that field. */
function patchSchemaProblems(patch: Tree, path: string): Problem[] {
  const faults = [...schemaFaults(patch, "PodSpec")].filter(({ missing }) => !missing);
  return faults.map(({ keys, message }) => error([path, ...keys].join("."), message));
}

/** Replaces each index in a path by the item's name, since an item's place in the pod is not its place in the patch. */
function namedPath(parent: unknown, [key, ...innerKeys]: string[]): string[] {
  if (key === undefined) return [];
  const child = (parent as Record<string, unknown>)[key];
  const name = Array.isArray(parent) && isTree(child) && typeof child.name === "string" ? child.name : key;
  return [name, ...namedPath(child, innerKeys)];
}

/** Finds the required fields that the pod still lacks once it is patched. */
function* missingFieldProblems(pod: PodSpec, path: string, outlined = false): Iterable<Problem> {
  for (const { keys, message, missing } of schemaFaults(pod, "PodSpec")) {
    const place = namedPath(pod, keys).join(".");
    const isFilledInLater = outlined && place.startsWith("containers.main.");
    if (missing && !isFilledInLater) yield error(path, `At ${place}: ${message}`);
  }
  for (const { name, image } of pod.initContainers ?? []) {
    if (!image) yield error(path, `This pod has no step ${name}, so this adds one. Give it an image.`);
  }
}

function schemaProblems({ changes: { pod: patch }, pathOf, result, outlined }: Changed): Iterable<Problem> {
  // The rule pod-patch reports a patch that cannot be merged.
  if (!patch || [...patchProblems(patch, "")].length > 0) return [];
  const problems = patchSchemaProblems(patch, pathOf("pod"));
  if (problems.length > 0) return problems;
  const patched = result()?.spec;
  return patched ? missingFieldProblems(patched, pathOf("pod"), outlined) : [];
}

function* probeProblems({ settings, pathOf }: RolePlan): Iterable<Problem> {
  for (const probe of ["readinessProbe", "livenessProbe"] as const) {
    for (const { keys, message } of schemaFaults(settings[probe], "Probe")) {
      yield error([pathOf(probe), ...keys].join("."), message);
    }
  }
}

// These labels are Tandem's, and those that Kubernetes' controllers write.
const ownLabel =
  /^(tandem\/|app\.kubernetes\.io\/(instance|component)$|pod-template-hash$|controller-revision-hash$|(apps|statefulset)\.kubernetes\.io\/)/;
const ownAnnotation = /^(files\.)?tandem\//;
// Kubernetes allows 256 KiB in all, of which Tandem's own files take a part.
const annotationKiB = 200;

function* metadataProblems({ changes, pathOf, result }: Changed): Iterable<Problem> {
  const reserved = (key: keyof PodChanges, name: string, remedy = "Use another key.") =>
    error(`${pathOf(key, name)}.${name}`, `Tandem or Kubernetes sets this, and relies on it. ${remedy}`);
  for (const name of Object.keys(changes.podLabels ?? {})) {
    if (ownLabel.test(name)) yield reserved("podLabels", name);
  }
  const annotations = Object.entries(changes.podAnnotations ?? {});
  for (const [name, value] of annotations) {
    const valueInPod = result()?.metadata.annotations?.[name] ?? value;
    const remedy = name === networksAnnotation ? "List every network in the pool's rdma.networks." : undefined;
    if (ownAnnotation.test(name) || valueInPod !== value) yield reserved("podAnnotations", name, remedy);
  }
  if (Buffer.byteLength(annotations.flat().join("")) > annotationKiB * 1024) {
    yield error(pathOf("podAnnotations"), `These exceed ${annotationKiB} KiB. Put long text in a ConfigMap.`);
  }
}

export const podRules = [
  firm(
    stackRule("pod-patch", "A `pod` patch is not part of a pod's spec.", function* (plan) {
      for (const { changes, pathOf } of changedPods(plan)) yield* patchProblems(changes.pod ?? {}, pathOf("pod"));
    }),
  ),
  stackRule(
    "pod-schema",
    `A \`pod\` patch or a probe does not fit the schema of Kubernetes ${podSchemaVersion}.`,
    function* (plan) {
      for (const pod of changedPods(plan)) yield* schemaProblems(pod);
      for (const role of plan.graphs.flatMap(({ roles }) => roles)) yield* probeProblems(role);
    },
  ),
  firm(
    stackRule("pod-metadata", "A pod's label or annotation is one of Tandem's own, or too long.", (plan) =>
      changedPods(plan).flatMap((pod) => [...metadataProblems(pod)]),
    ),
  ),
  firm(
    graphRule("memory-limit", "A pod's memory limit is below what it reserves.", function* (graph) {
      for (const { role, template } of graph.workloads) {
        const { requests, limits } = mainOf(template.spec)?.resources ?? {};
        const limit = quantityGiB(limits?.memory);
        if (!limit || quantityGiB(requests?.memory) <= limit) continue;
        const worker = podRoles(graph).find(({ name }) => name === role);
        const key =
          (worker?.settings ?? graph.settings.frontend).memoryLimit === limits?.memory ? "memoryLimit" : "pod";
        yield error(
          worker?.pathOf(key) ?? `${graph.path}.frontend.${key}`,
          `Each ${role} pod reserves ${requests?.memory}, and Kubernetes refuses a limit below that. Raise the limit, or lower memory.`,
        );
      }
    }),
  ),
];
