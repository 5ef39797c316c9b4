// What a service runs.
import { basename } from "node:path";
import { engines } from "../plan/engines/index.ts";
import { isSecretName } from "../settings/secrets.ts";
import { UserError } from "../settings/user-error.ts";
import type { Service } from "./services.ts";
import { type Lookup, readScript, type Script, unknownMark } from "./shell.ts";

const workerModules = engines.flatMap(({ imported }) => imported?.module ?? []);
const startsEngine = new RegExp(`-m\\s+dynamo\\.(${workerModules.join("|")})\\b`);

export interface ServiceProgram {
  /** What follows `python3 -m dynamo.`, where it runs such a module. */
  module?: string;
  /** The module's arguments, or else all the words of the last command. */
  args: string[];
  /** Runs it unchanged: without a shell, where it needs none. */
  command: string[];
  /** What its script sets. */
  env: Map<string, string>;
  /** The variables whose values are now in its arguments. */
  inlined: Set<string>;
  /** What its script does besides running the module. */
  otherSteps: string[];
}

const isPython = (word: string | undefined) => /^python[\d.]*$/.test(basename(word ?? ""));

/** Where a command starts one of Dynamo's modules. A script may also print that command. */
const moduleAt = (words: string[]) =>
  /^(echo|printf)$/.test(words[0] ?? "")
    ? -1
    : words.findIndex(
        (word, at) => words[at - 1] === "-m" && word.startsWith("dynamo.") && words.slice(0, at).some(isPython),
      );

/** With the operator's defaults: Python for a frontend, and a shell for the rest. */
function commandLine({ type, main: { command, args } }: Service): string[] {
  if (command.length > 0) return [...command, ...args];
  if (args[0] === "-m") return ["python3", ...args];
  if (type === "frontend" && (args[0] ?? "-").startsWith("-")) return ["python3", "-m", "dynamo.frontend", ...args];
  return args.length > 0 ? ["/bin/sh", "-c", ...args] : [];
}

export function programOf(service: Service): ServiceProgram {
  const inlined = new Set<string>();
  const values = new Map<string, string>();
  const lookup: Lookup = (name) => (values.has(name) ? inlined.add(name) && values.get(name) : undefined);
  // Kubernetes expands $(NAME) before any shell sees it, and leaves a name that it does not know.
  const expand = (text: string) =>
    text.replace(/\$\$|\$\((\w+)\)/g, (whole, name?: string) => (name ? (lookup(name) ?? whole) : "$"));
  for (const variable of service.main.env) {
    const { name, valueFrom, value = "" } = variable;
    if (!valueFrom) variable.value = expand(value);
    values.set(name, valueFrom || isSecretName(name) ? `${unknownMark}$${name}` : (variable.value ?? ""));
  }

  const typed = commandLine(service).map(expand);
  const scriptAt = /^(ba|da)?sh$/.test(basename(typed[0] ?? ""))
    ? typed.findIndex((word) => /^-\w*c$/.test(word)) + 1
    : 0;
  // The operator joins a shell's arguments into one script.
  const source = typed.slice(scriptAt).join(" ").replaceAll(unknownMark, "");
  const { steps, needsShell, folded }: Script = scriptAt
    ? readScript(source, lookup)
    : { steps: [{ words: typed, env: new Map<string, string>() }], needsShell: false };
  if (folded)
    service.note(
      "YAML folds its script into one line. A backslash before a flag is read as the line's end that it was.",
    );
  const [step = steps.at(-1), second] = steps.filter(({ words }) => moduleAt(words) >= 0);
  const { words = [], env = new Map<string, string>() } = step ?? {};
  const at = moduleAt(words);
  if (second || (at < 0 && startsEngine.test(source))) {
    throw new UserError(
      `The script of ${service.name} starts its engine more than once, under a condition, or with a syntax error. Make it one command.`,
    );
  }
  const plain = steps.length === 1 && !needsShell && env.size === 0 && !words.join().includes(unknownMark);
  const before = words.slice(0, Math.max(0, words.findIndex(isPython)));
  return {
    module: words[at]?.slice("dynamo.".length),
    args: words.slice(at + 1),
    command: plain || !scriptAt ? words : [...typed.slice(0, scriptAt), source],
    env,
    inlined,
    otherSteps: [
      ...steps.filter((each) => each !== step).map((each) => each.words[0] ?? ""),
      ...before.slice(0, 1),
      ...(needsShell ? ["redirections, globs or conditions"] : []),
    ],
  };
}
