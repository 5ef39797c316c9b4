// What the plan tells the gate to ask.

/** The questions for a graph that speaks OpenAI's API. */
export interface ModelGate {
  kind: "model";
  model: string;
  /** Other names that must answer, such as LoRA adapters. */
  adapters: string[];
  /** Whether to send a picture too, which is the only way to reach an encode worker. */
  picture: boolean;
  /** Whether Dynamo's workers stand behind the entry, with counters that show who took part. */
  countsWorkers: boolean;
  /** Whether each decode worker must show that its KV cache came from prefill. */
  kvTransfer: boolean;
}

/** The question for a user's own server. */
export interface RouteGate {
  kind: "route";
  path: string;
  body?: string;
  expect?: string;
}

export type Gate = ModelGate | RouteGate;
