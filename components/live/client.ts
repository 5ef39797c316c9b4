// The Kubernetes API, with the very credentials that a component's provider has.
import * as pulumi from "@pulumi/pulumi";
import { apiOf } from "../../operations/kubernetes/api.ts";
import { type Kubeconfig, type KubeconfigSource, loadKubeconfig } from "../../operations/kubernetes/kubeconfig.ts";
import type { Api } from "../../release/api.ts";
import { hasEngine } from "../engine.ts";
import { refusalText, refuse } from "../refuse.ts";

type ProviderSettings = KubeconfigSource & { renderYamlToDirectory?: string };

/** In a preview, only this way in tells an output that was never set from one that is not known yet. */
interface ProviderOutput {
  promise(withUnknowns: true): Promise<string | undefined>;
}

async function settingsOf(provider: pulumi.ProviderResource | undefined): Promise<ProviderSettings> {
  // A provider has an output for each input, although its type declares none.
  const outputs = provider as Record<string, ProviderOutput | undefined> | undefined;
  const defaults = new pulumi.Config("kubernetes");
  const entries = ["kubeconfig", "context", "cluster", "renderYamlToDirectory"].map(async (key) => {
    const output = outputs ? outputs[key] : (defaults.getSecret(key) as ProviderOutput | undefined);
    return [key, await output?.promise(true)];
  });
  return Object.fromEntries(await Promise.all(entries)) as ProviderSettings;
}

export const readKubeconfig = (source: KubeconfigSource): Promise<Kubeconfig> =>
  loadKubeconfig(source).catch(({ message }: Error) => refuse(refusalText("kubeconfig", "cluster", message)));

export type Connection =
  | { api: Api }
  /** The cluster is still to be made, or the provider only writes files. */
  | { lacking: "cluster" }
  | { lacking: "credentials" }
  | { lacking: "answer"; cause: string };

export async function connect(provider: pulumi.ProviderResource | undefined): Promise<Connection> {
  if (!hasEngine()) return { lacking: "credentials" };
  const settings = await settingsOf(provider);
  if (settings.renderYamlToDirectory || pulumi.containsUnknowns(settings)) return { lacking: "cluster" };
  const config = await readKubeconfig(settings);
  const server = config.getCurrentCluster()?.server;
  if (!server) return { lacking: "credentials" };
  const api = apiOf(config, server);
  // Any user may ask this. Alone, so that a credential plugin runs once.
  return api("GET", "/api").then(
    () => ({ api }),
    (error: Error) => ({ lacking: "answer", cause: error.message.slice(0, 300) }),
  );
}
