// Takes out of a graph what its plan shows cannot work, and says so.
import { adviceOn, wasRetired } from "../plan/flags/advice.ts";
import { commandLineOf } from "../plan/flags/program.ts";
import { membersOf } from "../plan/pods/member.ts";
import { embeddingsGiB, hostKvGiB } from "../plan/pools/host-memory.ts";
import type { GraphPlan } from "../plan/types/graphs.ts";
import type { Plan } from "../plan/types/stack.ts";
import type { Tree } from "../settings/merge.ts";
import { gibibytes } from "../settings/values.ts";
import { groupFlags } from "./flags.ts";
import { foldStages } from "./parallel.ts";
import type { ImportedGraph } from "./types.ts";

/** Removes the variables, labels and annotations that the planner refuses. */
export function dropRefusedEntries({ roles }: ImportedGraph, name: string, { findings }: Plan): void {
  for (const { path, message, level, rule } of findings) {
    const [, rolePath, key = "", entry = ""] =
      /^(.*?)\.(env|secretEnv|podLabels|podAnnotations)\.(.+)$/.exec(path) ?? [];
    const imported = roles.find((each) => `graphs.${name}.${each.path}` === rolePath);
    // Without a list, vLLM loads every plugin, so nothing is lost with a list that lacks some.
    const isRefused = level === "error" || rule === "vllm-plugins";
    if (!imported || !isRefused) continue;
    delete (imported.settings[key] as Tree)[entry];
    imported.note(`Left out ${entry}: ${message.replace(/^Remove \S+: /, "")}`);
  }
}

/** Removes the arguments on which the program would stop. An image of unknown make keeps all but those long gone. */
export function dropRefusedArgs({ roles }: ImportedGraph, planned: GraphPlan): void {
  for (const member of membersOf(planned)) {
    const imported = roles.find(({ role }) => role === member.name);
    const line = commandLineOf(member, planned);
    if (!imported || !line) continue;
    const { program, ownFrom } = line;
    const faults = line.faults.filter(
      (fault) => program.sure || (fault.kind === "unknown" && wasRetired(program, fault.name)),
    );
    let end = ownFrom;
    imported.settings.args = groupFlags(line.words.slice(ownFrom)).flatMap(({ name, words }) => {
      const start = end;
      end = start + words.length;
      const fault = faults.find(({ at }) => at >= start && at < end);
      if (!fault) return words;
      const what = fault.kind === "unknown" ? fault.name : name || "an argument";
      imported.note(`Left out ${what}: ${adviceOn(fault, line).replace(/ Remove it\.$/, "")}`);
      return [];
    });
  }
}

/** Keeps the cards of a worker whose role or family of cards cannot run in stages. */
export function foldRefusedStages({ roles }: ImportedGraph, name: string, { findings }: Plan): void {
  const errors = findings.filter(({ level, rule }) => level === "error" && rule === "pipeline-parallel");
  for (const { path, settings, note } of roles)
    if (errors.some((error) => error.path === `graphs.${name}.${path}.pipelineParallel`)) foldStages(settings, note);
}

/** A manifest's memory counts no buffer that Tandem's settings add. `unsized` is the plan without that memory. */
export function dropShortMemory({ roles }: ImportedGraph, unsized: GraphPlan): void {
  for (const { role: name, settings, note } of roles) {
    const role = unsized.roles.find((each) => each.name === name);
    const main = unsized.workloads.find((each) => each.role === name)?.template.spec.containers[0];
    const needed = main?.resources?.requests?.memory;
    if (!role || !needed || typeof settings.memory !== "string") continue;
    const hasBuffers = hostKvGiB(unsized, role) + embeddingsGiB(unsized, role) > 0;
    if (!hasBuffers || gibibytes(settings.memory) >= gibibytes(needed)) continue;
    note(
      `Left out its memory of ${settings.memory}: with its buffers in host memory it needs ${needed}, which Tandem reserves.`,
    );
    delete settings.memory;
  }
}
