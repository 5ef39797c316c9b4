import { Policy } from "@pulumi/aws/iam/policy.js";
import { OpenIdConnectProvider } from "@pulumi/aws/iam/openIdConnectProvider.js";
import { Key } from "@pulumi/aws/kms/key.js";
import { Bucket } from "@pulumi/aws/s3/bucket.js";
import { BucketVersioning } from "@pulumi/aws/s3/bucketVersioning.js";
import * as pulumi from "@pulumi/pulumi";
import { bootstrapSchema, type GithubRole, githubRoles, stateRights } from "../../plan/eks/bootstrap.ts";
import { deployPolicy, iamPolicy, readPolicy } from "../../plan/eks/policies.ts";
import { refusalText, refuse } from "../refuse.ts";
import * as aws from "./aws.ts";
import { policy } from "./roles.ts";

export interface BootstrapArgs {
  /** As GitHub's tokens name it: `OWNER@OWNER_ID/REPO@REPO_ID`, or `OWNER/REPO` for an older repository. */
  repository: string;
  /** The name in the Pulumi.yaml of the project that the workflows deploy. */
  project: string;
  /** Its lasting stacks, each with a GitHub environment of its name. Default: `staging` and `production`. */
  stacks?: string[];
  /** By stack, the one in its `provenBy`, whose state and secrets it may then read. Default: production by staging. */
  provenBy?: Record<string, string>;
  /** In a program of your own, the names of its `Cluster` components. Default: `tandem`. */
  clusters?: string[];
  /** The account's OIDC provider for GitHub, if it has one: there can be no second. Default: create it. */
  oidcProviderArn?: string;
}

const issuer = "token.actions.githubusercontent.com";
const audience = "sts.amazonaws.com";
// A release can outlast the default hour.
const longestSession = 6 * 3600;

function checked(args: BootstrapArgs) {
  const { data, error } = bootstrapSchema.safeParse(args);
  return (
    data ?? refuse(error.issues.map(({ path, message }) => refusalText("type", path.join("."), message)).join("\n"))
  );
}

const trust = ({ environments }: GithubRole, repository: string, provider: pulumi.Input<string>) =>
  policy({
    Action: "sts:AssumeRoleWithWebIdentity",
    Principal: { Federated: provider },
    Condition: {
      StringEquals: {
        [`${issuer}:aud`]: audience,
        [`${issuer}:sub`]: environments.map((each) => `repo:${repository}:environment:${each}`),
      },
    },
  });

/** What GitHub's workflows need in AWS: a bucket for the state, a key for each stack, and a role for each environment. */
export class Bootstrap extends pulumi.ComponentResource {
  /** `PULUMI_BACKEND_URL`, for the lasting stacks and for test stacks. */
  readonly backends: Record<"live" | "test", pulumi.Output<string>>;
  /** For `pulumi stack init --secrets-provider`, by stack. */
  readonly secretsProviders: Record<string, pulumi.Output<string>>;
  /** `AWS_ROLE`, by environment. */
  readonly roles: Record<string, pulumi.Output<string>>;

  constructor(name: string, args: BootstrapArgs, options?: pulumi.ComponentResourceOptions) {
    const { repository, project, stacks, provenBy, clusters, oidcProviderArn } = checked(args);
    super("tandem:eks:Bootstrap", name, {}, options);
    const child = { parent: this };
    // Without the bucket and the keys, no stack could be destroyed any more.
    const protectedChild = { ...child, protect: options?.protect ?? true };
    // S3 encrypts a new bucket, and blocks public access to it.
    const bucket = new Bucket(`${name}-state`, { bucketPrefix: "tandem-state-" }, protectedChild);
    new BucketVersioning(
      `${name}-state`,
      { bucket: bucket.bucket, versioningConfiguration: { status: "Enabled" } },
      protectedChild,
    );
    const keys = [...stacks, "pr"].map((stack) => ({
      stack,
      key: new Key(
        `${name}-${stack}`,
        { description: `Secrets of ${project}/${stack}`, enableKeyRotation: true },
        protectedChild,
      ),
    }));
    const provider =
      oidcProviderArn ??
      new OpenIdConnectProvider(name, { url: `https://${issuer}`, clientIdLists: [audience] }, child).arn;
    const read = new Policy(`${name}-read`, { policy: JSON.stringify(readPolicy()) }, child);
    const deploy = new Policy(`${name}-deploy`, { policy: JSON.stringify(deployPolicy(clusters)) }, child);

    const roles = githubRoles(project, stacks, provenBy).flatMap((planned) => {
      const label = `${name}-${planned.name}`;
      const assumeRolePolicy = trust(planned, repository, provider);
      // The path keeps the workflows' roles apart from those that the deploy policy may change, whatever their names.
      const role = new aws.Role(
        label,
        { path: "/github/", assumeRolePolicy, maxSessionDuration: longestSession },
        child,
      );
      const keyArns = keys.filter(({ stack }) => planned.keys.includes(stack)).map(({ key }) => key.arn);
      const proverKeyArns = keys.filter(({ stack }) => stack === planned.provenBy).map(({ key }) => key.arn);
      const state = pulumi
        .all([bucket.arn, pulumi.all(keyArns), pulumi.all(proverKeyArns)])
        .apply((arns) => JSON.stringify(iamPolicy(...stateRights(planned, ...arns))));
      new aws.RolePolicy(label, { role: role.name, policy: state }, child);
      new aws.RolePolicyAttachment(label, { role: role.name, policyArn: (planned.deploys ? deploy : read).arn }, child);
      return planned.environments.map((environment) => [environment, role.arn] as const);
    });

    const backend = (folder: string) => pulumi.interpolate`s3://${bucket.bucket}/${folder}?region=${bucket.region}`;
    this.backends = { live: backend("live"), test: backend("test") };
    this.secretsProviders = Object.fromEntries(
      keys.map(({ stack, key }) => [stack, pulumi.interpolate`awskms://${key.keyId}?region=${key.region}`]),
    );
    this.roles = Object.fromEntries(roles);
    this.registerOutputs();
  }
}
