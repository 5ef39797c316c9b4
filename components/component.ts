import { AsyncLocalStorage } from "node:async_hooks";
import * as pulumi from "@pulumi/pulumi";
import { shownSettings } from "../plan/diff/settings.ts";
import type { Plan } from "../plan/types/stack.ts";
import { claim } from "./claims.ts";
import { hasEngine } from "./engine.ts";
import { checkPodsLast, refuseChangedPod } from "./graphs/sealed-pods.ts";
import type { Planned } from "./inputs/plan.ts";
import { LiveCluster } from "./live/live-cluster.ts";
import { repair } from "./live/repair.ts";
import { createGuard } from "./protection.ts";
import { refusalText, refuse } from "./refuse.ts";
import { after, type Scope } from "./scope.ts";

/** The arguments of a part of a stack that was planned as a whole. */
export interface ComponentArgs {
  /** The stack's plan. */
  plan: Plan;
  /** Ask the cluster, to repair drift and to refuse what is somebody else's. Default: true. */
  inspectCluster?: boolean;
}

/** What a component shares with those that it makes. */
interface Family {
  live?: LiveCluster;
  /** The resources that Tandem made, as opposed to those that a user put under the component. */
  made: Set<string>;
}

/** The components of one plan on one provider share their view of the cluster. */
const viewsByPlan = new WeakMap<Plan, Map<unknown, LiveCluster>>();

/** Pulumi has no public way to read an option that was inherited. */
const isProtected = (resource: pulumi.Resource) => (resource as { __protect?: boolean }).__protect === true;

const keyOf = ({ type, name }: { type: string; name: string }) => `${type}::${name}`;

/** What every component of Tandem does: it repairs drift in its objects, and guards them without blocking releases. */
export abstract class Component extends pulumi.ComponentResource {
  // Truly private, or Pulumi would search all of a stack for unknowns wherever an Output holds one of its resources.
  readonly #members: pulumi.Resource[];
  readonly #family: Family;
  private readonly outer?: Component;
  readonly #given: { name: string; inspect: boolean; dependsOn: Scope["options"]["dependsOn"] };
  /** Whether the settings or Pulumi's `protect` option protect it. */
  private guarded = false;
  private built?: Promise<unknown>;

  protected constructor(
    type: string,
    name: string,
    args: Partial<ComponentArgs>,
    options?: pulumi.ComponentResourceOptions,
  ) {
    const { parent } = options ?? {};
    const outer =
      parent instanceof Component && args.plan && parent.#family.live?.plan === args.plan ? parent : undefined;
    const family: Family = outer ? outer.#family : { made: new Set() };
    const members: pulumi.Resource[] = [];
    let protect = false;
    const enlist: pulumi.ResourceTransformation = (registration) => {
      const { resource, props, opts } = registration;
      if (!(resource instanceof pulumi.ComponentResource)) members.push(resource);
      if (!outer && !hasEngine()) void refuseChangedPod(registration);
      // Inherited, it would keep an old generation from going.
      return protect ? { props, opts: { ...opts, protect: opts.protect ?? false } } : undefined;
    };
    // In a provider, the SDK knows the stack and the kind of run only within the call that makes the component.
    const transform: pulumi.ResourceTransform = AsyncLocalStorage.bind(async (resource) => {
      if (!family.live || !resource.type.startsWith("kubernetes:") || !family.made.has(keyOf(resource)))
        return undefined;
      await refuseChangedPod(resource);
      return repair(family.live, resource);
    });
    const transforms = [...(options?.transforms ?? []), ...(outer || !hasEngine() ? [] : [transform])];
    // As its inputs, so that `preview --diff` names the setting behind a change.
    const shown = args.plan ? {} : shownSettings(args);
    const inputs = Object.keys(shown).length > 0 ? { shown } : {};
    super(type, name, inputs, {
      ...options,
      transformations: [...(options?.transformations ?? []), enlist],
      transforms,
    });
    protect = isProtected(this);
    this.#members = members;
    this.#family = family;
    this.outer = outer;
    this.#given = { name, inspect: args.inspectCluster ?? true, dependsOn: options?.dependsOn };
  }

  /** Every resource under it so far. */
  protected get members(): pulumi.Resource[] {
    return this.#members;
  }

  /** Makes its resources, once their plan is there. A plan that is there already gives them at once. */
  protected build<Result>(
    source: Planned | Promise<Planned>,
    create: (scope: Scope, planned: Planned, live: LiveCluster) => Result | Promise<Result>,
  ): Promise<Result> {
    const { name, dependsOn } = this.#given;
    const begin = (planned: Planned) => {
      const { plan, needs = [] } = planned;
      if (!this.outer && plan.owner && hasEngine() && !claim(this, `${plan.namespace} ${plan.owner}`))
        refuse(
          refusalText(
            "name-clash",
            "namespace",
            `${name} and another component would both be ${plan.owner} in ${plan.namespace}. Rename one.`,
          ),
        );
      this.guarded = plan.settings.protect || isProtected(this) || this.outer?.guarded === true;
      const live = (this.#family.live ??= this.sharedView(plan));
      const mark: pulumi.ResourceTransformation = (resource) => void this.#family.made.add(keyOf(resource));
      // Children do not inherit `dependsOn`.
      const scope = { name, namespace: plan.namespace, options: { parent: this, dependsOn, transformations: [mark] } };
      return create(needs.length > 0 ? { ...scope, options: after(scope, ...needs) } : scope, planned, live);
    };
    const built = source instanceof Promise ? source.then(begin) : Promise.resolve(begin(source));
    this.built = built;
    return built;
  }

  /** What depends on the component waits for this, and so for children that are made late. */
  protected override async initialize(): Promise<void> {
    // Pulumi calls it before the constructor has ended.
    await Promise.resolve();
    await this.built;
  }

  /** @internal Its plan, with what the cluster has added to it. */
  async deployedPlan(): Promise<Plan> {
    await this.built;
    return (this.#family.live as LiveCluster).plan;
  }

  private sharedView(plan: Plan): LiveCluster {
    const provider = this.getProvider("kubernetes:core/v1:Namespace");
    const views = viewsByPlan.get(plan) ?? new Map<unknown, LiveCluster>();
    const view = views.get(provider) ?? new LiveCluster(this.#given.name, plan, this, this.#given.inspect);
    viewsByPlan.set(plan, views.set(provider, view));
    return view;
  }

  /** For a component with a generation, in a program that may have transforms of its own. */
  protected watchTransforms(): void {
    // The engine keeps transforms in the order in which they arrive. Once this has its URN, the program's have.
    if (!this.outer && hasEngine()) this.urn.apply(checkPodsLast);
  }

  /** A value that resolves once every member exists, so that what takes it depends on them. */
  protected whenReady<Value>(value: Promise<Value>): pulumi.Output<Value> {
    return pulumi.output(
      value.then((known) => pulumi.all(this.members.map(({ urn }) => urn)).apply(() => known)),
    ) as pulumi.Output<Value>;
  }

  /** Guards these members. Under protection, a change of settings that drops this name is refused too. */
  protected guard(name: string, members = this.members): void {
    createGuard(name, [...members], { parent: this, protect: this.guarded });
  }

  /** The last step of building. A part that is used alone guards itself. */
  protected finish(outputs?: pulumi.Inputs): void {
    if (!this.outer) this.guard(`${this.#given.name}-whole`);
    this.registerOutputs(outputs);
  }
}
