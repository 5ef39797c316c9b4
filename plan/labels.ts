// Which pods are a graph's. In a shared namespace, a stranger's may have the same `app.kubernetes.io` labels.
import { label } from "../release/contract.ts";

export const componentLabels = (component: string, graph?: string): Record<string, string> => ({
  [label.component]: component,
  ...(graph && { [label.graph]: graph }),
});

const alsoWith = (key: string, matchLabels: Record<string, string>) => ({
  matchLabels,
  matchExpressions: [{ key, operator: "Exists" }],
});

/** The labels of the proxy's pods. Its Deployment's selector cannot change, and has only the first two. */
export const proxyLabels = (graph: string): Record<string, string> => ({
  ...componentLabels("proxy", graph),
  "tandem/proxy-of": graph,
});

export const roundLabels = (graph: string): Record<string, string> => ({
  ...componentLabels("round", graph),
  "tandem/round-of": graph,
});

/** The workers and frontends of every generation. */
export const memberPods = (graph: string) => alsoWith(label.generation, { [label.graph]: graph });

/** The release Job's template has no label of Tandem's own, and a new one would run every release again. */
export const releasePods = (graph: string) =>
  alsoWith("batch.kubernetes.io/job-name", componentLabels("release", graph));
