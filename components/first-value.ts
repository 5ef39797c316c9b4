import * as pulumi from "@pulumi/pulumi";
import * as random from "@pulumi/random";
import { hasEngine } from "./engine.ts";
import { isUnknown, valuesOf } from "./live/values.ts";
import { refuse } from "./refuse.ts";

interface FixedValue {
  /** Absent where it cannot be known, as in a preview with no cluster. */
  value?: string;
  /** Accept the new value, and remember that one from now on. */
  waived: boolean;
  refusal(remembered: string): string;
}

/**
 * Refuses a change from the value that the stack's first `up` had. A program cannot read its own state, but the
 * inputs of a resource that ignores changes come back as they were first stored, also after an `up` that failed.
 * What must not change depends on the result.
 */
export function refuseChange(
  name: string,
  { value, waived, refusal }: FixedValue,
  parent?: pulumi.Resource,
): pulumi.Output<pulumi.Resource> {
  const record = new random.RandomPassword(
    name,
    { length: 8, keepers: { value: value ?? "" } },
    { parent, ignoreChanges: waived && value ? [] : ["keepers"] },
  );
  return record.keepers.apply((kept) => {
    if (value && kept?.value && kept.value !== value) refuse(refusal(kept.value));
    return record;
  });
}

/**
 * The value that the stack's first `up` had under this name, or the last that renewed it. Unlike an Output, it also
 * resolves in a first preview.
 */
export async function firstValue(
  name: string,
  value: string,
  parent: pulumi.Resource,
  { renew = false } = {},
): Promise<string> {
  const record = new random.RandomPassword(
    name,
    { length: 8, keepers: { value } },
    { parent, ignoreChanges: renew ? [] : ["keepers"] },
  );
  const { keepers } = await valuesOf<{ keepers?: { value?: string } }>({ keepers: record.keepers });
  return keepers?.value === undefined || isUnknown(keepers.value) ? value : keepers.value;
}

/** The same, where there is an engine to keep it. Under Pulumi's mocks every run is a first. */
export const keptValue = (name: string, value: string, parent: pulumi.Resource): string | Promise<string> =>
  hasEngine() ? firstValue(name, value, parent) : value;
