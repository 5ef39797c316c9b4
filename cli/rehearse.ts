import { Command } from "commander";
import { affectedSince, type Environment, findEnvironments } from "../operations/project/environments.ts";
import { limited } from "../operations/rehearsal/clients.ts";
import { type Rehearsal, rehearse } from "../operations/rehearsal/run.ts";
import { plural } from "../plan/words.ts";
import { printable } from "../settings/finding.ts";
import { UserError } from "../settings/user-error.ts";
import { code } from "./diff/escape.ts";
import { findingsMarkdown } from "./diff/markdown.ts";

const bullets = (lines: string[]) => lines.map((line) => `- ${line}`).join("\n");

function graphLines({ generations: { before, after } }: Rehearsal): string[] {
  const fateOf = (name: string) => {
    if (!(name in before)) return "Started";
    if (!(name in after)) return "Removed";
    return before[name] === after[name] ? "Kept their pods" : "Reloaded";
  };
  const byFate = Map.groupBy(Object.keys({ ...before, ...after }), fateOf);
  return [...byFate].map(([fate, names]) => `**${fate}:** ${names.map(code).join(", ")}.`);
}

function requestLines({ outcomes, broken }: Rehearsal): string[] {
  if (outcomes.length === 0) return ["**No request was sent,** as no client had an answer before the change."];
  const failed = outcomes.filter(({ failure }) => failure && failure !== limited);
  const byFailure = Map.groupBy(failed, ({ failure }) => failure);
  const kinds = [...byFailure].map(([failure, { length }]) => `${length} with ${failure}`).join(", ");
  const ofBroken = failed.filter(({ client }) => broken.has(client)).length;
  const turnedAway = outcomes.filter(({ failure }) => failure === limited).length;
  const counts = [
    `**${failed.length} of ${plural(outcomes.length, "request")} failed**${kinds && `: ${kinds}`}.`,
    ofBroken > 0 && `${ofBroken} of those were of the clients that broke.`,
    turnedAway > 0 && `${turnedAway} more met a limit, and got 429.`,
  ];
  const brokenLines = [...broken].map(
    ([{ owner, keyName, model }, failure]) =>
      `**Broke:** key ${code(keyName)} of ${owner}, asking for ${code(model)}, now gets ${failure}.`,
  );
  return [counts.filter(Boolean).join(" "), ...(broken.size > 0 ? brokenLines : ["No client broke."])];
}

export function reportOf(name: string, others: string[], rehearsal: Rehearsal): string {
  const { before, after, failure } = rehearsal;
  const title = `### Rehearsal of ${code(name)}`;
  if (!after.ok)
    return [title, "**Nothing was rehearsed,** as the settings have errors.", ...findingsMarkdown(after)].join("\n\n");
  const omissions = [
    ...new Set([...(after.spec.omissions ?? []), ...(before?.spec.omissions ?? [])]),
    "Every engine is the mocker. So memory, start-up time, answers and a release on a full pool were not tried.",
    "Both versions ran on the change's version of Tandem.",
    ...(others.length > 0 ? [`The change also affects ${others.map(code).join(", ")}.`] : []),
  ];
  const sections = [
    title,
    !before && "The base has no sound version of this environment, so only the change was raised.",
    failure && `**The \`up\` of the ${failure.ofBase ? "base" : "change"} failed:**`,
    // Indented text is code, and unlike a fence nothing in it can end that.
    failure && printable(failure.log).replace(/^/gm, "    "),
    !failure?.ofBase && "What happened:",
    !failure?.ofBase && bullets([...graphLines(rehearsal), ...requestLines(rehearsal)]),
    "What this does not show:",
    bullets(omissions),
  ];
  return sections.filter(Boolean).join("\n\n");
}

interface Options {
  base: string;
  stack: string;
  since?: string;
}

/** With no name, the last to be deployed of those that the change affects. */
function choose(name: string | undefined, affected: Environment[]): Environment {
  const all = findEnvironments();
  const chosen = name ? all.find((each) => each.name === name) : (affected.at(-1) ?? all.at(-1));
  if (chosen) return chosen;
  throw new UserError(
    `There is no environment ${name ?? "to rehearse"}. See which there are with: tandem environments`,
  );
}

export const command = new Command("rehearse")
  .description("raise an environment as it was, with no cards, apply its change under load, and report as Markdown")
  .argument("[environment]", "default: the last to be deployed of those that --since finds")
  .requiredOption("--base <folder>", "the project as it was, such as a git worktree")
  .requiredOption("--stack <name>", "the test stack, whose config has tandem:rehearse; its tandem:extends is replaced")
  .option("--since <commit>", "the base's commit, to find the environments that the change affects")
  .action(async (given: string | undefined, { base, stack, since }: Options) => {
    const affected = since ? affectedSince(since).filter(({ stage }) => stage !== "removed") : [];
    const { name, file } = choose(given, affected);
    const rehearsal = await rehearse(stack, base, file);
    const others = affected.map((each) => each.name).filter((each) => each !== name);
    console.log(reportOf(name, others, rehearsal));
    if (rehearsal.failure || !rehearsal.after.ok) process.exitCode = 1;
  });
