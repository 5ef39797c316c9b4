import * as pulumi from "@pulumi/pulumi";
import type { Plan } from "../plan/stack/types.ts";
import { LiveCluster } from "./live/live-cluster.ts";
import { repair } from "./live/repair.ts";
import { createGuard } from "./protection.ts";

export interface ComponentArgs {
  /** The stack's plan. */
  plan: Plan;
  /** Ask the cluster, to repair drift and to refuse what is somebody else's. Default: true. */
  inspectCluster?: boolean;
}

/** The components of one plan on one provider share their view of the cluster. */
const viewsByPlan = new WeakMap<Plan, Map<unknown, LiveCluster>>();

/** Pulumi has no public way to read an option that was inherited. */
const isProtected = (resource: pulumi.Resource) => (resource as { __protect?: boolean }).__protect === true;

/** What every component of Tandem does: it repairs drift in its objects, and guards them without blocking releases. */
export abstract class Component extends pulumi.ComponentResource {
  protected readonly live: LiveCluster;
  /** Whether the settings or Pulumi's `protect` option protect it. */
  private readonly guarded: boolean;
  private readonly isOutermost: boolean;
  /** Every resource under it so far. */
  protected readonly members: pulumi.Resource[];

  protected constructor(type: string, name: string, args: ComponentArgs, options?: pulumi.ComponentResourceOptions) {
    const outer = options?.parent instanceof Component ? options.parent : undefined;
    const members: pulumi.Resource[] = [];
    // Filled in below. Nothing that a transform looks at is registered before then.
    const later: { live?: LiveCluster; protect?: boolean } = {};
    const enlist: pulumi.ResourceTransformation = ({ resource, props, opts }) => {
      if (!(resource instanceof pulumi.ComponentResource)) members.push(resource);
      // Inherited, it would keep an old generation from going.
      return later.protect ? { props, opts: { ...opts, protect: opts.protect ?? false } } : undefined;
    };
    const transform: pulumi.ResourceTransform = (resource) =>
      later.live && resource.type.startsWith("kubernetes:") ? repair(later.live, resource) : undefined;
    const transforms = outer || !pulumi.runtime.hasEngine() ? [] : [transform];
    super(
      type,
      name,
      {},
      {
        ...options,
        transformations: [...(options?.transformations ?? []), enlist],
        transforms: [...(options?.transforms ?? []), ...transforms],
      },
    );
    this.members = members;
    this.isOutermost = !outer;
    later.protect = isProtected(this);
    this.guarded = args.plan.settings.protect || later.protect || outer?.guarded === true;
    this.live = later.live = outer?.live ?? this.sharedView(name, args);
  }

  private sharedView(name: string, { plan, inspectCluster = true }: ComponentArgs): LiveCluster {
    const provider = this.getProvider("kubernetes:core/v1:Namespace");
    const views = viewsByPlan.get(plan) ?? new Map<unknown, LiveCluster>();
    const view = views.get(provider) ?? new LiveCluster(name, plan, this, inspectCluster);
    viewsByPlan.set(plan, views.set(provider, view));
    return view;
  }

  /** Guards these members. Under protection, a change of settings that drops this name is refused too. */
  protected guard(name: string, members = this.members): void {
    createGuard(name, [...members], { parent: this, protect: this.guarded });
  }

  /** The last step of a constructor. A part that is used alone guards itself. */
  protected finish(name: string, outputs?: pulumi.Inputs): void {
    if (this.isOutermost) this.guard(`${name}-whole`);
    this.registerOutputs(outputs);
  }
}
