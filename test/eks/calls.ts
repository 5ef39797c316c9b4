// Holds the requests that moto received to AWS's models of its API, and to the policies that Tandem ships.
import assert from "node:assert/strict";
import type { Call } from "../../dev/sandbox/aws/index.ts";
import type { Policy } from "../../plan/eks/policies.ts";

export const matches = (pattern: string, text: string): boolean =>
  new RegExp(
    `^${pattern
      .split("*")
      .map((part) => part.replace(/\W/g, "\\$&"))
      .join(".*")}$`,
  ).test(text);

/** The ARN that IAM would check, for the actions that the policies limit to some resources. */
function resourceOf({ action, parameters = {} }: Call): string {
  if (action === "ssm:GetParameter") return `arn:aws:ssm:us-west-2::parameter${parameters.Name}`;
  return parameters.RoleName ? `arn:aws:iam::123456789012:role/${parameters.RoleName}` : "";
}

const allows = ({ Statement }: Policy, call: Call) =>
  // Anybody may ask who they are.
  call.action === "sts:GetCallerIdentity" ||
  Statement.some(
    ({ Action, Resource, Condition }) =>
      Action.some((pattern) => matches(pattern, call.action)) &&
      Resource.some((pattern) => matches(pattern, resourceOf(call))) &&
      (!Condition || Condition.ArnEquals?.["iam:PolicyARN"]?.includes(String(call.parameters?.PolicyArn))),
  );

/** A call that hands a role to a service needs that right as well. */
const withPassedRoles = (call: Call): Call[] => [
  call,
  ...[
    ...JSON.stringify(call.parameters ?? {}).matchAll(/"(?:roleArn|nodeRole|IamRole)":"(?:[^"]*role\/)?([^"]+)"/g),
  ].map(([, RoleName]) => ({ ...call, action: "iam:PassRole", parameters: { RoleName } })),
];

export const faultsOf = (calls: Call[]): string[] => [
  ...new Set(calls.flatMap(({ action, faults }) => faults.map((fault) => `${action}: ${fault}`))),
];

/** The tests' own use of the CLI is left out. Tandem's is `reap`'s search. */
export function assertAllowed(calls: Call[], policy: Policy): void {
  const ours = calls.filter(({ byCli, action }) => !byCli || action.startsWith("tag:")).flatMap(withPassedRoles);
  assert.ok(
    ours.some(({ action }) => action.startsWith("ec2:")),
    "Moto recorded no call to EC2.",
  );
  const denied = ours.filter((call) => !allows(policy, call)).map((call) => `${call.action} ${resourceOf(call)}`);
  assert.deepEqual({ denied: [...new Set(denied)], faults: faultsOf(ours) }, { denied: [], faults: [] });
}
