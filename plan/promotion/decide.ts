// Whether another stack has verified what this one would release.
import { isCommit, type Proven } from "../../release/contract.ts";
import { type Finding, refusal } from "../../settings/finding.ts";
import { isHidden } from "../diff/settings.ts";
import { pinsCommit } from "../engines/revision.ts";
import type { GraphPlan } from "../types/graphs.ts";
import type { Plan } from "../types/stack.ts";
import { factsOf, type Proof } from "./proof.ts";

/** A generation that this stack has run. */
export interface PastRelease {
  generation: string;
  proof: Proof;
}

export interface Evidence {
  /** What the stack in `provenBy` runs now, by graph; or why that cannot be read. */
  proofs: [graph: string, proof: Proof][];
  obstacle?: string;
  /** Newest first. */
  history: PastRelease[];
}

export interface Promotion {
  /** By graph, what its release is held to. */
  proven: Map<string, Proven>;
  refusals: Finding[];
  warnings: string[];
}

interface Difference {
  key: string;
  path: string;
  own?: string;
  other?: string;
}

const splitImage = (image = "") => image.split("@") as [name: string, digest?: string];

/** A name with a digest must be a digest that ran. A name without one is held to those digests by the release. */
function isSameImage(own: string | undefined, other: string | undefined, digests: string[] = []): boolean {
  const [name, digest] = splitImage(own);
  const [otherName, otherDigest] = splitImage(other);
  return digest ? digest === otherDigest || digests.includes(digest) : name === otherName;
}

function differences(graph: GraphPlan, { settings, digests, commit }: Proof): Difference[] {
  const facts = factsOf(graph);
  const found = [...new Set([...facts.keys(), ...Object.keys(settings)])].flatMap((key): Difference[] => {
    const { value: own, path = `${graph.path}.${key}` } = facts.get(key) ?? {};
    const other = settings[key];
    const [, role] = /^([^.]+)\.image$/.exec(key) ?? [];
    const isSame = role ? isSameImage(own, other, digests[role]) : own === other;
    const isSettledByCommit = key === "revision" && isCommit(graph.revision);
    return isSame || isSettledByCommit ? [] : [{ key, path, own, other }];
  });
  if (isCommit(graph.revision) && graph.revision !== commit)
    found.push({ key: "the model's commit", path: `${graph.path}.revision`, own: graph.revision, other: commit });
  // With other roles, every setting of those roles differs too.
  return found.some(({ key }) => key === "roles") ? found.filter(({ key }) => !key.includes(".")) : found;
}

function describe({ key, own, other }: Difference, stack: string): string {
  if (isHidden(key) && own && other) return `${key} differs`;
  const shown = (value: string | undefined) => (value === undefined ? "not set" : isHidden(key) ? "set" : value);
  return `${key} is ${shown(own)} here, and ${shown(other)} in ${stack}`;
}

function refuse(graph: GraphPlan, stack: string, { proofs, obstacle }: Evidence): Finding {
  const remedy = `Deploy it to ${stack} first.`;
  const byNearness = proofs
    .map(([name, proof]) => ({ isNamesake: name === graph.name, found: differences(graph, proof) }))
    .sort((a, b) => Number(b.isNamesake) - Number(a.isNamesake) || a.found.length - b.found.length);
  const found = byNearness[0]?.found ?? [];
  if (!found[0]) {
    const cause = obstacle ?? "its outputs have no verified graph, and a rehearsal proves nothing";
    return refusal("unproven", graph.path, `Stack ${stack} has not verified graph ${graph.name}: ${cause}. ${remedy}`);
  }
  const list = found.map((each) => describe(each, stack)).join("; ");
  return refusal("unproven", found[0].path, `Stack ${stack} has not verified this: ${list}. ${remedy}`);
}

export function decidePromotion(plan: Plan, stack: string, evidence: Evidence): Promotion {
  const promotion: Promotion = { proven: new Map(), refusals: [], warnings: [] };
  for (const graph of plan.graphs.filter(({ parked }) => !parked)) {
    // A generation that has run here keeps its commit and its images, whatever the other stack has moved on to.
    const { same = [], other = [] } = Object.groupBy(evidence.history, ({ generation }) =>
      generation === graph.generation ? "same" : "other",
    );
    const namesakesFirst = evidence.proofs.toSorted(([a], [b]) => Number(b === graph.name) - Number(a === graph.name));
    const candidates = [...namesakesFirst.map(([, proof]) => proof), ...other.map(({ proof }) => proof)];
    const proof = same[0]?.proof ?? candidates.find((each) => differences(graph, each).length === 0);
    if (!proof) {
      promotion.refusals.push(refuse(graph, stack, evidence));
      continue;
    }
    promotion.proven.set(graph.name, { commit: proof.commit, adoptsCommit: pinsCommit(graph), digests: proof.digests });
    const byTag = graph.roles.find(({ name, image }) => !proof.digests[name]?.length && !image.includes("@"));
    if (byTag)
      promotion.warnings.push(
        `No digest is known of the image that was verified for graph ${graph.name}, so only its tag is compared: ${byTag.image}. Name it by its digest.`,
      );
  }
  return promotion;
}
