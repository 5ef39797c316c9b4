// What users lay over Tandem's pods: patches, labels and annotations.
import { podSchemaVersion } from "../../../catalog/pod-schema.ts";
import { error, type Problem } from "../../../settings/finding.ts";
import { isTree, type Tree } from "../../../settings/merge.ts";
import { networksAnnotation } from "../../pods/cards.ts";
import { changesOfRole, type PodChanges } from "../../pods/patch.ts";
import { proxyOutline } from "../../pods/proxy-outline.ts";
import { schemaFaults } from "../../pods/schema.ts";
import { podRoles } from "../../pools/capacity.ts";
import type { GraphPlan } from "../../types/graphs.ts";
import type { PodSpec, PodTemplate } from "../../types/pods.ts";
import type { Plan } from "../../types/stack.ts";
import { firm, graphRule } from "../rule.ts";

/** One kind of pod of a graph, and what the user laid over it. */
interface Changed {
  changes: PodChanges;
  pathOf(key: keyof PodChanges, item?: string): string;
  /** The pod with the patch in it. */
  result(): PodTemplate | undefined;
  /** Its container `main` is only an outline. */
  outlined?: boolean;
}

function changedPods(graph: GraphPlan, plan: Plan): Changed[] {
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
        "These merge by name. Write a list whose items each have a name; the engine's container is main.",
      );
    } else if (key === "containers" && named.some(({ name, image }) => name !== "main" && !image)) {
      yield error(`${path}.${key}`, "Any container but main is a new one. Name it main, or give it an image.");
    }
  }
}

function* written(value: unknown, type: string, path: string, whole = true): Iterable<Problem> {
  for (const { keys, message, missing } of schemaFaults(value, type))
    if (whole || !missing) yield error([path, ...keys].join("."), message);
}

/** Items of a list go by their names, as their places in the pod are not those in the patch. */
function placeIn(pod: unknown, [key, ...rest]: string[]): string[] {
  if (key === undefined) return [];
  const value = (pod as Record<string, unknown>)[key];
  const name = Array.isArray(pod) && isTree(value) && typeof value.name === "string" ? value.name : key;
  return [name, ...placeIn(value, rest)];
}

/** What only the patched pod shows. */
function* incomplete(pod: PodSpec, path: string, outlined = false): Iterable<Problem> {
  for (const { keys, message, missing } of schemaFaults(pod, "PodSpec")) {
    const place = placeIn(pod, keys).join(".");
    if (missing && !(outlined && place.startsWith("containers.main."))) yield error(path, `At ${place}: ${message}`);
  }
  for (const { name } of (pod.initContainers ?? []).filter(({ image }) => !image))
    yield error(path, `This pod has no step ${name}, so this adds one. Give it an image.`);
}

// Tandem's, and those that Kubernetes' controllers write.
const ownLabel =
  /^(tandem\/|app\.kubernetes\.io\/(instance|component)$|pod-template-hash$|controller-revision-hash$|(apps|statefulset)\.kubernetes\.io\/)/;
const ownAnnotation = /^(files\.)?tandem\//;
// Kubernetes allows 256 KiB in all, of which Tandem's own files take a part.
const annotationKiB = 200;

export const podRules = [
  firm(
    graphRule("pod-patch", "A `pod` patch is not part of a pod's spec.", function* (graph, plan) {
      for (const { changes, pathOf } of changedPods(graph, plan))
        yield* patchProblems(changes.pod ?? {}, pathOf("pod"));
    }),
  ),
  graphRule(
    "pod-schema",
    `A \`pod\` patch or a probe does not fit the schema of Kubernetes ${podSchemaVersion}.`,
    function* (graph, plan) {
      for (const { changes, pathOf, result, outlined } of changedPods(graph, plan)) {
        if (!changes.pod || [...patchProblems(changes.pod, "")].length > 0) continue;
        const problems = [...written(changes.pod, "PodSpec", pathOf("pod"), false)];
        const pod = problems.length === 0 ? result()?.spec : undefined;
        yield* pod ? incomplete(pod, pathOf("pod"), outlined) : problems;
      }
      for (const { settings, pathOf } of graph.roles)
        for (const key of ["readinessProbe", "livenessProbe"] as const)
          yield* written(settings[key], "Probe", pathOf(key));
    },
  ),
  firm(
    graphRule(
      "pod-metadata",
      "A pod's label or annotation is one of Tandem's own, or too long.",
      function* (graph, plan) {
        for (const { changes, pathOf, result } of changedPods(graph, plan)) {
          const taken = (key: keyof PodChanges, name: string, remedy = "Use another key.") =>
            error(`${pathOf(key, name)}.${name}`, `Tandem or Kubernetes sets this, and relies on it. ${remedy}`);
          const annotations = Object.entries(changes.podAnnotations ?? {});
          for (const name of Object.keys(changes.podLabels ?? {}))
            if (ownLabel.test(name)) yield taken("podLabels", name);
          for (const [name, value] of annotations) {
            const remedy = name === networksAnnotation ? "List every network in the pool's rdma.networks." : undefined;
            if (ownAnnotation.test(name) || (result()?.metadata.annotations?.[name] ?? value) !== value)
              yield taken("podAnnotations", name, remedy);
          }
          if (Buffer.byteLength(annotations.flat().join("")) > annotationKiB * 1024)
            yield error(pathOf("podAnnotations"), `These exceed ${annotationKiB} KiB. Put long text in a ConfigMap.`);
        }
      },
    ),
  ),
];
