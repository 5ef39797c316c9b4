// Loads the part of Kubernetes' client that reads a kubeconfig.
import module from "node:module";
import type { KubeConfig } from "@kubernetes/client-node";

/** The reader takes two names from the index of 900 generated modules. This leads it to the two that hold them. */
const shortCut: module.ResolveHookSync = (specifier, context, next) => {
  if (specifier !== "./gen/index.js" || !context.parentURL?.endsWith("/client-node/dist/config.js"))
    return next(specifier, context);
  const source = ["./gen/configuration.js", "./gen/servers.js"]
    .map((file) => `export * from ${JSON.stringify(new URL(file, context.parentURL))};`)
    .join("");
  return { url: `data:text/javascript,${encodeURIComponent(source)}`, shortCircuit: true };
};

async function load(): Promise<typeof KubeConfig> {
  const hooks = module.registerHooks({ resolve: shortCut });
  const reader = await import("@kubernetes/client-node/dist/config.js").finally(() => hooks.deregister());
  return reader.KubeConfig;
}

let loaded: Promise<typeof KubeConfig> | undefined;

export const kubeConfigClass = (): Promise<typeof KubeConfig> => (loaded ??= load());
