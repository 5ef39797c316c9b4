import { images } from "../catalog/images.ts";
import { etcdHasVolumes } from "../settings/discovery/schema.ts";
import { type Finding, hasErrors } from "../settings/finding.ts";
import type { Spec } from "../settings/load.ts";
import { estimateCost } from "./cost/index.ts";
import { planEndpoint } from "./endpoint/index.ts";
import { planGeneration } from "./graphs/generation.ts";
import { shapeGraph } from "./graphs/shape.ts";
import { digest, dnsLabel, sharedNames, withKind } from "./names.ts";
import { pullSecrets } from "./pods/base.ts";
import { proxyOutline } from "./pods/proxy-outline.ts";
import { podSecurityOf } from "./pods/security.ts";
import { cardsIn, demandRangeOn, updateEffect } from "./pools/capacity.ts";
import { planPools, planSupport } from "./pools/index.ts";
import { applyRules } from "./rules/index.ts";
import type { Plan, StackShape } from "./types/stack.ts";

function shapeStack({ stack, owner, settings, caBundle, secretNames }: Spec, findings: Finding[]): StackShape {
  const namespace = settings.namespace ?? dnsLabel(`tandem-${stack}`);
  const names = sharedNames(namespace, owner);
  const pools = planPools({ settings, namespace, owner }, findings);
  const support = planSupport(settings, pools);
  const { etcd, nats, registry } = settings;
  const around = [
    support.placement,
    registry.mirror,
    pullSecrets({ settings, names }),
    ...(settings.openShift ? ["openShift"] : []),
  ];
  const etcdName = `${withKind(owner ?? "etcd", "etcd")}-${digest([images.etcd, etcdHasVolumes(etcd) ? { ...etcd, volume: undefined } : 1, around])}`;
  const natsName = `${withKind(owner ?? "nats", "nats")}-${digest([images.nats, nats, around])}`;
  return { stack, namespace, owner, names, settings, pools, support, etcdName, natsName, caBundle, secretNames };
}

const order = (a = "", b = "") => Number(a > b) - Number(a < b);

/** Each finding once, with its place, errors first and then in the order of the files. */
function report(spec: Spec, planned: Finding[]): Finding[] {
  // A value that was refused is missing from the settings, which the planner would only remark on again.
  const refused = spec.findings.map(({ path }) => path).filter(Boolean);
  const follows = ({ path, rule }: Finding) =>
    refused.some((each) => `${each}.`.startsWith(`${path}.`) || (rule === "pool" && each.startsWith("pools")));
  const all = [...spec.findings, ...(spec.complete ? planned.filter((each) => !follows(each)) : [])].map((each) =>
    each.file ? each : { ...each, ...spec.locate(each.path) },
  );
  return [...new Map(all.map((each) => [[each.rule, each.path, each.line, each.message].join(), each])).values()].sort(
    (a, b) => order(a.level, b.level) || order(a.file, b.file) || (a.line ?? 0) - (b.line ?? 0),
  );
}

/** Decides everything about a stack, and finds everything wrong with it. Pure: it reads and writes nothing. */
export function planStack(spec: Spec): Plan {
  const gaps: Finding[] = [];
  const stack = shapeStack(spec, gaps);
  const shapes = Object.keys(spec.settings.graphs).flatMap(
    (name) => shapeGraph(stack, name, spec.models.get(name), gaps) ?? [],
  );
  const demands = new Map(stack.pools.map((pool) => [pool, demandRangeOn(pool, shapes)]));
  const graphs = shapes.map((shape) => planGeneration(stack, shape, updateEffect(shape, demands)));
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
    podSecurity: podSecurityOf(
      graphs.flatMap((graph) => [
        ...graph.workloads.map(({ template }) => template),
        ...(graph.gate ? [proxyOutline(stack, graph)] : []),
      ]),
    ),
    cost: estimateCost(stack),
  };
  const findings = report(spec, [...gaps, ...applyRules(plan)]);
  return { ...plan, ok: !hasErrors(findings), findings };
}
