// Pulumi's inputs as plain values. What comes out may hold secrets, so it goes to no log and into no input unwrapped.
import * as pulumi from "@pulumi/pulumi";

/** A value that a preview cannot know yet. */
export const isUnknown = (value: unknown): boolean => value === pulumi.runtime.unknownValue;

/** A serialized value, with its secrets in the clear. */
export const reveal = <Value>(serialized: unknown): Value =>
  JSON.parse(JSON.stringify(serialized, (_, value: unknown) => pulumi.runtime.unwrapRpcSecret(value))) as Value;

export interface Inspection<Values> {
  values: Values;
  hasUnknowns: boolean;
  /** The keys whose value holds a secret. */
  secretKeys: string[];
  /** The resources that the values came from. */
  sources: pulumi.Resource[];
}

/** Unlike `apply`, this also resolves where some of the inputs are unknown. */
export async function inspect<Values>(inputs: pulumi.Inputs): Promise<Inspection<Values>> {
  const [serialized, sourcesByKey] = await pulumi.runtime.serializeResourceProperties("values", inputs);
  const texts = Object.entries(serialized).map(([key, value]) => ({ key, text: JSON.stringify(value) }));
  return {
    values: reveal<Values>(serialized),
    hasUnknowns: texts.some(({ text }) => text.includes(pulumi.runtime.unknownValue)),
    secretKeys: texts.filter(({ text }) => text.includes(pulumi.runtime.specialSecretSig)).map(({ key }) => key),
    sources: [...sourcesByKey.values()].flatMap((sources) => [...sources]),
  };
}

export const valuesOf = async <Values>(inputs: pulumi.Inputs): Promise<Values> =>
  (await inspect<Values>(inputs)).values;

/** An Output's value. Unlike `valuesOf`, it keeps resources, and tells a value that was never set from an unknown one. */
export const contentOfOutput = <Value>(output: pulumi.Output<Value>): Promise<Value> =>
  (output as unknown as { promise(withUnknowns: true): Promise<Value> }).promise(true);

export const isKnown = (output: pulumi.Output<unknown>): Promise<boolean> =>
  (output as unknown as { isKnown: Promise<boolean> }).isKnown;
