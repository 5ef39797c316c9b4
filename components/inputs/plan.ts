// From a program's settings to a plan that has no errors.
import * as pulumi from "@pulumi/pulumi";
import { planStack } from "../../plan/index.ts";
import type { Plan } from "../../plan/types/stack.ts";
import { type Finding, formatFinding, hasErrors } from "../../settings/finding.ts";
import { loadValues } from "../../settings/load.ts";
import type { Tree } from "../../settings/merge.ts";
import { unknownText } from "../../settings/values.ts";
import { refusalText, refuse, withoutLevel } from "../refuse.ts";
import type { StackSettings } from "./plain.ts";
import { replaceLate, type Resolved, textsIn } from "./resolve.ts";

export type Secrets = pulumi.Input<Record<string, pulumi.Input<string>>>;

/** All that a component is built from. */
export interface Planned {
  plan: Plan;
  secrets?: Secrets;
  /** Whether its generations' pods hold a secret Output. */
  hasSecretPods?(graph: string): boolean;
  /** The settings that are secret Outputs. */
  secretPaths?: string[];
  /** The resources that its arguments came from. */
  needs?: pulumi.Resource[];
}

/** Logs a plan's warnings, and throws all its errors at once, with no stack trace. */
export function accept(plan: Plan): Plan {
  const textOf = (level: string) => plan.findings.filter((each) => each.level === level).map(formatFinding);
  for (const warning of textOf("warning")) void pulumi.log.warn(withoutLevel(warning));
  if (!plan.ok) refuse(`Tandem refuses these settings:\n\n${textOf("error").join("\n\n")}\n`);
  return plan;
}

export function warnOfCluster({ settings: { cluster } }: Plan): void {
  if (cluster.context ?? cluster.kubeconfig)
    void pulumi.log.warn("cluster is not read: your provider decides the cluster. Set context or kubeconfig on it.");
}

/** Plans settings for the current Pulumi stack, and refuses what cannot work. */
export function planSettings(settings: StackSettings, secretNames?: string[]): Plan {
  const message = "This is an Output, and planSettings needs plain values. Give the settings to ServingStack instead.";
  const plain = replaceLate(settings, (path) => refuse(refusalText("output", path, message))) as Tree;
  const plan = accept(planStack(loadValues(plain, pulumi.getStack(), secretNames)));
  warnOfCluster(plan);
  return plan;
}

/** How a component's arguments lie in the settings of a stack. */
export interface Embedding {
  settings: Tree;
  owner?: string;
  /** The path in the settings of the argument at a path. */
  pathOf?(argument: string): string;
  /** What starts the paths of the component's own arguments, and that its findings leave out. */
  prefix?: string;
}

const isWithin = (path: string, holder: string) => `${path}.`.startsWith(`${holder}.`);

/** Plans a component's resolved arguments. What rests on a value that is not known yet is left to `up`. */
export function planResolved(
  resolved: Resolved,
  { settings, owner, pathOf = String, prefix = "" }: Embedding,
  given?: Secrets,
): Planned {
  const late = resolved.late.map((each) => ({ ...each, path: pathOf(each.path) }));
  const secret = late.filter((each) => each.secret);
  const unknown = late.filter(({ known }) => !known);
  const values = { ...settings, support: settings.support ?? resolved.support };
  const plan = planStack({
    ...loadValues(
      values,
      pulumi.getStack(),
      undefined,
      secret.map(({ path }) => path),
    ),
    owner,
  });

  const restsOnUnknown = ({ rule, path, message }: Finding) =>
    message.includes(unknownText) ||
    unknown.some((each) => isWithin(path, each.path)) ||
    (rule === "plain-secret-env" && secret.some((each) => isWithin(path, each.path)));
  // An image decides what its engine can do, and a model or a flag what fits. While one is unknown, errors are warnings.
  const uncertainGraphs = unknown.flatMap(
    ({ path }) => /^graphs\.[^.]+(?=(\..+)?\.(image|args|model|pod)(\.|$))/.exec(path)?.[0] ?? [],
  );
  const isCertain = ({ path }: Finding) =>
    plan.spec.findings.some((each) => each.path === path) || !uncertainGraphs.some((graph) => isWithin(path, graph));
  const withoutSecrets = (message: string) =>
    secret.flatMap(({ value }) => textsIn(value)).reduce((text, each) => text.replaceAll(each, "[secret]"), message);
  const findings = plan.findings
    .filter((each) => !restsOnUnknown(each))
    .map((each) => ({
      ...each,
      level: isCertain(each) ? each.level : ("warning" as const),
      path: each.path.startsWith(prefix) ? each.path.slice(prefix.length) : each.path,
      message: prefix ? withoutSecrets(each.message).replaceAll(prefix, "") : withoutSecrets(each.message),
    }));
  const hasSecretOutputs = Object.keys(resolved.secrets).length > 0;
  return {
    plan: accept({ ...plan, findings, ok: !hasErrors(findings) }),
    secrets: hasSecretOutputs ? pulumi.output(given ?? {}).apply((all) => ({ ...all, ...resolved.secrets })) : given,
    hasSecretPods: (graph) => secret.some(({ path }) => isWithin(path, `graphs.${graph}`)),
    secretPaths: secret.map(({ path }) => path),
    needs: resolved.needs,
  };
}
