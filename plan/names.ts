import { createHash } from "node:crypto";
import { isTree } from "../settings/merge.ts";

/** A map's entries by key. Pulumi sorts the keys of its config and a file does not, and both must give the same pods. */
export const sortedEntries = <Value>(map: Readonly<Record<string, Value>>): [string, Value][] =>
  Object.entries(map).sort(([a], [b]) => (a < b ? -1 : 1));

export const sortedKeys = (_: string, value: unknown) =>
  isTree(value) ? Object.fromEntries(sortedEntries(value)) : value;

/** Eight hex digits that follow a value's content, whatever the order of its keys. */
export const digest = (value: unknown): string =>
  createHash("sha256").update(JSON.stringify(value, sortedKeys)).digest("hex").slice(0, 8);

/** A DNS label for any text. Text that had to change keeps a digest, so that two texts never share a label. */
export function dnsLabel(text: string): string {
  const label = text
    .toLowerCase()
    .replace(/[^a-z0-9]+/g, "-")
    .replace(/^-|-$/g, "");
  return label === text && label.length <= 63 ? label : `${label.slice(0, 54)}-${digest(text)}`;
}

/** The value of the pool label on a pool's nodes. Two stacks may each have a pool of the same name. */
export const poolLabelValue = (namespace: string, pool: string): string =>
  namespace.length + pool.length < 63 ? `${namespace}.${pool}` : `${digest(namespace)}.${pool}`;

/** A name for Kubernetes that follows from a component's, and leaves room for suffixes. */
export function shortLabel(text: string): string {
  const label = text.replace(/(?<=[a-z])(?=[A-Z])/g, "-").toLowerCase();
  return /^[a-z]([a-z0-9-]{0,22}[a-z0-9])?$/.test(label)
    ? label
    : dnsLabel(`x-${label}`)
        .replace(/^x-(?=[a-z])/, "")
        .slice(0, 15)
        .replace(/-*$/, `-${digest(text)}`);
}

/** A component's name with its kind, which it may hold already. */
export const withKind = (name: string, kind: string): string => (name.includes(kind) ? name : `${name}-${kind}`);

/** What a stack has one of. A component that is used alone has its own. */
export function sharedNames(namespace: string, owner?: string) {
  const named = (what: string) => ["tandem", owner ?? [], what].flat().join("-");
  const sharesNamespace = owner !== undefined && !namespace.endsWith(owner);
  return {
    secrets: named("secrets"),
    pullSecret: named("registry"),
    caBundle: named("ca"),
    release: named("release"),
    record: named("record"),
    discovery: named("discovery"),
    monitoring: named("monitoring"),
    dashboard: named("dashboard"),
    pluginNamespace: dnsLabel(`${namespace}${sharesNamespace ? `-${owner}` : ""}-plugins`),
  };
}
export type SharedNames = ReturnType<typeof sharedNames>;

export const claimTemplateName = (pool: string, cards: number): string => `${pool}-${cards}-cards`;
export const keysSecretName = (graph: string): string => `${graph}-keys`;
export const publicServiceName = (graph: string): string => `${graph}-public`;
export const groupServiceName = (graph: string, generation: string): string => `${graph}-${generation}`;

/** The DNS names of a StatefulSet's pods, behind a headless Service of the same name. */
export const memberHosts = (name: string, namespace: string, count: number): string[] =>
  Array.from({ length: count }, (_, index) => `${name}-${index}.${name}.${namespace}.svc`);

/** An image that Tandem chose, as the stack's mirror holds it. */
export const mirrored = (image: string, mirror: string | undefined): string =>
  mirror ? `${mirror}${image.slice(image.indexOf("/"))}` : image;

export const isSystemNamespace = (name: string): boolean => /^(default$|kube-)/.test(name);

export const isUnder = (path: string, folder: string): boolean =>
  `${path}/`.startsWith(`${folder.replace(/\/$/, "")}/`);
