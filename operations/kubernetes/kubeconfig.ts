// Reads a kubeconfig as the Kubernetes provider does.
import { existsSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, join } from "node:path";
import type { KubeConfig } from "@kubernetes/client-node";
import { UserError } from "../../settings/user-error.ts";
import { kubeConfigClass } from "./library.ts";

/** The provider's settings of these names. */
export interface KubeconfigSource {
  /** A kubeconfig, or a list of paths. */
  kubeconfig?: string;
  context?: string;
  cluster?: string;
}

const lenient = { onInvalidEntry: "filter" } as const;

export async function loadKubeconfig({ kubeconfig, context, cluster }: KubeconfigSource): Promise<KubeConfig> {
  const KubeConfig = await kubeConfigClass();
  const read = (load: (part: KubeConfig) => void) => {
    const part = new KubeConfig();
    try {
      load(part);
    } catch {
      // The parser's own message would quote the file, credentials and all.
      throw new UserError("The kubeconfig is not YAML. Check it with: kubectl config view");
    }
    return part;
  };
  const source = kubeconfig || process.env.KUBECONFIG || join(homedir(), ".kube", "config");
  const parts = /\n|^\s*\{/.test(source)
    ? [read((part) => part.loadFromString(source, lenient))]
    : source
        .split(delimiter)
        .map((file) => file.replace(/^~(?=\/)/, homedir()))
        .filter((file) => existsSync(file) && statSync(file).size > 0)
        .map((file) => read((part) => part.loadFromFile(file, lenient)));

  // Of two entries with one name the first counts, where the library's own merge would refuse both.
  const config = new KubeConfig();
  config.loadFromOptions({
    clusters: parts.flatMap(({ clusters }) => clusters),
    users: parts.flatMap(({ users }) => users),
    contexts: parts.flatMap(({ contexts }) => contexts).map((each) => ({ ...each, cluster: cluster || each.cluster })),
    currentContext: context || parts.find(({ currentContext }) => currentContext)?.currentContext,
  });
  return config;
}

/** Inside a pod, the provider needs no kubeconfig. */
export const isInsideCluster = (config: KubeConfig): boolean =>
  !config.currentContext && process.env.KUBERNETES_SERVICE_HOST !== undefined;
