// What a change does to the things that hold data: namespaces, the model cache and etcd's volumes.
import { etcdHasVolumes } from "../../settings/discovery/schema.ts";
import { gibibytes } from "../../settings/values.ts";
import type { Plan } from "../types/stack.ts";
import type { Quote } from "./types.ts";

/** The stack would make its own something that exists, which `up` refuses unless `rule` is waived. */
const adoption = (what: string, rule: string, { settings }: Plan, quote: Quote) =>
  settings.allow.includes(rule)
    ? `**Adopted:** ${what} becomes the stack's, so that a destroy deletes it.`
    : `**Refused:** ${what} is not the stack's, and \`up\` will not adopt it without ${quote(`allow: [${rule}]`)}.`;

const hasPlugins = (plan: Plan | undefined) => plan?.pools.some(({ plugins }) => plugins.length > 0);

// Below, `stays` is the new plan where it is in the same namespace as the old one.

function* namespaces(old: Plan, next: Plan | undefined, stays: Plan | undefined, quote: Quote): Iterable<string> {
  const namespace = `namespace ${quote(old.namespace)}`;
  const owned = !old.settings.existingNamespace;
  if (!stays) {
    const what = owned ? "all that is in" : "what the stack has in";
    yield `**Lost:** ${what} ${namespace} is deleted${next ? ". Every graph starts anew, at another address" : ""}.`;
  } else if (owned && stays.settings.existingNamespace) {
    yield `**Handed over:** ${namespace} stays and is no longer the stack's, so that a destroy leaves it.`;
  } else if (!owned && !stays.settings.existingNamespace) {
    yield adoption(namespace, "foreign-namespace", stays, quote);
  }
  if (hasPlugins(old) && !hasPlugins(stays))
    yield `**Lost:** the plugins' namespace ${quote(old.names.pluginNamespace)} is deleted, with all that is in it.`;
}

function* cache(old: Plan, stays: Plan | undefined, quote: Quote): Iterable<string> {
  const [was, is] = [old.settings.cache, stays?.settings.cache];
  if (!was?.claim) return;
  const what = `the model cache ${quote(was.claim)}`;
  const lost = `**Lost:** ${what} is deleted, so models are downloaded again.`;
  if (!stays || is?.claim !== was.claim) {
    // Somebody else's claim goes only with the namespace.
    if (was.size || (!stays && !old.settings.existingNamespace)) yield lost;
  } else if (!was.size) {
    if (is.size) yield adoption(what, "foreign-object", stays, quote);
  } else if (!is.size) {
    const limit = stays.settings.existingNamespace ? "" : " A destroy still deletes it, with the stack's namespace.";
    yield `**Handed over:** ${what} stays and is no longer the stack's.${limit}`;
  } else if (was.size !== is.size || was.storageClass !== is.storageClass) {
    if (!stays.settings.allow.includes("cache-changed"))
      yield `**Refused:** ${what} keeps its size and class. Give ${quote("cache.claim")} a new name, or grow it with ${quote("allow: [cache-changed]")}.`;
    // A claim can only grow in place.
    else if (was.storageClass !== is.storageClass || gibibytes(is.size) < gibibytes(was.size)) yield lost;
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
