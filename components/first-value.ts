// A program cannot read its own state. But the inputs of a resource that ignores changes come back as they were first
// stored, also after an `up` that failed. The records here are RandomPasswords because users' states hold them as such.
import type * as pulumi from "@pulumi/pulumi";
import * as random from "@pulumi/random";
import { refuse } from "./refuse.ts";
import { isUnknown, valuesOf } from "./sdk/values.ts";

export interface FirstValue {
  record: pulumi.Resource;
  /** Unlike an Output, this also resolves in a first preview. */
  first: Promise<string>;
}

/** Stores a value on the stack's first `up`, and again on each that renews it. */
export function recordFirstValue(name: string, value: string, parent?: pulumi.Resource, renew = false): FirstValue {
  const options = { parent, ignoreChanges: renew ? [] : ["keepers"] };
  const record = new random.RandomPassword(name, { length: 8, keepers: { value } }, options);
  const first = valuesOf<{ keepers?: { value?: string } }>({ keepers: record.keepers }).then(({ keepers }) =>
    keepers?.value === undefined || isUnknown(keepers.value) ? value : keepers.value,
  );
  return { record, first };
}

export const firstValue = (name: string, value: string, parent: pulumi.Resource, renew = false): Promise<string> =>
  recordFirstValue(name, value, parent, renew).first;

interface FixedValue {
  value: string;
  /** Accept the new value, and remember that one from now on. */
  waived: boolean;
  refusal(first: string): string;
}

/** Refuses a change from the value that the stack's first `up` had. What must not change depends on the result. */
export async function refuseChange(
  name: string,
  { value, waived, refusal }: FixedValue,
  parent?: pulumi.Resource,
): Promise<pulumi.Resource> {
  const { record, first } = recordFirstValue(name, value, parent, waived);
  const kept = await first;
  if (kept && kept !== value) refuse(refusal(kept));
  return record;
}
