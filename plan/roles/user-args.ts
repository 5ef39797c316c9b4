// What a role's own `args` tell vLLM, where the plan has to count it.
import type { RoleSettings } from "../../settings/graphs/role.ts";

/** vLLM reads underscores in a flag's name as hyphens. */
const nameOf = (arg: string) => (arg.split("=", 1)[0] ?? "").replaceAll("_", "-");

/** Whether a switch is on. Of it and its `--no-` form, the last one wins. */
export function switchIn(args: readonly string[] = [], ...names: string[]): boolean | undefined {
  const last = args.map(nameOf).findLast((name) => names.includes(name.replace(/^--no-/, "--")));
  return last === undefined ? undefined : !last.startsWith("--no-");
}

/** The last value of a flag, written `--flag value` or `--flag=value`. */
export function valueIn(args: readonly string[] = [], ...names: string[]): string | undefined {
  const at = args.findLastIndex((arg) => names.includes(nameOf(arg)));
  return at < 0 ? undefined : (/=(.*)/s.exec(args[at] ?? "")?.[1] ?? args[at + 1]);
}

/** A positive amount. For vLLM, `8k` is 8,000 and `8K` is 8,192. */
export function amountIn(args: readonly string[] | undefined, ...names: string[]): number | undefined {
  const [, digits, unit = ""] = /^(\d{1,15}(?:\.\d+)?)([kmgt]?)$/i.exec(valueIn(args, ...names)?.trim() ?? "") ?? [];
  const power = unit ? "kmgt".indexOf(unit.toLowerCase()) + 1 : 0;
  return Number(digits) * (unit === unit.toUpperCase() ? 1024 : 1000) ** power || undefined;
}

const dtypes = new Map<string | undefined, RoleSettings["dtype"]>([
  ["bfloat16", "bfloat16"],
  ["float16", "float16"],
  ["half", "float16"],
  ["float32", "float32"],
  ["float", "float32"],
  ["auto", "auto"],
]);

export const quantizationFlags = ["--quantization", "-q"];

/** A role's settings, with those that its `args` give as flags. */
export function withArgs<Settings extends RoleSettings>(settings: Settings): Settings {
  const { args } = settings;
  if (!args?.length) return settings;
  return {
    ...settings,
    quantization: settings.quantization ?? valueIn(args, ...quantizationFlags),
    dtype: settings.dtype ?? dtypes.get(valueIn(args, "--dtype")),
    kvCacheDtype: settings.kvCacheDtype ?? valueIn(args, "--kv-cache-dtype"),
    maxModelLen: settings.maxModelLen ?? amountIn(args, "--max-model-len"),
    maxNumSeqs: settings.maxNumSeqs ?? amountIn(args, "--max-num-seqs"),
    memoryUtilization: settings.memoryUtilization ?? amountIn(args, "--gpu-memory-utilization"),
  };
}
