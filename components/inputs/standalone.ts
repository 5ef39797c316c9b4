// A component that is used alone is planned as a stack of that one thing, so that every rule applies to it.
import * as pulumi from "@pulumi/pulumi";
import { dnsLabel, shortLabel, withKind } from "../../plan/names.ts";
import { type ComponentName, components } from "../../settings/components.ts";
import type { Tree } from "../../settings/merge.ts";
import { suggestion } from "../../settings/nearest.ts";
import { stackSchema } from "../../settings/stack/schema.ts";
import { firstValue } from "../first-value.ts";
import { refusalText, refuse } from "../refuse.ts";
import { planResolved, type Planned, type Secrets } from "./plan.ts";
import { resolveInputs } from "./resolve.ts";

export interface Standalone {
  component: ComponentName;
  /** A word for its kind, where its name alone could be another kind's too. */
  kind?: string;
  /** The path in a stack's settings of its own arguments. */
  at(name: string): string;
  /** More settings of that stack. */
  stackSettings?: Promise<Tree>;
  /** Rules that say nothing of such a stack. */
  allow?: string[];
}

/** The arguments that the plan does not read. */
export interface Passed {
  secrets?: Secrets;
  context?: unknown;
  inspectCluster?: boolean;
  credentials?: unknown;
  cluster?: unknown;
}

export function refuseUnknownArguments(component: ComponentName, name: string, args: object): void {
  const valid = Object.keys(components[component].inputs.shape);
  const unknown = Object.keys(args).find((key) => !valid.includes(key));
  if (unknown === undefined) return;
  const remedy = unknown === "plan" ? "Give it settings: CHANGELOG.md has the steps." : suggestion(unknown, valid);
  refuse(refusalText("unknown-key", unknown, `${component} ${name} has no argument ${unknown}. ${remedy}`));
}

export function planStandalone(
  resource: pulumi.Resource,
  name: string,
  args: Passed,
  how: Standalone,
): Promise<Planned> {
  refuseUnknownArguments(how.component, name, args);
  const { secrets, context, inspectCluster, credentials, cluster, ...inputs } = args;
  const { resolved } = resolveInputs(inputs, components[how.component].inputs);
  // The first name is kept, so that a component that is renamed with an alias keeps its objects.
  const label = firstValue(`${name}-name`, shortLabel(name), resource);

  return Promise.all([resolved, label, how.stackSettings]).then(([settled, ownName, stackSettings = {}]) => {
    const owner = how.kind ? withKind(ownName, how.kind) : ownName;
    const path = how.at(ownName);
    const isOfStack = (key: string) => Object.hasOwn(stackSchema.shape, key);
    const argumentsWhere = (ofStack: boolean) =>
      Object.fromEntries(Object.entries(settled.values).filter(([key]) => isOfStack(key) === ofStack));
    const { namespace, allow = [], ...stack } = argumentsWhere(true);
    const settings = {
      ...stackSettings,
      ...stack,
      ...path.split(".").reduceRight<Tree>((inner, key) => ({ [key]: inner }), argumentsWhere(false)),
      namespace: namespace ?? dnsLabel(`tandem-${pulumi.getStack()}-${owner}`),
      existingNamespace: namespace !== undefined,
      allow: [allow, how.allow ?? [], stackSettings.allow ?? []].flat(),
    };
    const pathOf = (argument: string) => (isOfStack(argument.split(".")[0] ?? "") ? argument : `${path}.${argument}`);
    return planResolved(settled, { settings, owner, pathOf, prefix: `${path}.` }, secrets);
  });
}
