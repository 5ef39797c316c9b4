// What the endpoint's pod, its configuration and its neighbours agree on.
import { httpPort } from "../../release/contract.ts";
import { componentLabels } from "../labels.ts";

const MiB = 2 ** 20;

export const endpointName = "tandem-endpoint";
/** The Service of its metrics. */
export const endpointMetricsName = `${endpointName}-metrics`;
export const endpointKeysName = `${endpointName}-keys`;
/** A label that no stranger's pod has. */
export const endpointLabel = "tandem/endpoint";
export const endpointLabels = { ...componentLabels("endpoint"), [endpointLabel]: "true" };

export const endpointPorts = { http: httpPort, https: 8443, metrics: 8080 } as const;
export const endpointFolders = { config: "/etc/tandem", keys: "/etc/tandem-keys", tls: "/etc/tandem-tls" } as const;

/** A body is held whole, and copied once to be read. Those that are not small share the room, and wait for it. */
export const bodyBytes = { largest: 32 * MiB, small: MiB / 16, room: 128 * MiB };
export const mostConnections = 2000;
export const endpointMemory = "1Gi";

/** How often the autoscaler asks whether a graph is wanted. */
export const pollSeconds = 5;

/** The key of a team's key in the endpoint's Secret. */
export const teamKeyEntry = (team: string, key: string): string => `key.${team}.${key}`;
