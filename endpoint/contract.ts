// What the plan tells the endpoint's program, and the limits that both know. None of it is secret.

const MiB = 2 ** 20;

/** A body is held whole, so that it can be sent again. Those that are not small share the room, and wait for it. */
export const bodyBytes = { largest: 32 * MiB, small: MiB / 16, room: 128 * MiB };

/** Seconds that an answer may pause, as it does while Gaudi compiles a new shape. */
export const longestPause = 3600;

/** The longest time between two of the autoscaler's looks at the gauges. */
export const pollSeconds = 5;

/** Shorter keys could be guessed. */
export const shortestKey = 16;

/** The name of a key's entry in the endpoint's Secret, and so of its file. */
export const teamKeyEntry = (team: string, key: string): string => `key.${team}.${key}`;

/** The entry that the gate's keys and the teams' cache salts derive from. */
export const gateEntry = "gate";

export interface Capacity {
  /** The requests that one worker runs at once. */
  perWorker: number;
  /** How many workers there are; or, where they scale, the most that there can be. */
  workers: number;
  /** Where they scale: the label selector of their Deployments. */
  selector?: string;
}

export interface GraphPolicy {
  name: string;
  /** Its live Service. */
  host: string;
  port: number;
  /** 0 for a parked graph. */
  weight: number;
  /** The names that its engine answers to. */
  models: string[];
  routes: string[];
  /** The routes on which its engine takes a salt for the prefix cache. */
  saltedRoutes: string[];
  /** Dynamo's frontend outlives its workers. It has some while this path answers 200, with this text. */
  dynamo?: { readyPath: string; readyText: string };
  sleeps: boolean;
  capacity?: Capacity;
}

export interface ModelPolicy {
  name: string;
  /** For an alias: the served name that it stands for. */
  aliasOf?: string;
}

export interface TeamPolicy {
  name: string;
  keys: string[];
  /** Indexes into the policy's models, as names would outgrow a ConfigMap. Absent for a team that has all. */
  models?: number[];
  priority: number;
  requestsPerMinute?: number;
  concurrentRequests?: number;
  tokensPerDay?: number;
}

/** Where the program runs. A test has it on loopback. */
export interface Site {
  /** Default: every address, of IPv4 and of IPv6. */
  host?: string;
  ports: { http: number; https: number; metrics: number };
  folders: { keys: string; serviceAccount: string; tls?: string };
  namespace: string;
  /** How long a Service may go on sending connections to a pod that is stopping. */
  routingDelaySeconds: number;
}

export interface Policy {
  site: Site;
  replicas: number;
  wakeSeconds: number;
  queueSeconds: number;
  corsOrigins: string[];
  graphs: GraphPolicy[];
  models: ModelPolicy[];
  teams: TeamPolicy[];
}
