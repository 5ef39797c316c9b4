import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import * as pulumi from "@pulumi/pulumi";
import { allConfig } from "../sdk/run.ts";
import type * as aws from "./aws.ts";
import { awsRefusal } from "./scope.ts";

export interface Credentials {
  /** A profile of the AWS CLI. Default: the environment's credentials. */
  profile?: string;
  /** Refuse to work in any other account. Default: any. */
  allowedAccountIds?: string[];
}

/** A provider that a program creates reads no `aws:` config. To ignore some might put the stack in another account. */
export function configuredCredentials(region: string): Credentials {
  const config = new pulumi.Config("aws");
  const known = ["aws:profile", "aws:allowedAccountIds", ...(config.get("region") === region ? ["aws:region"] : [])];
  const ignored = Object.keys(allConfig()).find((key) => key.startsWith("aws:") && !known.includes(key));
  if (ignored) {
    throw awsRefusal(
      "aws-config",
      "cluster.eks",
      `Tandem would ignore ${ignored}. Remove it: the region is cluster.eks.region, and credentials come from the environment or aws:profile.`,
    );
  }
  return { profile: config.get("profile"), allowedAccountIds: config.getObject<string[]>("allowedAccountIds") };
}

export const cliFlags = (region: string, { profile }: Credentials): string[] => [
  ...["--region", region],
  ...(profile ? ["--profile", profile] : []),
];

/** It holds no token: the AWS CLI makes one for each connection. Its context is named as that CLI names it. */
export function kubeconfigOf(cluster: aws.Cluster, flags: string[]): pulumi.Output<string> {
  const folders = (process.env.PATH ?? "").split(delimiter);
  if (!folders.some((folder) => ["aws", "aws.exe", "aws.cmd"].some((file) => existsSync(join(folder, file)))))
    void pulumi.log.warn("The AWS CLI is not on PATH. Install it before up: it makes the cluster's tokens.");
  const name = cluster.arn;
  const exec = {
    apiVersion: "client.authentication.k8s.io/v1beta1",
    command: "aws",
    args: ["eks", "get-token", "--cluster-name", cluster.name, "--output", "json", ...flags],
  };
  const server = { server: cluster.endpoint, "certificate-authority-data": cluster.certificateAuthority.data };
  return pulumi.secret(
    pulumi.jsonStringify({
      apiVersion: "v1",
      kind: "Config",
      "current-context": name,
      contexts: [{ name, context: { cluster: name, user: name } }],
      clusters: [{ name, cluster: server }],
      users: [{ name, user: { exec } }],
    }),
  );
}
