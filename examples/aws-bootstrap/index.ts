import { Config } from "@pulumi/pulumi";
import { Bootstrap } from "pulumi-tandem/eks";

const config = new Config();

export const { backends, secretsProviders, roles } = new Bootstrap("github", {
  repository: config.require("repository"),
  project: config.require("project"),
  stacks: config.getObject<string[]>("stacks"),
  provenBy: config.getObject<Record<string, string>>("provenBy"),
  oidcProviderArn: config.get("oidcProviderArn"),
});
