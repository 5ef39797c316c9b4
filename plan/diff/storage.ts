// What a change does to the things that hold data: namespaces, the model cache and etcd's volumes.
import { etcdHasVolumes } from "../../settings/discovery/schema.ts";
import { gibibytes } from "../../settings/values.ts";
import type { Plan } from "../types/stack.ts";
import type { Quote } from "./types.ts";

/** The stack would make its own something that exists, which `up` refuses unless `rule` is waived. */
const adoption = (what: string, rule: string, { settings }: Plan, quote: Quote) =>
  settings.allow.includes(rule)
    ? `**Adopted:** ${what} becomes the stack's, and may be deleted with it.`
    : `**Refused:** ${what} is not the stack's, and \`up\` will not adopt it without ${quote(`allow: [${rule}]`)}.`;

// Below, `stays` is the new plan where it is in the same namespace as the old one.

function* namespaces(old: Plan, next: Plan | undefined, stays: Plan | undefined, quote: Quote): Iterable<string> {
  const namespace = `namespace ${quote(old.namespace)}`;
  const owned = !old.settings.existingNamespace;
  if (!stays) {
    const moved = next ? " Every graph starts anew, at another address." : "";
    yield `**Lost:** what the stack has in ${namespace} is deleted. The namespace stays, with whatever else it holds.${moved}`;
  } else if (owned && stays.settings.existingNamespace) {
    yield `**Handed over:** ${namespace} stays and is no longer the stack's.`;
  } else if (!owned && !stays.settings.existingNamespace) {
    yield adoption(namespace, "foreign-namespace", stays, quote);
  }
}

function* cache(old: Plan, stays: Plan | undefined, quote: Quote): Iterable<string> {
  const before = old.settings.cache;
  const after = stays?.settings.cache;
  if (!before?.claim) return;
  const what = `the model cache ${quote(before.claim)}`;
  const lost = `**Lost:** ${what} is deleted, so models are downloaded again.`;
  // The stack owns a claim only where it gives the size. A claim with no size is somebody else's, and stays.
  if (!stays || after?.claim !== before.claim) {
    if (before.size) yield lost;
    return;
  }
  if (!before.size && after.size) yield adoption(what, "foreign-object", stays, quote);
  if (before.size && !after.size) yield `**Handed over:** ${what} stays and is no longer the stack's.`;
  if (!before.size || !after.size) return;

  const changesClass = before.storageClass !== after.storageClass;
  if (!changesClass && before.size === after.size) return;
  if (!stays.settings.allow.includes("cache-changed")) {
    yield `**Refused:** ${what} keeps its size and class. Give ${quote("cache.claim")} a new name, or grow it with ${quote("allow: [cache-changed]")}.`;
  } else if (changesClass || gibibytes(after.size) < gibibytes(before.size)) {
    // Growing is the only change that a claim can make in place.
    yield lost;
  }
}

function* etcdVolumes(old: Plan, stays: Plan | undefined, quote: Quote): Iterable<string> {
  const kept = stays?.needs.etcd && stays.etcdName === old.etcdName;
  if (old.needs.etcd && etcdHasVolumes(old.settings.etcd) && !kept)
    yield `**Lost:** the volumes of ${quote(old.etcdName)} are deleted. They hold only the directory of its workers.`;
}

export function storageChanges(old: Plan, next: Plan | undefined, quote: Quote): string[] {
  const stays = next?.namespace === old.namespace ? next : undefined;
  return [...namespaces(old, next, stays, quote), ...cache(old, stays, quote), ...etcdVolumes(old, stays, quote)];
}
