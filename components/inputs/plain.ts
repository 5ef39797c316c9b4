import type * as pulumi from "@pulumi/pulumi";
import type { Part } from "./part.ts";
import type { StackInputs } from "./types.ts";

type Plain<Value> = Value extends Part<string> | Promise<unknown> | pulumi.OutputInstance<unknown>
  ? never
  : Value extends object
    ? { [Key in keyof Value]: Plain<Value[Key]> }
    : Value;

/** The keys of a stack file, all but `extends`, with no Output among them. */
export type StackSettings = Plain<StackInputs>;
