// From a component's arguments to plain settings. The schema says where an Output or another component may stand.
import * as pulumi from "@pulumi/pulumi";
import type { z } from "zod";
import { digest } from "../../plan/names.ts";
import { itemOf, type Node, settingsSchema, standInOf } from "../../plan/stack/json-schema.ts";
import { isTree, type Tree } from "../../settings/merge.ts";
import { unknownText } from "../../settings/values.ts";
import { refusalText, refuse } from "../refuse.ts";
import { inspect } from "../sdk/values.ts";
import type { Offer, Part } from "./part.ts";

/** An Output, once Pulumi has said what it knows of it. */
export interface LateValue {
  path: string;
  value: unknown;
  known: boolean;
  secret: boolean;
}

export interface Resolved {
  values: Tree;
  late: LateValue[];
  /** The secrets that `values` names and that came with the arguments. */
  secrets: Record<string, pulumi.Output<string>>;
  support?: Tree;
  /** The resources that the values came from. */
  needs: pulumi.Resource[];
}

/** A copy of settings, with each Output, promise and resource replaced. */
export function replaceLate(
  value: unknown,
  replace: (path: string, keys: string[], late: unknown) => unknown,
  keys: string[] = [],
): unknown {
  if (pulumi.Output.isInstance(value) || value instanceof Promise || pulumi.Resource.isInstance(value))
    return replace(keys.join("."), keys, value);
  const within = (key: string | number, inner: unknown) => replaceLate(inner, replace, [...keys, String(key)]);
  if (Array.isArray(value)) return value.map((inner, index) => within(index, inner));
  return isTree(value)
    ? Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, within(key, inner)]))
    : value;
}

function nodeAt(node: Node, [key, ...rest]: string[]): Node {
  if (key === undefined || node.plain) return node;
  // Inside Kubernetes' own syntax, the schema says no more.
  if (isTree(node.standIn)) return { standIn: unknownText };
  const inner =
    node.properties?.[key] ?? node.anyOf?.find((each) => each.properties)?.properties?.[key] ?? itemOf(node);
  return inner ? nodeAt(inner, rest) : {};
}

export const textsIn = (value: unknown): string[] =>
  typeof value === "object" ? Object.values(value ?? {}).flatMap(textsIn) : [String(value)].filter(Boolean);

// These settings reach only a generation's pods, which can be secret as a whole.
const inPodsAlone = /(?<!(^|\.)proxy)(^|\.)(image|env|args|command|pod|podAnnotations)(\.|$)/;

async function readOutput(
  path: string,
  output: unknown,
  standIn: unknown,
): Promise<LateValue & { needs: pulumi.Resource[] }> {
  const { values, hasUnknowns, sources } = await inspect<Tree>({ value: output });
  const secret = await pulumi.isSecret(pulumi.output(output));
  if (secret && !inPodsAlone.test(path))
    refuse(
      refusalText(
        "output",
        path,
        "This Output is secret, and previews would show it. If they may, use pulumi.unsecret.",
      ),
    );
  return { path, value: hasUnknowns ? standIn : values.value, known: !hasUnknowns, secret, needs: sources };
}

/**
 * The arguments with stand-ins, at once; and with their values, which takes a promise only where something is late.
 * Unlike `apply`, that resolves in a first preview too, so a preview shows every resource.
 */
export function resolveInputs(
  inputs: object,
  schema: z.ZodType,
): { outline: Tree; resolved: Resolved | Promise<Resolved> } {
  let root: Node | undefined;
  const secrets: Resolved["secrets"] = {};
  const outputs: ReturnType<typeof readOutput>[] = [];
  const parts = new Map<string, Part<string>>();
  const standIn = (path: string, keys: string[], late: unknown) => {
    const node = nodeAt((root ??= settingsSchema(schema)), keys);
    if (pulumi.Resource.isInstance(late)) {
      if (!node.part || (late as Part<string>).kind !== node.part)
        refuse(
          refusalText(
            "type",
            path,
            `This is a resource. Give ${node.part ? `Tandem's ${node.part}, or settings` : "one of its outputs"}.`,
          ),
        );
      parts.set(path, late as Part<string>);
      return {};
    }
    if (node.secret) {
      secrets[`input-${digest(path)}`] = pulumi.secret(late as pulumi.Input<string>);
      return `input-${digest(path)}`;
    }
    const value = standInOf(node);
    if (value === undefined)
      refuse(
        refusalText(
          "output",
          path,
          "This is an Output, and the plan needs its value to decide what to create. Give a plain value.",
        ),
      );
    outputs.push(readOutput(path, late, value));
    return value;
  };
  const outline = replaceLate(inputs, standIn) as Tree;
  if (outputs.length + parts.size === 0)
    return { outline, resolved: { values: outline, late: [], secrets, needs: [] } };

  async function settle(): Promise<Resolved> {
    const offering = [...parts].map(async ([path, { offer }]): Promise<[string, Offer]> => [path, await offer]);
    const [late, offers] = await Promise.all([Promise.all(outputs), Promise.all(offering)]);
    const found = new Map([
      ...late.map(({ path, value }) => [path, value] as const),
      ...offers.map(([path, { setting }]) => [path, setting] as const),
    ]);
    return {
      values: replaceLate(inputs, (path) => (found.has(path) ? found.get(path) : `input-${digest(path)}`)) as Tree,
      late,
      secrets: Object.assign(secrets, ...offers.map(([, offer]) => offer.secrets)),
      support: offers.map(([, { support }]) => support).find(Boolean),
      needs: [...late.flatMap(({ needs }) => needs), ...parts.values()],
    };
  }
  return { outline, resolved: settle() };
}
