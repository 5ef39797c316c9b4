// The Kubernetes API, with the very credentials that a component's provider has.
import * as pulumi from "@pulumi/pulumi";
import { apiOf } from "../../operations/kubernetes/api.ts";
import { type Kubeconfig, type KubeconfigSource, loadKubeconfig } from "../../operations/kubernetes/kubeconfig.ts";
import type { Api } from "../../release/api.ts";
import { refusalText, refuse } from "../refuse.ts";
import { providerArgument } from "../sdk/resources.ts";
import { hasEngine } from "../sdk/run.ts";
import { contentOfOutput } from "../sdk/values.ts";

interface ProviderSettings extends KubeconfigSource {
  renderYamlToDirectory?: string;
  upsertExistingObjects?: string | boolean;
}

const settingNames = ["kubeconfig", "context", "cluster", "renderYamlToDirectory", "upsertExistingObjects"];

/** Of the default provider, where there is no other. */
async function settingsOf(provider: pulumi.ProviderResource | undefined): Promise<ProviderSettings> {
  const read = (key: string) => {
    if (provider) return providerArgument(provider, key);
    const configured = new pulumi.Config("kubernetes").getSecret(key);
    return configured && contentOfOutput(configured);
  };
  const entries = await Promise.all(settingNames.map(async (key) => [key, await read(key)]));
  return Object.fromEntries(entries) as ProviderSettings;
}

export const readKubeconfig = (source: KubeconfigSource): Promise<Kubeconfig> =>
  loadKubeconfig(source).catch(({ message }: Error) => refuse(refusalText("kubeconfig", "cluster", message)));

export type Connection =
  /** `upserts` says whether the provider can create an object that exists. */
  | { api: Api; upserts: boolean }
  /** The cluster is still to be made, or the provider only writes files. */
  | { lacking: "cluster" }
  | { lacking: "credentials" };

export async function connect(provider: pulumi.ProviderResource | undefined): Promise<Connection> {
  // A test under mocks must not reach the cluster in its author's kubeconfig.
  if (!hasEngine()) return { lacking: "credentials" };
  const settings = await settingsOf(provider);
  if (settings.renderYamlToDirectory || pulumi.containsUnknowns(settings)) return { lacking: "cluster" };
  const config = await readKubeconfig(settings);
  const server = config.getCurrentCluster()?.server;
  if (!server) return { lacking: "credentials" };
  const upserts = String(settings.upsertExistingObjects ?? process.env.PULUMI_K8S_UPSERT_EXISTING_OBJECTS) === "true";
  return { api: apiOf(config, server), upserts };
}
