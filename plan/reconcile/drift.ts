// Compares a declared object with the one in the cluster, by value.
//
// The server respells what it is given ("0.5" as "500m"), and so may a webhook. So a value that differs is accepted
// where Kubernetes' record says that the very write which left Tandem's digest also wrote that field.
import { label } from "../../release/contract.ts";
import { isTree, type Tree } from "../../settings/merge.ts";
import { isPulumi, mark } from "./marks.ts";
import { annotationOf, asApplied, type KubernetesObject, labelOf, type ManagedFields } from "./objects.ts";

export interface Difference {
  path: string;
  /** The cluster's object lacks the field, as opposed to having another value. */
  isAbsent: boolean;
}

/** The parts of `fieldsV1` that lie at the value in hand: of Tandem's last write, and of every other. */
interface Writers {
  own: Tree[];
  others: Tree[];
}

const noWriters: Writers = { own: [], others: [] };

const isEmpty = (value: unknown) => typeof value === "object" && Object.keys(value ?? {}).length === 0;

// Kubernetes leaves most zeros out of an object. For these fields, no value means something else than zero.
const zeroIsMeant = new Set([
  ...["automountServiceAccountToken", "allowPrivilegeEscalation", "enableServiceLinks", "hostUsers"],
  ...["runAsUser", "runAsGroup", "fsGroup", "idleReplicaCount"],
]);

/** Whether the server may leave this value out. */
function isOmissible(value: unknown, path: string): boolean {
  if (typeof value === "object") return isEmpty(value);
  if (!path.startsWith("spec.")) return value === undefined;
  return !value && !zeroIsMeant.has(path.slice(path.lastIndexOf(".") + 1));
}

/** Whether a key of `fieldsV1` names this item of a list. The server may have filled in part of the key. */
function namesItem(key: string, item: unknown): boolean {
  if (key.startsWith("v:")) return key.slice(2) === JSON.stringify(item);
  if (!key.startsWith("k:") || !isTree(item)) return false;
  const fields = Object.entries(JSON.parse(key.slice(2)) as Tree);
  return fields.every(([name, value]) => (item[name] ?? value) === value);
}

function narrow({ own, others }: Writers, matches: (key: string) => boolean): Writers {
  const within = (set: Tree) => Object.keys(set).flatMap((key) => (matches(key) ? [set[key] as Tree] : []));
  return { own: own.flatMap(within), others: others.flatMap(within) };
}

/** Whether two values are the same, in the order of their lists too, but for what the server leaves out. */
function isSame(a: unknown, b: unknown, path: string): boolean {
  if (a === undefined || b === undefined) return isOmissible(a ?? b, path);
  if (typeof a !== "object" || typeof b !== "object") return a === b;
  const keys = Object.keys({ ...a, ...b });
  return keys.every((key) => isSame((a as Tree | null)?.[key], (b as Tree | null)?.[key], `${path}.${key}`));
}

function compareItems(declared: unknown[], found: unknown[], writers: Writers, path: string): Difference[] {
  const nameOf = (item: unknown) => (isTree(item) ? item.name : undefined);
  return declared.flatMap((item, index) => {
    const itemWriters = narrow(writers, (key) => namesItem(key, item));
    const against = (candidate: unknown) => compare(item, candidate, itemWriters, `${path}.${index}`);
    // Others may have put items of their own before it.
    const namesakes = found.filter((candidate) => nameOf(candidate) === nameOf(item));
    if (namesakes.some((candidate) => against(candidate).length === 0)) return [];
    return against(nameOf(item) === undefined ? found[index] : namesakes[0]);
  });
}

function compare(declared: unknown, found: unknown, writers: Writers, path: string): Difference[] {
  // A set with no members stands for the whole value.
  if (writers.own.some(isEmpty)) return [];
  if (declared === undefined || isEmpty(declared)) return [];
  if (found === undefined) return isOmissible(declared, path) ? [] : [{ path, isAbsent: true }];
  const isReplacedWhole = writers.own.length === 0 && writers.others.some(isEmpty);
  if (!isReplacedWhole) {
    if (Array.isArray(declared) && Array.isArray(found)) return compareItems(declared, found, writers, path);
    if (isTree(declared) && isTree(found)) {
      return Object.entries(declared).flatMap(([name, value]) => {
        const fieldWriters = narrow(writers, (key) => key === `f:${name}`);
        return compare(value, found[name], fieldWriters, path ? `${path}.${name}` : name);
      });
    }
  }
  return isSame(declared, found, path) ? [] : [{ path, isAbsent: false }];
}

/** Where `found` lacks a value of `declared`, or has another. What only `found` has is no difference. */
export const differencesByValue = (declared: unknown, found: unknown): Difference[] =>
  compare(declared, found, noWriters, "");

const fieldSetsOf = (entries: ManagedFields[]) => entries.flatMap(({ fieldsV1 }) => (fieldsV1 ? [fieldsV1] : []));

/** The entries of `managedFields` that hold a label or an annotation. */
export function writersOf(found: KubernetesObject, map: "labels" | "annotations", key: string): ManagedFields[] {
  return (found.metadata.managedFields ?? []).filter(({ fieldsV1 }) => {
    const metadata = fieldsV1?.["f:metadata"] as Record<string, Tree> | undefined;
    return metadata?.[`f:${map}`]?.[`f:${key}`] !== undefined;
  });
}

function writersAtRoot(found: KubernetesObject): Writers {
  // No digest covers a Secret's values, so whoever wrote them, they must be as declared.
  if (found.kind === "Secret") return noWriters;
  const { managedFields = [] } = found.metadata;
  const hasDigest = annotationOf(found, mark.declared) !== undefined;
  const own = hasDigest ? writersOf(found, "annotations", mark.declared) : managedFields;
  const isOwn = (entry: ManagedFields) => own.includes(entry) && isPulumi(entry);
  return {
    own: fieldSetsOf(managedFields.filter(isOwn)),
    others: fieldSetsOf(managedFields.filter((entry) => !isOwn(entry))),
  };
}

function pathsIn(set: Tree, path: string[] = []): string[] {
  if (isEmpty(set)) return [path.join(".")];
  const fields = Object.entries(set).filter(([key]) => key !== ".");
  return fields.flatMap(([key, inner]) => pathsIn(inner as Tree, [...path, key.slice(2)]));
}

// Annotations of other tools, such as that of `kubectl rollout restart`; and sizes, which the release Job sees to.
const harmlessAddition = /^(metadata|status|spec\.replicas$|spec\.template\.metadata\.annotations)/;

/** The provider takes these away when it next applies the object. What another controller adds, it would leave. */
function addedByKubectl(found: KubernetesObject): Difference[] {
  // Tandem declares no more of a node than its labels.
  if (found.kind === "Node") return [];
  const { managedFields = [] } = found.metadata;
  const byHand = managedFields.filter(({ manager, subresource }) => manager.startsWith("kubectl") && !subresource);
  const paths = fieldSetsOf(byHand).flatMap((set) => pathsIn(set));
  return paths.filter((path) => !harmlessAddition.test(path)).map((path) => ({ path, isAbsent: false }));
}

/** The part of an object that is compared. */
export function contentOf(object: KubernetesObject): Tree {
  const { apiVersion, kind, metadata, ...content } = asApplied(object);
  return { ...content, metadata: { labels: metadata.labels, annotations: metadata.annotations } };
}

/** Where the cluster's object is not what is declared. */
export function driftOf(declared: KubernetesObject, found: KubernetesObject): Difference[] {
  const transformed = annotationOf(found, mark.transformed) ?? "";
  const differences = compare(contentOf(declared), found, writersAtRoot(found), "");
  // etcd and NATS get their limits only as they are made.
  const isLaterLimit = ({ path, isAbsent }: Difference) =>
    isAbsent && labelOf(found, label.memberOf) !== undefined && path.endsWith("containers.0.resources.limits");
  const isExcused = (each: Difference) => transformed.includes(JSON.stringify(each.path)) || isLaterLimit(each);
  return [...differences.filter((each) => !isExcused(each)), ...addedByKubectl(found)];
}
