// From a program's settings to a plan. Images, variables and arguments may be Outputs.
import * as pulumi from "@pulumi/pulumi";
import { images } from "../catalog/images.ts";
import { planStack } from "../plan/index.ts";
import type { Plan } from "../plan/stack/types.ts";
import { type Finding, formatFinding, hasErrors } from "../spec/finding.ts";
import { roleNames } from "../spec/graphs/topology.ts";
import { loadValues } from "../spec/load.ts";
import { isTree, type Tree } from "../spec/merge.ts";
import type { StackSettings } from "../spec/stack/schema.ts";
import { isUnknown, valuesOf } from "./live/values.ts";
import { refusalText, refuse, withoutLevel } from "./refuse.ts";

interface ContainerInputs {
  image: pulumi.Input<string>;
  args: pulumi.Input<pulumi.Input<string>[]>;
  env: pulumi.Input<Record<string, pulumi.Input<string>>>;
}

type WithInputs<T> = T extends readonly unknown[]
  ? T
  : T extends object
    ? { [Key in keyof T]: Key extends keyof ContainerInputs ? ContainerInputs[Key] : WithInputs<T[Key]> }
    : T;

/** The keys of a stack file, all but `extends`. A graph's or a role's `image`, `env` and `args` take Outputs. */
export type StackInputs = Omit<StackSettings, "graphs"> & WithInputs<Pick<StackSettings, "graphs">>;

/** Logs a plan's warnings, and throws all its errors at once, with no stack trace. */
export function accept(plan: Plan): Plan {
  const textOf = (level: string) => plan.findings.filter((each) => each.level === level).map(formatFinding);
  for (const warning of textOf("warning")) void pulumi.log.warn(withoutLevel(warning));
  if (!plan.ok) refuse(`Tandem refuses these settings:\n\n${textOf("error").join("\n\n")}\n`);
  return plan;
}

const holders = [...roleNames, "frontend", "components\\.[^.]+"].join("|");
const takesOutput = new RegExp(`^graphs\\.([^.]+)\\.(?:(?:${holders})\\.)?(image|env|args)(\\..+)?$`);

/** What the plan has in place of a value that is not known yet. */
const standIn = "not-yet-known";
// Its tag names a Dynamo release, without which a graph cannot be planned.
const standIns: Tree = { image: images.mocker.replace(/.*:/, `${standIn}:`), env: {}, args: [] };

interface Late {
  path: string;
  graph: string;
  output: pulumi.Output<unknown>;
  standIn: unknown;
}

/** A copy of the settings, with each Output or promise replaced. */
function replaceOutputs(value: unknown, replace: (late: Late) => unknown, path = ""): unknown {
  if (pulumi.Output.isInstance(value) || value instanceof Promise) {
    const [, graph, key = "", item] = takesOutput.exec(path) ?? [];
    const message = `This is an Output, and the plan needs its value to decide what to create. Give a plain value: only a graph's image, env and args take Outputs.`;
    if (!graph) refuse(refusalText("output", path, message));
    return replace({ path, graph, output: pulumi.output(value), standIn: item ? standIn : standIns[key] });
  }
  const within = (key: string | number, inner: unknown) =>
    replaceOutputs(inner, replace, path ? `${path}.${key}` : `${key}`);
  if (Array.isArray(value)) return value.map((inner, index) => within(index, inner));
  return isTree(value)
    ? Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, within(key, inner)]))
    : value;
}

const planValues = (settings: unknown, secretNames?: string[]) =>
  planStack(loadValues(settings as Tree, pulumi.getStack(), secretNames));

/** Plans settings for the current Pulumi stack, and refuses what cannot work. */
export function planSettings(settings: StackSettings, secretNames?: string[]): Plan {
  const message = "This is an Output, and planSettings needs plain values. Give the settings to ServingStack instead.";
  const plain = replaceOutputs(settings, ({ path }) => refuse(refusalText("output", path, message)));
  const plan = accept(planValues(plain, secretNames));
  const { context, kubeconfig } = plan.settings.cluster;
  if (context ?? kubeconfig)
    void pulumi.log.warn("cluster is not read: your provider decides the cluster. Set context or kubeconfig on it.");
  return plan;
}

export interface Settled {
  plan: Plan;
  /** The graphs whose pods hold a secret Output. */
  secretGraphs: string[];
}

const textsIn = (value: unknown): string[] =>
  typeof value === "object" ? Object.values(value ?? {}).flatMap(textsIn) : [String(value)].filter(Boolean);

async function settle(settings: StackInputs, outputs: Late[]): Promise<Settled> {
  const found = await Promise.all(
    outputs.map(async (late) => {
      const [{ value }, secret] = await Promise.all([
        valuesOf<Tree>({ value: late.output }),
        pulumi.isSecret(late.output),
      ]);
      const known = !textsIn(value).some(isUnknown);
      return { ...late, value: known ? value : late.standIn, known, secret };
    }),
  );
  const plan = planValues(replaceOutputs(settings, ({ path }) => found.find((each) => each.path === path)?.value));
  const secrets = found.filter(({ secret }) => secret);
  const isMoot = ({ rule, path, message }: Finding) =>
    message.includes(standIn) ||
    (rule === "plain-secret-env" && secrets.some((each) => `${path}.`.startsWith(`${each.path}.`)));
  // An image decides what its engine can do, and a flag what fits, so only `up` can be sure of such a graph.
  const unsure = found.filter(({ known, path }) => !known && !/\.env(\.|$)/.test(path));
  const isSure = ({ path }: Finding) =>
    plan.spec.findings.some((each) => each.path === path) ||
    !unsure.some(({ graph }) => path.startsWith(`graphs.${graph}.`));
  const hidden = (message: string) =>
    secrets
      .flatMap(({ value }) => textsIn(value))
      .reduce((text, secret) => text.replaceAll(secret, "[secret]"), message);
  const findings = plan.findings
    .filter((each) => !isMoot(each))
    .map((each) => ({
      ...each,
      level: isSure(each) ? each.level : ("warning" as const),
      message: hidden(each.message),
    }));
  return {
    plan: accept({ ...plan, findings, ok: !hasErrors(findings) }),
    secretGraphs: secrets.map(({ graph }) => graph),
  };
}

/** The plan's outline, at once. Where the settings hold Outputs, `settled` has the plan with their values. */
export function planInputs(settings: StackInputs): { plan: Plan; settled?: Promise<Settled> } {
  const outputs: Late[] = [];
  const outline = replaceOutputs(settings, (late) => (outputs.push(late), late.standIn)) as StackSettings;
  return outputs.length === 0
    ? { plan: planSettings(outline) }
    : { plan: planValues(outline), settled: settle(settings, outputs) };
}
