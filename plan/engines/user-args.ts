// What a role's own `args` tell vLLM, where the plan has to count it.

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
