// What the endpoint's pod and its neighbours agree on.
import { httpPort } from "../../release/contract.ts";
import { componentLabels } from "../labels.ts";

export const endpointName = "tandem-endpoint";
/** The Service of its metrics. */
export const endpointMetricsName = `${endpointName}-metrics`;
export const endpointKeysName = `${endpointName}-keys`;
/** A label that no stranger's pod has. */
export const endpointLabel = "tandem/endpoint";
export const endpointLabels = { ...componentLabels("endpoint"), [endpointLabel]: "true" };

export const endpointPorts = { http: httpPort, https: 8443, metrics: 8080 } as const;
export const endpointFolders = {
  program: "/endpoint",
  policy: "/etc/tandem",
  keys: "/etc/tandem-keys",
  tls: "/etc/tandem-tls",
} as const;
export const policyFile = "policy.json";
export const endpointMemory = "1Gi";
