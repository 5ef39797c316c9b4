import type { Family } from "./accelerators.ts";

type Env = Readonly<Record<string, string>>;

/** One way to move the KV cache from prefill to decode. */
export interface Transfer {
  bufferDevice: string;
  /** Must agree with the buffer device. */
  env: Env;
  /** Suits the usual network; a stack may override it. */
  tunables: Env;
}

/** What a worker needs on every card of one maker's line. */
export interface FamilyFacts {
  title: string;
  blockSize: number;
  /** The device files of a card, as a glob. */
  devices?: string;
  /** Capabilities take effect only for root, so a worker that needs any runs as root with no others. */
  capabilities: readonly string[];
  /** The DeviceClass of the family's DRA driver. */
  deviceClass?: string;
  env: Env;
  tunables: Env;
  transfer: { host?: Transfer; direct?: Transfer };
  /**
   * How long prefill holds a KV cache for a decode worker that is silent, as one is while it compiles. Decode reads the
   * blocks even when they have gone to another request, so vLLM's 30 s are too few. A dead worker ties them up as long.
   */
  kvLeaseSeconds?: number;
}

const overTcp = { UCX_TLS: "tcp" };
const hostBuffer = { bufferDevice: "cpu", env: {}, tunables: overTcp };

// Sources: vllm-gaudi's .cd/ and tests/unit_tests/run_accuracy_test.sh; Dynamo's examples/backends/vllm/launch/xpu/.
export const families: Record<Family, FamilyFacts> = {
  gaudi: {
    title: "Gaudi",
    blockSize: 128,
    devices: "/dev/accel/accel*",
    capabilities: ["SYS_NICE"],
    deviceClass: "gaudi.intel.com",
    kvLeaseSeconds: 600,
    env: {},
    tunables: {
      HABANA_LOGS: "/home/tandem/habana_logs",
      OMPI_MCA_btl_vader_single_copy_mechanism: "none",
      VLLM_WORKER_MULTIPROC_METHOD: "spawn",
    },
    transfer: {
      host: { ...hostBuffer, env: { VLLM_NIXL_DEVICE_TO_DEVICE: "false" } },
      direct: {
        bufferDevice: "hpu",
        env: { VLLM_NIXL_DEVICE_TO_DEVICE: "true" },
        tunables: { UCX_TLS: "gaudi_gdr,ib,rc,ud", UCX_MEMTYPE_CACHE: "0" },
      },
    },
  },
  xpu: {
    title: "XPU",
    blockSize: 64,
    devices: "/dev/dri/renderD*",
    capabilities: [],
    deviceClass: "gpu.intel.com",
    kvLeaseSeconds: 120,
    env: { VLLM_TARGET_DEVICE: "xpu" },
    tunables: { VLLM_WORKER_MULTIPROC_METHOD: "spawn" },
    transfer: {
      host: hostBuffer,
      direct: { bufferDevice: "xpu", env: {}, tunables: { UCX_TLS: "ib,rc,ze_copy", UCX_MEMTYPE_CACHE: "0" } },
    },
  },
  qaic: {
    title: "Cloud AI 100",
    blockSize: 16,
    devices: "/dev/accel/accel*",
    capabilities: [],
    env: {},
    tunables: {},
    transfer: {},
  },
  cpu: {
    title: "CPU",
    blockSize: 128,
    capabilities: [],
    env: {},
    tunables: {},
    transfer: { host: hostBuffer },
    kvLeaseSeconds: 120,
  },
};
