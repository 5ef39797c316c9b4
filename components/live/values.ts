// Pulumi's inputs as plain values. What comes out may hold secrets, so it goes to no log and into no input unwrapped.
import * as pulumi from "@pulumi/pulumi";

/** A value that a preview cannot know yet. */
export const isUnknown = (value: unknown): boolean => value === pulumi.runtime.unknownValue;

export const reveal = <Value>(serialized: unknown): Value =>
  JSON.parse(JSON.stringify(serialized, (_, value: unknown) => pulumi.runtime.unwrapRpcSecret(value))) as Value;

/** Unlike `apply`, this also resolves where some of the inputs are unknown. */
export const valuesOf = async <Value>(inputs: pulumi.Inputs): Promise<Value> =>
  reveal<Value>(await pulumi.runtime.serializeProperties("values", inputs));

export const holdsSecret = async (value: pulumi.Input<unknown>): Promise<boolean> =>
  JSON.stringify(await pulumi.runtime.serializeProperties("values", { value })).includes(
    pulumi.runtime.specialSecretSig,
  );
