// A component that is used alone is planned as a stack of that one thing, so that every rule applies to it.
import * as pulumi from "@pulumi/pulumi";
import { dnsLabel, shortLabel, withKind } from "../../plan/names.ts";
import { type ComponentName, components } from "../../settings/components.ts";
import type { Tree } from "../../settings/merge.ts";
import { suggestion } from "../../settings/nearest.ts";
import { stackSchema } from "../../settings/stack/schema.ts";
import { keptValue } from "../first-value.ts";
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
  around?: Promise<Tree>;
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

export function planStandalone(
  resource: pulumi.Resource,
  name: string,
  args: Passed,
  how: Standalone,
): Promise<Planned> {
  const { inputs: schema } = components[how.component];
  const valid = Object.keys(schema.shape);
  for (const key of Object.keys(args).filter((each) => !valid.includes(each)))
    refuse(
      refusalText("unknown-key", key, `${how.component} ${name} has no argument ${key}. ${suggestion(key, valid)}`),
    );
  const { secrets, context, inspectCluster, credentials, cluster, ...inputs } = args;
  const { resolved } = resolveInputs(inputs, schema);
  // Like the name that Pulumi gives a resource, it outlasts a renaming with an alias.
  const label = keptValue(`${name}-name`, shortLabel(name), resource);

  return Promise.all([resolved, label, how.around]).then(([settled, own, around = {}]) => {
    const owner = how.kind ? withKind(own, how.kind) : own;
    const path = how.at(own);
    const isOfStack = (key: string) => Object.hasOwn(stackSchema.shape, key);
    const only = (ofStack: boolean) =>
      Object.fromEntries(Object.entries(settled.values).filter(([key]) => isOfStack(key) === ofStack));
    const { namespace, allow = [], ...stack } = only(true);
    const settings = {
      ...around,
      ...stack,
      ...path.split(".").reduceRight<Tree>((inner, key) => ({ [key]: inner }), only(false)),
      namespace: namespace ?? dnsLabel(`tandem-${pulumi.getStack()}-${owner}`),
      existingNamespace: namespace !== undefined,
      allow: [allow, how.allow ?? [], around.allow ?? []].flat(),
    };
    const pathOf = (argument: string) => (isOfStack(argument.split(".")[0] ?? "") ? argument : `${path}.${argument}`);
    return planResolved(settled, { settings, owner, pathOf, prefix: `${path}.` }, secrets);
  });
}
