// The endpoint takes new keys, limits and weights at once, whatever any release does. There is one exception: a change
// that takes a model from one graph and gives it to a generation that is not live yet would leave clients with nothing.
import { endpointName } from "../endpoint/contract.ts";
import { weightOf } from "../endpoint/index.ts";
import { digest } from "../names.ts";
import type { GraphPlan } from "../types/graphs.ts";
import { mark } from "./marks.ts";
import { annotationOf, type KubernetesObject, withAnnotations } from "./objects.ts";
import { existing } from "./snapshot.ts";
import type { Comparison, Repair } from "./types.ts";

/** On the endpoint's Deployment: each graph that takes requests, with a digest of the name that it serves. */
const routesMark = "tandem/routes";

const routeOf = ({ name, servedName }: GraphPlan) => `${name}=${digest(servedName ?? "")}`;

export const isEndpoint = ({ kind, metadata }: KubernetesObject): boolean =>
  kind === "Deployment" && metadata.name === endpointName;

interface DeploymentSpec {
  template: { metadata: object; spec: object };
}

/** The pods that run, which mount the settings that they have. Only their annotations, and so their keys, are new. */
function withRunningPods(object: KubernetesObject, found: KubernetesObject): KubernetesObject {
  const spec = object.spec as DeploymentSpec;
  const template = { ...spec.template, spec: (found.spec as DeploymentSpec).template.spec };
  // No declaration has this digest, so the next `up` applies the Deployment again.
  const marks = { [routesMark]: annotationOf(found, routesMark) ?? "", [mark.declared]: "keys only" };
  return withAnnotations({ ...object, spec: { ...spec, template } }, marks);
}

/**
 * Where `chat` gives its place to a new graph `next`, the route `chat` is withdrawn and `next` is not live, so the
 * endpoint waits for `next`. Adding `next` beside `chat`, or setting a canary's weight to 0, waits for nothing.
 */
export function withRoutes({ plan, snapshot }: Comparison, repair: Repair): Repair {
  if (repair.state === "unseen") return repair;
  const weighted = plan.graphs.filter((graph) => graph.servedName && weightOf(graph) > 0);
  const routes = weighted.map(routeOf).sort();
  const object = withAnnotations(repair.object, { [routesMark]: routes.join() });

  const found = existing(snapshot, object);
  const deployedRoutes = (found && annotationOf(found, routesMark)?.match(/[^,]+/g)) ?? ([] as string[]);
  const withdrawsRoute = deployedRoutes.some((route) => !routes.includes(route));
  const isLive = ({ name, generation }: GraphPlan) => snapshot.observation?.routes.get(name)?.generation === generation;
  const awaited = weighted.filter((graph) => !deployedRoutes.includes(routeOf(graph)) && !isLive(graph));
  if (!found || !withdrawsRoute || awaited.length === 0) return { ...repair, object };
  const deferral = { graphs: awaited.map(({ name }) => name), ifFailed: withRunningPods(object, found) };
  return { ...repair, object, deferral };
}
