// Small stacks, planned in process.
import assert from "node:assert/strict";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { planStack } from "../../plan/index.ts";
import type { Container, PodSpec } from "../../plan/types/pods.ts";
import type { Plan } from "../../plan/types/stack.ts";
import { loadValues } from "../../settings/load.ts";
import { overlay, type Tree } from "../../settings/merge.ts";

const sound = {
  allow: ["floating-image"],
  pools: { cards: { accelerator: "gaudi3", nodes: ["one", "two"] } },
  graphs: { chat: { model: "Qwen/Qwen3-0.6B", image: "example.com/dynamo:1.4.2", topology: "1P1D" } },
};

/** Changes to the one graph, `chat`; to the one pool, `cards`; and to the rest of the stack. `null` removes. */
export interface Changes {
  graph?: Tree;
  pool?: Tree;
  stack?: Tree;
  secrets?: string[];
}

/** A Gaudi 1P1D stack with no finding, after the changes. */
export const settingsWith = ({ graph, pool, stack = {} }: Changes): Tree =>
  overlay(overlay(sound, { graphs: { chat: graph }, pools: { cards: pool } }), stack) as Tree;

export const planWith = (changes: Changes): Plan =>
  planStack(loadValues(settingsWith(changes), "lab", changes.secrets));

export const xpuPool = { accelerator: "b60", cardsPerNode: 8, groups: [991], otherGpus: false };
export const vllmServe = { engine: "vllm-serve", image: null, topology: "1A" };
export const custom = (components: Tree): Tree => ({ engine: "custom", model: null, topology: null, components });

export const briefly = ({ findings }: Plan): string[] =>
  findings.map(({ level, rule, path }) => `${level} ${rule} ${path}`);

/** As the kubelet fills in a command or a variable: `$$` is a dollar, and `$(NAME)` a variable that is defined. */
export const expand = (text: string, variables: Record<string, string>): string =>
  text.replace(/\$\$|\$\(([^)]*)\)/g, (whole, name?: string) =>
    name === undefined ? "$" : Object.hasOwn(variables, name) ? (variables[name] ?? "") : whole,
  );

export interface Process {
  argv: string[];
  /** A value from elsewhere reads `<status.podIP>` or `<object/key>`. */
  env: Record<string, string>;
  /** The value after a flag. */
  flag(name: string): string | undefined;
}

/** What the container's process gets. */
export function processOf({ command = [], args = [], env: list = [] }: Container): Process {
  const env: Record<string, string> = {};
  for (const { name, value = "", valueFrom } of list) {
    const { fieldRef, secretKeyRef, configMapKeyRef } = valueFrom ?? {};
    const source = secretKeyRef ?? configMapKeyRef;
    env[name] = valueFrom ? `<${fieldRef?.fieldPath ?? `${source?.name}/${source?.key}`}>` : expand(value, env);
  }
  const argv = [...command, ...args].map((word) => expand(word, env));
  return { argv, env, flag: (name) => (argv.includes(name) ? argv[argv.indexOf(name) + 1] : undefined) };
}

export interface Pod extends Process {
  spec: PodSpec;
  main: Container;
  annotations: Record<string, string>;
}

/** The pods of a role in a stack that has no error: one, or one for each rank. */
export function podsOf(changes: Changes, role: string): Pod[] {
  const plan = planWith(changes);
  assert.ok(plan.ok, briefly(plan).join("\n"));
  return plan.graphs
    .flatMap(({ workloads }) => workloads.filter((each) => each.role === role))
    .map(({ template: { spec, metadata } }) => {
      const main = spec.containers[0] as Container;
      return { ...processOf(main), spec, main, annotations: metadata.annotations ?? {} };
    });
}

export const podOf = (changes: Changes, role = "decode"): Pod => podsOf(changes, role)[0] ?? assert.fail(`No ${role}.`);

/** Asserts the values of the keys that `expected` has. `undefined` asserts that there is none. */
export function assertHas(actual: object | undefined, expected: Tree): void {
  assert.deepEqual(Object.fromEntries(Object.keys(expected).map((key) => [key, (actual as Tree)[key]])), expected);
}

/** Writes files into a new folder, which goes when the process does. Returns the path of the first. */
export function writeFiles(files: Record<string, string | Uint8Array>): string {
  const folder = mkdtempSync(join(scratch(), "case-"));
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
  return join(folder, Object.keys(files)[0] ?? "");
}

let root: string | undefined;
function scratch(): string {
  if (root) return root;
  const made = (root = mkdtempSync(join(tmpdir(), "tandem-test-")));
  process.once("exit", () => rmSync(made, { recursive: true }));
  return made;
}
