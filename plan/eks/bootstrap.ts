// Which of GitHub's environments may do what to the state and its keys.
import * as z from "zod";
import * as v from "../../settings/values.ts";
import { allow, type Statement } from "./policies.ts";

// A character that IAM takes for a wildcard or a variable would widen a policy.
const name = (what: string) => v.matching(/^[\w.-]{1,100}$/, `Write the name of ${what}, in letters, digits and _.-.`);
const reserved = ["preview", "test", "reap", "pr"];

export const bootstrapSchema = z
  .strictObject({
    repository: v.matching(
      /^([\w-]+@\d+\/[\w.-]+@\d+|[\w-]+\/[\w.-]+)$/,
      "Write OWNER@OWNER_ID/REPO@REPO_ID, or OWNER/REPO for a repository whose tokens have no ids.",
    ),
    project: name("the Pulumi project"),
    stacks: z
      .array(
        v
          .matching(/^[\w-]{1,30}$/, "Write a stack's name, in up to 30 letters, digits and _-.")
          .refine(
            (stack) => !reserved.includes(stack.toLowerCase()),
            `${reserved.join(", ")} are taken. Use another name.`,
          ),
      )
      .min(1)
      .refine((stacks) => new Set(stacks).size === stacks.length, "Name each stack once.")
      .default(["staging", "production"]),
    provenBy: z.record(z.string(), z.string()).optional(),
    clusters: z.array(name("a Cluster component")).min(1).optional(),
    oidcProviderArn: v
      .matching(/^arn:aws:iam::\d{12}:oidc-provider\/.+$/, "Write the ARN of the account's OIDC provider for GitHub.")
      .optional(),
  })
  .refine(
    ({ stacks, provenBy = {} }) =>
      Object.entries(provenBy)
        .flat()
        .every((stack) => stacks.includes(stack)),
    {
      path: ["provenBy"],
      error: "Name only stacks that are in stacks.",
    },
  );

export interface GithubRole {
  name: string;
  /** GitHub's environments that may assume it. */
  environments: string[];
  deploys: boolean;
  /** The stacks whose keys it may use. */
  keys: string[];
  /** The stack whose proofs it reads. Pulumi opens a state only with its key. */
  provenBy?: string;
  /** Patterns of the bucket's objects. */
  reads: string;
  writes: string[];
}

/** Pulumi keeps a stack's state, backups, history and locks in files and folders of its name, under its project's. */
const filesOf = (project: string, stack: string) =>
  [".*", "/*"].map((end) => `live/.pulumi/*/${project}/${stack}${end}`);

export const githubRoles = (
  project: string,
  stacks: string[],
  provenBy: Record<string, string> = { production: "staging" },
): GithubRole[] => [
  { name: "preview", environments: ["preview"], deploys: false, keys: stacks, reads: "live/*", writes: [] },
  // One role for both, as only a cluster's creator administers it.
  { name: "test", environments: ["test", "reap"], deploys: true, keys: ["pr"], reads: "test/*", writes: ["test/*"] },
  ...stacks.map((stack) => ({
    name: stack,
    environments: [stack],
    deploys: true,
    keys: [stack],
    provenBy: stacks.find((other) => other === provenBy[stack]),
    reads: "live/*",
    writes: filesOf(project, stack),
  })),
];

export function stateRights(
  { reads, writes, deploys }: GithubRole,
  bucketArn: string,
  keyArns: string[],
  proverKeyArns: string[] = [],
): Statement[] {
  const objects = (patterns: string[]) => patterns.map((pattern) => `${bucketArn}/${pattern}`);
  return [
    allow("s3", "ListBucket", [bucketArn]),
    allow("s3", "GetObject", objects([reads])),
    ...(writes.length > 0 ? [allow("s3", "PutObject DeleteObject", objects(writes))] : []),
    allow("kms", deploys ? "Decrypt Encrypt" : "Decrypt", keyArns),
    ...(proverKeyArns.length > 0 ? [allow("kms", "Decrypt", proverKeyArns)] : []),
  ];
}
