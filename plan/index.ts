import { images } from "../catalog/images.ts";
import { etcdHasVolumes } from "../settings/discovery/schema.ts";
import { type Finding, hasErrors } from "../settings/finding.ts";
import type { Spec } from "../settings/load.ts";
import { estimateCost } from "./cost/index.ts";
import { planEndpoint } from "./endpoint/index.ts";
import { planGeneration } from "./graphs/generation.ts";
import { shapeGraph } from "./graphs/shape.ts";
import { digest, dnsLabel, sharedNames, type SharedNames, withKind } from "./names.ts";
import { pullSecrets } from "./pods/base.ts";
import { outlineOf, proxyOutline, supportChanges } from "./pods/support.ts";
import { podSecurityOf } from "./pods/security.ts";
import { cardsIn, demandRangeOn, updateEffect } from "./pools/capacity.ts";
import { planPools, planSupport } from "./pools/index.ts";
import { rehearsalOf } from "./rehearsal.ts";
import { applyRules } from "./rules/index.ts";
import type { Placement } from "./types/pods.ts";
import type { Plan, StackShape } from "./types/stack.ts";

/** etcd and NATS are named after all that shapes their pods. A change then makes a new cluster beside the old one. */
function discoveryNames({ owner, settings }: Spec, names: SharedNames, placement: Placement) {
  const { etcd, nats, registry, openShift, podLabels, podAnnotations } = settings;
  const podSettings = [
    placement,
    registry.mirror,
    pullSecrets({ settings, names }),
    ...(openShift ? ["openShift"] : []),
    ...(podLabels || podAnnotations ? [{ podLabels, podAnnotations }] : []),
  ];
  // For one member with no volume, only the changes to its pod matter.
  const isPlain = !etcdHasVolumes(etcd) && !etcd.pod && !etcd.podLabels && !etcd.podAnnotations;
  const etcdShape = isPlain ? 1 : { ...etcd, volume: etcdHasVolumes(etcd) ? undefined : false };
  const nameOf = (kind: "etcd" | "nats", shape: unknown) =>
    `${withKind(owner ?? kind, kind)}-${digest([images[kind], shape, podSettings])}`;
  return { etcdName: nameOf("etcd", etcdShape), natsName: nameOf("nats", nats) };
}

function shapeStack(spec: Spec, findings: Finding[]): StackShape {
  const { stack, owner, settings, authorities, secretNames, secretVersions } = spec;
  const namespace = settings.namespace ?? dnsLabel(`tandem-${stack}`);
  const names = sharedNames(namespace, owner);
  const pools = planPools({ settings, namespace, owner }, findings);
  const support = planSupport(settings, pools);
  const { etcdName, natsName } = discoveryNames(spec, names, support.placement);
  return {
    stack,
    namespace,
    owner,
    names,
    settings,
    pools,
    support,
    etcdName,
    natsName,
    authorities,
    secretNames,
    secretVersions,
  };
}

/** A value that the schema refused is missing from the settings, so the planner would only remark on it again. */
function followsFromRefusal({ path, rule }: Finding, refusedPath: string): boolean {
  const isAtOrAbove = `${refusedPath}.`.startsWith(`${path}.`);
  return isAtOrAbove || (rule === "pool" && refusedPath.startsWith("pools"));
}

const compareText = (a = "", b = "") => Number(a > b) - Number(a < b);

/** Errors come before warnings, and each kind is in the order of the files. */
const compareFindings = (a: Finding, b: Finding) =>
  compareText(a.level, b.level) || compareText(a.file, b.file) || (a.line ?? 0) - (b.line ?? 0);

/** The findings of reading and of planning together: each once, with its place, and sorted. */
function report(spec: Spec, planFindings: Finding[]): Finding[] {
  const refusedPaths = spec.findings.map(({ path }) => path).filter(Boolean);
  const isNews = (finding: Finding) => !refusedPaths.some((path) => followsFromRefusal(finding, path));
  // Where a file could not be read, the plan is not of the user's settings.
  const relevant = spec.complete ? planFindings.filter(isNews) : [];
  const distinct = new Map<string, Finding>();
  for (const finding of [...spec.findings, ...relevant]) {
    const located = finding.file ? finding : { ...finding, ...spec.locate(finding.path) };
    distinct.set([located.rule, located.path, located.line, located.message].join(), located);
  }
  return [...distinct.values()].sort(compareFindings);
}

function planAsWritten(spec: Spec): Plan {
  const gaps: Finding[] = [];
  const stack = shapeStack(spec, gaps);
  const shapes = Object.keys(spec.settings.graphs).flatMap(
    (name) => shapeGraph(stack, name, spec.models.get(name), gaps) ?? [],
  );
  const demands = new Map(stack.pools.map((pool) => [pool, demandRangeOn(pool, shapes)]));
  const graphs = shapes.map((shape) =>
    planGeneration(stack, shape, updateEffect(shape, demands), spec.generations?.[shape.name]),
  );
  const dynamo = graphs.some((graph) => graph.dynamo && !graph.parked);
  const { discovery, etcd, nats } = spec.settings;
  const plan: Plan = {
    ...stack,
    spec,
    ok: true,
    findings: [],
    graphs,
    endpoint: planEndpoint(spec.settings.endpoint, graphs),
    cardsUsed: new Map([...demands].map(([pool, { least }]) => [pool.name, cardsIn(least)])),
    needs: {
      etcd: dynamo && discovery === "etcd" && !etcd.existing,
      nats: dynamo && !nats.existing,
      kubernetesDiscovery: dynamo && discovery === "kubernetes",
    },
    podSecurity: podSecurityOf([
      ...graphs.flatMap((graph) => graph.workloads.map(({ template }) => template)),
      ...graphs.flatMap((graph) => (graph.gate ? [proxyOutline(stack, graph)] : [])),
      ...supportChanges(stack).map(([, changes]) => outlineOf(stack, changes)),
    ]),
    cost: estimateCost(stack),
  };
  const findings = report(spec, [...gaps, ...applyRules(plan)]);
  return { ...plan, ok: !hasErrors(findings), findings };
}

/** Decides everything about a stack, and finds everything wrong with it. Pure: it reads and writes nothing. */
export function planStack(spec: Spec): Plan {
  const plan = planAsWritten(spec);
  const { rehearse, protect, graphs } = spec.settings;
  const isWhole = !hasErrors(spec.findings) && plan.graphs.length === Object.keys(graphs).length;
  return rehearse && !protect && isWhole && !spec.omissions ? planAsWritten(rehearsalOf(plan)) : plan;
}
