import { workerImages } from "./worker-images.ts";

/** How one range of Dynamo releases wants to be started. */
export interface DynamoProfile {
  /** The first minor release of the range. */
  from: string;
  /** The flags that make a worker play a role. A role that is absent needs components that Tandem does not run. */
  roleArgs: Readonly<Record<string, readonly string[]>>;
  /** Turns off Dynamo's own choice of connector, which is for CUDA and excludes `--kv-transfer-config`. */
  noDefaultConnectorArgs: readonly string[];
  kvRole: Readonly<Record<string, string>>;
  requestPlane: "nats" | "tcp";
  migrationOn: "worker" | "frontend";
  /** Makes the frontend refuse a request rather than serve it without a prefill worker. */
  disaggregatedFrontendArgs: readonly string[];
  /** Whether the frontend gets the tokenizer from the workers, instead of fetching it itself. */
  workersServeMetadata: boolean;
  /** Flags that stop a worker of this range at start. */
  removedFlags: readonly string[];
}

const mode = (name: string) => ["--disaggregation-mode", name];

const early: DynamoProfile = {
  from: "0.7",
  roleArgs: { worker: [], prefill: ["--is-prefill-worker"], decode: ["--is-decode-worker"] },
  noDefaultConnectorArgs: ["--connector", "none"],
  kvRole: { prefill: "kv_both", decode: "kv_both" },
  requestPlane: "nats",
  migrationOn: "worker",
  disaggregatedFrontendArgs: ["--enforce-disagg"],
  workersServeMetadata: false,
  removedFlags: [],
};
const middle: DynamoProfile = {
  ...early,
  from: "1.0",
  roleArgs: { worker: [], prefill: mode("prefill"), decode: mode("decode") },
  noDefaultConnectorArgs: [],
  requestPlane: "tcp",
  migrationOn: "frontend",
  disaggregatedFrontendArgs: [],
  removedFlags: ["--connector", "--migration-limit", "--store-kv"],
};
const current: DynamoProfile = {
  ...middle,
  from: "1.4",
  roleArgs: { ...middle.roleArgs, encode: mode("encode") },
  kvRole: { prefill: "kv_producer", decode: "kv_consumer" },
  workersServeMetadata: true,
  removedFlags: [
    ...middle.removedFlags,
    ...["--is-prefill-worker", "--is-decode-worker"],
    ...["--multimodal-worker", "--multimodal-encode-worker", "--multimodal-decode-worker"],
  ],
};

/** Oldest first. Sources: Dynamo's deprecation ledger, and the parsers in its 0.7.1, 0.9.1, 1.0.1 and 1.4.2 wheels. */
export const dynamoProfiles = [early, middle, current] as const;

/** The first release with a feature that does not follow the profiles' boundaries. */
export const dynamoSince = {
  // 0.7 refuses --kv-transfer-config, and its own NIXL setting cannot name a buffer device.
  transferConfig: "0.8",
  servedName: "0.8",
  kubernetesDiscovery: "0.8",
  lora: "0.8",
  headless: "1.0",
  transferCounter: "1.0",
  loadRouters: "1.1",
  // NIXL's handshake covers the hybrid cache manager, which a connector that lacks support for it turns off.
  offloadOnOneRole: "1.4",
  readyRoute: "1.6",
};

/** The vLLM that each minor release pins. The last row is the newest release that Tandem knows. */
export const dynamoReleases: Readonly<Record<string, string>> = {
  "0.7": "0.11.0",
  "0.8": "0.12.0",
  "0.9": "0.14.1",
  "1.0": "0.16.0",
  "1.1": "0.19.0",
  "1.2": "0.20.1",
  "1.3": "0.23.0",
  "1.4": "0.26.0",
  "1.5": "0.28.0",
  "1.6": "0.31.0",
  "1.7": "0.33.0",
};

/** The Gaudi software that each vllm-gaudi release is built on (its Dockerfile and release notes). */
export const gaudiReleases: Readonly<Record<string, { software: string; pytorch: string }>> = {
  "0.14.1": { software: "1.23.0", pytorch: "2.9.0" },
  "0.16.0": { software: "1.23.0", pytorch: "2.9.0" },
  "0.19.0": { software: "1.24.0", pytorch: "2.10.0" },
  "0.24.0": { software: "1.24.1", pytorch: "2.11.0" },
  "0.26.0": { software: "1.24.1", pytorch: "2.11.0" },
  "0.30.0": { software: "1.24.2", pytorch: "2.13" },
  "0.33.0": { software: "1.24.3", pytorch: "2.14.1" },
};

/** The newest published Dynamo whose vLLM has a vllm-gaudi of the same number, so that every card can run it. */
export const workerImagePins = workerImages.gaudi;

/** What a worker fills with zeros to receive an encoder's embeddings (common/multimodal/embedding_transfer.py). */
export const embeddingBufferGiB = 8;

/** Until this vLLM, an XPU worker starts oneCCL even for one card (v1/worker/xpu_worker.py). */
export const xpuSkipsCollectivesSince = "0.29";

/** The first vLLM with `--shutdown-timeout` (vllm-project/vllm, pull 36666). An older one stops at start on it. */
export const vllmDrainsSince = "0.18";

/** Published images that run `vllm serve`, with nothing to build. */
export const vllmImages: Readonly<Record<string, string>> = {
  // Not 0.26.0, on which models like Qwen3.5 fail to compile (vllm-gaudi, issue 1734). Intel has no other tag for it.
  gaudi: "vault.habana.ai/gaudi-docker/1.24.1/ubuntu24.04/habanalabs/vllm-0.24.0-ptupstream-2.11.0:latest",
  xpu: workerImages.xpu.image,
  cpu: workerImages.cpu.image,
};

/** Intel's images for nodes with later Gaudi software than that of the default one, by its version. */
export const laterGaudiImages: Readonly<Record<string, string>> = {
  "1.24.2": "vault.habana.ai/gaudi-docker/1.24.2/ubuntu24.04/habanalabs/vllm-0.30.0-ptupstream-2.13.0:1.24.2-481",
};
