// Raises an environment as it was, as a rehearsal, and then applies its change under load.
import { execFileSync } from "node:child_process";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join, relative } from "node:path";
import { parseDocument } from "yaml";
import { planStack } from "../../plan/index.ts";
import type { Plan } from "../../plan/types/stack.ts";
import { pulumiFilesOf } from "../../settings/layer.ts";
import { loadFile } from "../../settings/load.ts";
import { UserError } from "../../settings/user-error.ts";
import { openerOf } from "../kubernetes/api.ts";
import { diagnosticsIn, runLogged } from "../process.ts";
import { connectTo } from "../running-stack.ts";
import { askEach, type Client, clientsOf, limited, type Outcome, type StackOutputs, underLoad } from "./clients.ts";

export interface Rehearsal {
  /** Absent where the environment is new, or had errors. */
  before?: Plan;
  after: Plan;
  /** The end of what a failed `up` printed, and whether that was the base's. */
  failure?: { ofBase: boolean; log: string };
  /** By graph, the live generation as the stack's outputs gave it. */
  generations: Record<"before" | "after", Record<string, string>>;
  outcomes: Outcome[];
  /** The clients that had an answer before the change, and get none after it. */
  broken: Map<Client, string>;
}

/** Makes the test stack a rehearsal of this file, on the test stack's own cluster whatever the file names. */
function aimAt(config: string, file: string): Plan {
  const document = parseDocument(readFileSync(config, "utf8"));
  const set = (value: unknown, ...keys: string[]) => document.setIn(["config", ...keys], value);
  set(relative(".", file), "tandem:extends");
  for (const key of ["context", "kubeconfig"])
    if (!document.hasIn(["config", "tandem:cluster", key])) set(null, "tandem:cluster", key);
  writeFileSync(config, String(document));
  return planStack(loadFile(config));
}

/** Resolves with the end of its log if it fails. Standard output is kept for the report. */
async function up(stack: string): Promise<string | undefined> {
  const flags = ["--yes", "--skip-preview", "--non-interactive", "--skip-plugin-pre-install", "--color=never"];
  const { passed, log } = await runLogged(["pulumi", "up", `--stack=${stack}`, "--suppress-outputs", ...flags]);
  return passed ? undefined : diagnosticsIn(log).slice(-6000);
}

function outputsOf(stack: string): StackOutputs {
  const command = ["stack", "output", `--stack=${stack}`, "--json", "--show-secrets"];
  return JSON.parse(execFileSync("pulumi", command, { encoding: "utf8", maxBuffer: Infinity })) as StackOutputs;
}

const generationsIn = ({ graphs = {} }: StackOutputs) =>
  Object.fromEntries(Object.entries(graphs).map(([name, { generation }]) => [name, generation]));

async function workingClients(plan: Plan, outputs: StackOutputs): Promise<Client[]> {
  const { config } = await connectTo(plan.settings.cluster.context);
  const open = openerOf(config, config.getCurrentCluster()?.server ?? "");
  const results = await askEach(clientsOf(open, plan, outputs));
  return [...results].flatMap(([client, failure]) => (failure && failure !== limited ? [] : client));
}

/** `base` is a folder with the project as it was, and `file` the environment's config in both. */
export async function rehearse(stack: string, base: string, file: string): Promise<Rehearsal> {
  const config = pulumiFilesOf(stack).find((each) => existsSync(each));
  if (!config || !loadFile(config).settings.rehearse)
    throw new UserError(`Pulumi.${stack}.yaml must exist, and have tandem:rehearse: true. Make it for a new stack.`);
  const result: Rehearsal = {
    after: aimAt(config, file),
    generations: { before: {}, after: {} },
    outcomes: [],
    broken: new Map(),
  };
  if (!result.after.ok) return result;

  const before = existsSync(join(base, file)) ? aimAt(config, join(base, file)) : undefined;
  let clients: Client[] = [];
  if (before?.ok) {
    result.before = before;
    const log = await up(stack);
    if (log !== undefined) return { ...result, failure: { ofBase: true, log } };
    const outputs = outputsOf(stack);
    result.generations.before = generationsIn(outputs);
    clients = await workingClients(before, outputs);
  }

  aimAt(config, file);
  const [log, outcomes] = await underLoad(clients, up(stack));
  result.generations.after = generationsIn(outputsOf(stack));
  for (const [client, failure] of await askEach(clients))
    if (failure && failure !== limited) result.broken.set(client, failure);
  return { ...result, outcomes, failure: log === undefined ? undefined : { ofBase: false, log } };
}
