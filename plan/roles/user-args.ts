// What a role's own `args` tell vLLM, where the plan has to count it.
import type { RoleSettings } from "../../settings/graphs/role.ts";
import { amountIn, valueIn } from "../args/read.ts";

const dtypes = new Map<string | undefined, RoleSettings["dtype"]>([
  ["bfloat16", "bfloat16"],
  ["float16", "float16"],
  ["half", "float16"],
  ["float32", "float32"],
  ["float", "float32"],
  ["auto", "auto"],
]);

/** A role's settings, with those that its `args` give as flags. */
export function withArgs<Settings extends RoleSettings>(settings: Settings): Settings {
  const { args } = settings;
  if (!args?.length) return settings;
  return {
    ...settings,
    quantization: settings.quantization ?? valueIn(args, "--quantization"),
    dtype: settings.dtype ?? dtypes.get(valueIn(args, "--dtype")),
    kvCacheDtype: settings.kvCacheDtype ?? valueIn(args, "--kv-cache-dtype"),
    maxModelLen: settings.maxModelLen ?? amountIn(args, "--max-model-len"),
    maxNumSeqs: settings.maxNumSeqs ?? amountIn(args, "--max-num-seqs"),
    memoryUtilization: settings.memoryUtilization ?? amountIn(args, "--gpu-memory-utilization"),
  };
}
