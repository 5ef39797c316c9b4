// The commands of a shell script, as far as they can be known without running it.
import { type Assignment, parse, type SyntaxNode, type Word, type WordPart } from "unbash";

/** Stands before an expansion whose value only the running pod knows. No real argument holds a NUL. */
export const unknownMark = "\0";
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
    return value === undefined || (!value && operation.operator.startsWith(":")) ? textOf(operation.operand) : value;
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
    return text === "" && /["']/.test(word.text) ? [""] : text.split(fieldBreak).filter(Boolean);
  }

  function assigned({ name, value, append }: Assignment): string {
    const before = append ? (valueOf(name) ?? "") : "";
    if (value.type === "Word") return before + textOf(value);
    return [before, ...value.elements.flatMap(fieldsOf)].join(fieldBreak);
  }

  function run(node: SyntaxNode): void {
    if (node.type === "Statement") return run(node.command);
    if (node.type === "AndOr" || node.type === "Pipeline") return node.commands.forEach(run);
    if (node.type !== "Command") {
      script.needsShell = true;
      for (const [, name = ""] of source.slice(node.pos, node.end).matchAll(/(?<![\w-])(\w+)\+?=/g))
        variables.set(name, `${unknownMark}$${name}`);
      return;
    }
    if (node.redirects.length > 0) script.needsShell = true;
    const exports = node.name?.value === "export";
    const assignments = [...node.prefix, ...(exports ? node.args : [])].filter((each) => each.type === "Assignment");
    if (!node.name || exports) {
      for (const each of assignments) variables.set(each.name, assigned(each));
      for (const each of exports ? node.args : []) exported.add(each.type === "Word" ? each.value : each.name);
      return;
    }
    const words = [node.name, ...node.args].flatMap((each) => (each.type === "Word" ? fieldsOf(each) : each.text));
    const env = new Map([
      ...[...variables].filter(([name]) => exported.has(name)),
      ...assignments.map((each) => [each.name, assigned(each)] as const),
    ]);
    if (words[0] !== "set") script.steps.push({ words: words.slice(words[0] === "exec" ? 1 : 0), env });
  }

  if (parsed.errors?.length) return { steps: [], needsShell: true };
  parsed.commands.forEach(run);
  return script;
}
