// The commands of a shell script, as far as they can be known without running it.
import { type Assignment, parse, type SyntaxNode, type Word, type WordPart } from "unbash";

/** Stands before an expansion whose value only the running pod knows. No real argument holds a NUL. */
export const unknownMark = "\0";
/** Stands where the shell would split an unquoted expansion into several arguments. */
const fieldBreak = "\uffff";

export interface ShellCommand {
  words: string[];
  /** What the script has put in its environment. */
  env: Map<string, string>;
}

export interface Script {
  steps: ShellCommand[];
  /** It has redirections, globs, conditions or loops, which a list of arguments cannot say. */
  needsShell: boolean;
  /** YAML folded its lines into one, so a backslash that ended a line now stands before a space. */
  folded?: boolean;
}

export type Lookup = (name: string) => string | undefined;

export function readScript(source: string, lookup: Lookup): Script {
  const parsed = parse(source);
  const script: Script = { steps: [], needsShell: false };
  const variables = new Map<string, string>();
  const exported = new Set<string>();
  const valueOf: Lookup = (name) => variables.get(name) ?? lookup(name);

  function expansion(part: WordPart): string | undefined {
    if (part.type === "SimpleExpansion") return valueOf(part.text.slice(1));
    if (part.type !== "ParameterExpansion" || part.prefix || (part.index && part.index.text !== "@")) return undefined;
    const { operation, parameter } = part;
    const value = valueOf(parameter);
    if (!operation) return value;
    if (operation.type !== "Default" || operation.operator.endsWith("+")) return undefined;
    if (operation.operator.endsWith("?")) return value;
    // `${NAME-default}` replaces only an unset variable, and `${NAME:-default}` an empty one too.
    const takesDefault = value === undefined || (value === "" && operation.operator.startsWith(":"));
    return takesDefault ? textOf(operation.operand) : value;
  }

  function partText(part: WordPart, quoted: boolean): string {
    if (part.type === "DoubleQuoted") return part.parts.map((each) => partText(each, true)).join("");
    if (part.type === "Glob") script.needsShell = true;
    if ("value" in part) return part.value;
    const value = expansion(part);
    // Of a command's output, only its presence is shown: its text could hold a secret.
    if (value === undefined) return unknownMark + (/^\$\{?\w+\}?$/.test(part.text) ? part.text : "$(...)");
    return quoted ? value : value.replace(/\s+/g, fieldBreak);
  }

  const textOf = (word: Word, quoted = true) =>
    word.parts ? word.parts.map((part) => partText(part, quoted)).join("") : word.value;

  function fieldsOf(word: Word): string[] {
    const folded = /^\\ (-|python|$)/.test(word.text);
    if (folded) script.folded = true;
    const text = textOf(word, false).slice(folded ? 1 : 0);
    const isQuotedEmpty = text === "" && /["']/.test(word.text);
    return isQuotedEmpty ? [""] : text.split(fieldBreak).filter(Boolean);
  }

  function assigned({ name, value, append }: Assignment): string {
    const before = append ? (valueOf(name) ?? "") : "";
    if (value.type === "Word") return before + textOf(value);
    return [before, ...value.elements.flatMap(fieldsOf)].join(fieldBreak);
  }

  /** A condition or a loop is not followed, so every variable that it might set becomes unknown. */
  function skipCompound({ pos, end }: SyntaxNode): void {
    script.needsShell = true;
    for (const [, name = ""] of source.slice(pos, end).matchAll(/(?<![\w-])(\w+)\+?=/g)) {
      variables.set(name, `${unknownMark}$${name}`);
    }
  }

  function runCommand({ name, prefix, args, redirects }: Extract<SyntaxNode, { type: "Command" }>): void {
    if (redirects.length > 0) script.needsShell = true;
    const isExport = name?.value === "export";
    const exportArgs = isExport ? args : [];
    const assignments = [...prefix, ...exportArgs].filter((each) => each.type === "Assignment");
    if (!name || isExport) {
      for (const assignment of assignments) variables.set(assignment.name, assigned(assignment));
      for (const arg of exportArgs) exported.add(arg.type === "Word" ? arg.value : arg.name);
      return;
    }
    const words = [name, ...args].flatMap((word) => (word.type === "Word" ? fieldsOf(word) : word.text));
    const env = new Map([...variables].filter(([variable]) => exported.has(variable)));
    for (const assignment of assignments) env.set(assignment.name, assigned(assignment));
    if (words[0] === "set") return;
    script.steps.push({ words: words[0] === "exec" ? words.slice(1) : words, env });
  }

  function run(node: SyntaxNode): void {
    if (node.type === "Statement") run(node.command);
    else if (node.type === "AndOr" || node.type === "Pipeline") node.commands.forEach(run);
    else if (node.type === "Command") runCommand(node);
    else skipCompound(node);
  }

  if (parsed.errors?.length) return { steps: [], needsShell: true };
  parsed.commands.forEach(run);
  return script;
}
