// Finds edits through Kubernetes' own record of who set each field. Comparing values would take the server's
// defaults, its spelling of quantities and the work of admission webhooks for drift.
import { isTree, type Tree } from "../../settings/merge.ts";
import type { KubernetesObject, ManagedFields } from "./objects.ts";

export const managerPrefix = "pulumi-kubernetes-";

export const isPulumi = ({ manager }: ManagedFields): boolean => manager.startsWith(managerPrefix);

const isEmpty = (value: unknown) => typeof value === "object" && Object.keys(value ?? {}).length === 0;

/** Whether a key of `fieldsV1` names this item of a list. The server may have filled in part of the key. */
function namesItem(key: string, item: unknown): boolean {
  if (key.startsWith("v:")) return key.slice(2) === JSON.stringify(item);
  if (!key.startsWith("k:") || !isTree(item)) return false;
  return Object.entries(JSON.parse(key.slice(2)) as Tree).every(([name, value]) => (item[name] ?? value) === value);
}

// The provider passes objects through Kubernetes' Go types, which leave out a zero that means the same as nothing.
const zeroMeansNothing = /\.(host(Network|PID|IPC|Port)|readOnly|stdin(Once)?|tty|(initialDelay|minReady)Seconds)$/;
const isNeverSent = (value: unknown, path: string) =>
  (value === "" && path.startsWith("spec.")) || (!value && zeroMeansNothing.test(path));

/** The paths in a value that none of the sets of fields holds. */
function unowned(value: unknown, sets: Tree[], path: string): string[] {
  if (isEmpty(value)) return [];
  if (sets.length === 0) return isNeverSent(value, path) ? [] : [path];
  // A set with no members stands for the whole value.
  if (typeof value !== "object" || sets.some(isEmpty)) return [];
  const within = (names: (key: string) => boolean) =>
    sets.flatMap((set) => Object.keys(set).flatMap((key) => (names(key) ? [set[key] as Tree] : [])));
  return Object.entries(value as object).flatMap(([name, inner]: [string, unknown]) =>
    unowned(
      inner,
      within((key) => (Array.isArray(value) ? namesItem(key, inner) : key === `f:${name}`)),
      path ? `${path}.${name}` : name,
    ),
  );
}

const setsOf = (managers: ManagedFields[]) => managers.flatMap(({ fieldsV1 }) => (fieldsV1 ? [fieldsV1] : []));

const pathsIn = (set: Tree, path: string[] = []): string[] =>
  isEmpty(set)
    ? [path.join(".")]
    : Object.entries(set).flatMap(([key, inner]) =>
        key === "." ? [] : pathsIn(inner as Tree, [...path, key.slice(2)]),
      );

// Notes of other tools, such as that of `kubectl rollout restart`; and sizes, which the release Job sees to.
const harmless = /^(metadata|status|spec\.replicas$|spec\.template\.metadata\.annotations)/;

/**
 * The declared fields that Pulumi does not hold, as somebody has changed or removed them or as they are new; and
 * those that kubectl has added, which the provider takes away when it next applies the object.
 */
export function editedFields(declared: KubernetesObject, live: KubernetesObject, isPatch: boolean): string[] {
  const { managedFields = [] } = live.metadata;
  if (managedFields.length === 0) return [];
  const { apiVersion, kind, metadata, ...content } = declared;
  const fields = { ...content, metadata: { labels: metadata.labels ?? {}, annotations: metadata.annotations ?? {} } };
  const byHand = managedFields.filter(({ manager, subresource }) => manager.startsWith("kubectl") && !subresource);
  const added = isPatch ? [] : setsOf(byHand).flatMap((set) => pathsIn(set));
  const lost = unowned(fields, setsOf(managedFields.filter(isPulumi)), "");
  return [...lost.map((path) => path || "metadata"), ...added.filter((path) => !harmless.test(path))];
}

/** The manager that holds an annotation. */
export const managerOf = ({ metadata }: KubernetesObject, annotation: string): string | undefined =>
  metadata.managedFields?.find(
    (each) => unowned({ metadata: { annotations: { [annotation]: "" } } }, setsOf([each]), "").length === 0,
  )?.manager;
