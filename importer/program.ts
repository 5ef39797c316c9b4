// What a service runs.
import { basename } from "node:path";
import { engines } from "../plan/engines/index.ts";
import { isSecretName } from "../settings/secrets.ts";
import { UserError } from "../settings/user-error.ts";
import type { Service } from "./services.ts";
import { type Lookup, readScript, type Script, type ShellCommand, unknownMark } from "./shell.ts";

const workerModules = engines.flatMap(({ imported }) => imported?.module ?? []);
const startsEngine = new RegExp(`-m\\s+dynamo\\.(${workerModules.join("|")})\\b`);

export interface ServiceProgram {
  /** What follows `python3 -m dynamo.`, where it runs such a module. */
  module?: string;
  /** The module's arguments, or else all the words of the last command. */
  args: string[];
  /** The command that runs the program unchanged. It has a shell only where one is needed. */
  command: string[];
  /** What its script sets. */
  env: Map<string, string>;
  /** The variables whose values are now in its arguments. */
  inlined: Set<string>;
  /** What its script does besides running the module. */
  otherSteps: string[];
}

const isPython = (word: string | undefined) => /^python[\d.]*$/.test(basename(word ?? ""));

/** The index of the word that names a module of Dynamo, or -1 where the command starts none. */
function moduleIndex(words: string[]): number {
  // A script may print the command that it is about to run.
  if (words[0] === "echo" || words[0] === "printf") return -1;
  return words.findIndex(
    (word, index) => word.startsWith("dynamo.") && words[index - 1] === "-m" && words.slice(0, index).some(isPython),
  );
}

/** The container's whole command, with the operator's defaults: Python for a frontend, and a shell for the rest. */
function commandLine({ type, main: { command, args } }: Service): string[] {
  if (command.length > 0) return [...command, ...args];
  if (args[0] === "-m") return ["python3", ...args];
  if (type === "frontend" && (args[0] ?? "-").startsWith("-")) return ["python3", "-m", "dynamo.frontend", ...args];
  return args.length > 0 ? ["/bin/sh", "-c", ...args] : [];
}

/** Kubernetes expands `$(NAME)` before any shell sees it, and leaves a name that it does not know. */
function expandReferences(text: string, lookup: Lookup): string {
  return text.replace(/\$\$|\$\((\w+)\)/g, (whole, name?: string) => {
    if (!name) return "$";
    return lookup(name) ?? whole;
  });
}

/** Expands the container's variables in place. The lookup that it returns records in `inlined` each name that it finds. */
function expandVariables({ main }: Service, inlined: Set<string>): Lookup {
  const values = new Map<string, string>();
  const lookup: Lookup = (name) => {
    if (values.has(name)) inlined.add(name);
    return values.get(name);
  };
  for (const variable of main.env) {
    const { name, valueFrom } = variable;
    if (!valueFrom) variable.value = expandReferences(variable.value ?? "", lookup);
    // A secret counts as unknown, so that its value is never written into an argument.
    const isUnknown = valueFrom || isSecretName(name);
    values.set(name, isUnknown ? `${unknownMark}$${name}` : (variable.value ?? ""));
  }
  return lookup;
}

/** The words that start a shell, such as `bash -c`. There are none where the command runs no script. */
function shellWords(command: string[]): string[] {
  const isShell = /^(ba|da)?sh$/.test(basename(command[0] ?? ""));
  const scriptOption = isShell ? command.findIndex((word) => /^-\w*c$/.test(word)) : -1;
  return command.slice(0, scriptOption + 1);
}

/** What a script does besides running the program, by the name of each command. */
function otherStepsOf({ steps, needsShell }: Script, main: ShellCommand | undefined): string[] {
  const names = steps.filter((step) => step !== main).map(({ words }) => words[0] ?? "");
  const words = main?.words ?? [];
  const isWrapped = words.findIndex(isPython) > 0;
  if (isWrapped) names.push(words[0] ?? "");
  if (needsShell) names.push("redirections, globs or conditions");
  return names;
}

export function programOf(service: Service): ServiceProgram {
  const inlined = new Set<string>();
  const lookup = expandVariables(service, inlined);
  const command = commandLine(service).map((word) => expandReferences(word, lookup));
  const shell = shellWords(command);
  const hasShell = shell.length > 0;
  // The operator joins a shell's arguments into one script.
  const source = command.slice(shell.length).join(" ").replaceAll(unknownMark, "");
  const script: Script = hasShell
    ? readScript(source, lookup)
    : { steps: [{ words: command, env: new Map() }], needsShell: false };
  if (script.folded) {
    service.note(
      "YAML folds its script into one line. A backslash before a flag is read as the line's end that it was.",
    );
  }

  const moduleSteps = script.steps.filter(({ words }) => moduleIndex(words) >= 0);
  if (moduleSteps.length > 1 || (moduleSteps.length === 0 && startsEngine.test(source))) {
    throw new UserError(
      `The script of ${service.name} starts its engine more than once, under a condition, or with a syntax error. Make it one command.`,
    );
  }
  const mainStep = moduleSteps[0] ?? script.steps.at(-1);
  const words = mainStep?.words ?? [];
  const env = mainStep?.env ?? new Map<string, string>();
  const moduleAt = moduleIndex(words);
  const keepsShell =
    script.needsShell || script.steps.length !== 1 || env.size > 0 || words.join().includes(unknownMark);
  return {
    module: words[moduleAt]?.slice("dynamo.".length),
    args: words.slice(moduleAt + 1),
    command: hasShell && keepsShell ? [...shell, source] : words,
    env,
    inlined,
    otherSteps: otherStepsOf(script, mainStep),
  };
}
