import * as pulumi from "@pulumi/pulumi";
import { shownSettings } from "../plan/diff/settings.ts";
import { claim } from "./claims.ts";
import { type DeclareAll, deploy, type Deployment, type Root } from "./deployment/index.ts";
import { checkUnderMocks, watchTransforms } from "./deployment/transforms.ts";
import type { Planned } from "./inputs/plan.ts";
import { refusalText, refuse } from "./refuse.ts";
import { isProtected, whenFinished } from "./sdk/resources.ts";
import { keepRunOpen } from "./sdk/run.ts";

function requireSuccess<Result>({ outcome, declared }: Deployment<Result>): Result {
  if (outcome.failure) refuse(outcome.failure);
  return declared;
}

/** What every component of Tandem does: it repairs drift in its objects, and guards them without blocking releases. */
export abstract class Component extends pulumi.ComponentResource {
  // Truly private, or Pulumi would search all of a stack for unknowns wherever an Output holds one of its resources.
  readonly #root: Root;
  /** The resources under it that have been created so far. */
  readonly #children: pulumi.Resource[];
  #succeeded?: Promise<unknown>;

  protected constructor(
    type: string,
    name: string,
    args: { inspectCluster?: boolean },
    options: pulumi.ComponentResourceOptions = {},
  ) {
    const children: pulumi.Resource[] = [];
    let protect = false;
    const adopt: pulumi.ResourceTransformation = (registration) => {
      const { resource, props, opts } = registration;
      if (!(resource instanceof pulumi.ComponentResource)) children.push(resource);
      checkUnderMocks(registration);
      // Children must not inherit `protect`, or an old generation could never be deleted.
      return protect ? { props, opts: { ...opts, protect: opts.protect ?? false } } : undefined;
    };
    // The settings are its inputs, so that `preview --diff` names the setting behind a change.
    const shown = shownSettings(args);
    const inputs = Object.keys(shown).length > 0 ? { shown } : {};
    super(type, name, inputs, { ...options, transformations: [...(options.transformations ?? []), adopt] });
    protect = isProtected(this);
    this.#children = children;
    this.#root = { component: this, name, inspectCluster: args.inspectCluster ?? true, dependsOn: options.dependsOn };
  }

  /** Deploys it. A release that fails does not reject the result, but it does fail the program. */
  protected deploy<Result>(
    planned: Planned | Promise<Planned>,
    declareAll: DeclareAll<Result>,
    options: Pick<Root, "lastOutputs" | "register"> = {},
  ): Promise<Deployment<Result>> {
    const root = { ...this.#root, ...options };
    const deployment = keepRunOpen(Promise.resolve(planned).then((known) => deploy(root, known, declareAll)));
    this.#succeeded = deployment.then(requireSuccess);
    // Nothing handles a rejection of this promise, so the program fails, and Pulumi then deletes nothing.
    void this.#succeeded.then(() => this.registerOutputs());
    return deployment;
  }

  /** Deploys it in a program of the user's, and gives the result only once all of it runs. */
  protected build<Result>(planned: Promise<Planned>, declareAll: DeclareAll<Result>): Promise<Result> {
    const ready = planned.then(async (known) => {
      const { namespace, owner } = known.plan;
      if (owner && !claim(this, `${namespace} ${owner}`)) {
        const message = `${this.#root.name} and another component would both be ${owner} in ${namespace}. Rename one.`;
        refuse(refusalText("name-clash", "namespace", message));
      }
      await whenFinished(this);
      watchTransforms();
      return known;
    });
    return this.deploy(ready, declareAll).then(requireSuccess);
  }

  /** What depends on the component waits for this, and so for its children and its releases. */
  protected override async initialize(): Promise<void> {
    // Pulumi calls it before the constructor has ended.
    await Promise.resolve();
    await this.#succeeded;
  }

  /** An Output that depends on every child, so that what takes it does too. */
  protected whenReady<Value>(value: Promise<Value>): pulumi.Output<Value> {
    const ready = value.then((known) => pulumi.all(this.#children.map(({ urn }) => urn)).apply(() => known));
    return pulumi.output(ready) as pulumi.Output<Value>;
  }
}
