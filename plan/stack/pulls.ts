// All that a stack's pods fetch: images, wheels and models.
import { images } from "../../catalog/images.ts";
import { type Wheel, wheelsOf } from "../../catalog/worker-images.ts";
import { placeOf } from "../../settings/weights.ts";
import { jsonIn, valueIn } from "../args/read.ts";
import { modelsOf } from "../engines/weights.ts";
import { mirrored } from "../names.ts";
import { membersOf } from "../pods/member.ts";
import { supportChanges } from "../pods/support.ts";
import { listed } from "../pools/host-memory.ts";
import { installsAutoscaler } from "../scaling/scaled-objects.ts";
import { isVllmWorker } from "../types/engines.ts";
import type { GraphPlan } from "../types/graphs.ts";
import type { PodSpec } from "../types/pods.ts";
import type { Plan } from "../types/stack.ts";
import { workerImageNamed } from "../versions.ts";

/** Something that is fetched, and the setting that is the cause. */
export interface Pull {
  name: string;
  path: string;
}

function imagesIn(pod: Partial<PodSpec>): string[] {
  const containers = [...listed(pod.initContainers), ...listed(pod.containers)];
  const named = [...containers.map(({ image }) => image), ...listed(pod.volumes).map(({ image }) => image?.reference)];
  return named.filter((image) => typeof image === "string");
}

/** As the pods name them, in an order that `registry.mirror` does not change. */
export function imagePulls(plan: Plan): Pull[] {
  const { settings, needs, graphs, pools } = plan;
  const usual = [
    graphs.length > 0 && images.node,
    graphs.some(({ gate }) => gate) && images.nginx,
    needs.etcd && images.etcd,
    needs.nats && images.nats,
    needs.nats && settings.monitoring && images.natsExporter,
    ...(installsAutoscaler(plan) ? [images.keda, images.kedaMetrics] : []),
  ].filter((image) => typeof image === "string");
  const patches = [
    ...supportChanges(plan),
    ...graphs.map(({ path, settings }) => [`${path}.proxy`, settings.proxy] as const),
  ];
  const from = (path: string, names: string[]) => names.map((name) => ({ name, path }));
  return [
    ...from(
      "registry.mirror",
      usual.map((image) => mirrored(image, settings.registry.mirror)),
    ),
    ...pools.flatMap(({ name, plugins }) =>
      from(
        `pools.${name}.pluginImages`,
        plugins.map(({ image }) => image),
      ),
    ),
    ...graphs.flatMap(({ path, workloads }) =>
      from(
        `${path}.image`,
        workloads.flatMap(({ template }) => imagesIn(template.spec)),
      ),
    ),
    ...patches.flatMap(([path, { pod = {} }]) => from(`${path}.pod`, imagesIn(pod))),
  ];
}

export function wheelsOfGraph(graph: GraphPlan): Wheel[] {
  if (!isVllmWorker(graph.engine)) return [];
  return membersOf(graph).flatMap(({ image }) => {
    const base = workerImageNamed(image);
    return base ? wheelsOf(base) : [];
  });
}

/** The models, adapters, tokenizers and draft models that come from anywhere but a mounted folder. */
export function modelPulls(graph: GraphPlan): (Pull & { revision?: string })[] {
  const { path, settings, model, roles } = graph;
  const revisionOf = (name: string) =>
    name === settings.model ? graph.revision : model?.source?.swapped?.get(name)?.revision;
  const inArgs = roles.flatMap(({ settings: { args }, pathOf }) => {
    const draft = jsonIn(args, "--speculative-config")?.model;
    // Such a method as ngram stands where a model's name would, and has no slash.
    const names = [valueIn(args, "--tokenizer"), draft].filter(
      (name) => typeof name === "string" && name.includes("/"),
    );
    return names.map((name) => ({ name: String(name), path: pathOf("args") }));
  });
  const adapters = graph.engine.simulated ? [] : Object.entries(settings.lora);
  return [
    ...modelsOf(graph).map(([key, name]) => ({ name, path: `${path}.${key}`, revision: revisionOf(name) })),
    ...adapters.map(([alias, name]) => ({ name, path: `${path}.lora.${alias}` })),
    ...inArgs,
  ].filter(({ name }) => placeOf(name) !== "folder");
}
