export type Family = "gaudi" | "xpu" | "qaic" | "cpu";

/** What an engine gets out of a card. dev/calibration/fit.ts fits these to published runs. */
export interface Efficiency {
  /** Shares of the card's published rates: for arithmetic, for reading weights and the KV cache, and between cards. */
  compute: number;
  weights: number;
  cache: number;
  link: number;
  /** What each layer takes to launch, whatever it computes. */
  layerMicroseconds: number;
}

export interface Accelerator {
  title: string;
  family: Family;
  /** What an engine can use of one card, which is less than its label says. */
  memoryGiB: number;
  /** Peak memory bandwidth and dense BF16 rate, for estimates only. Absent where no source gives one. */
  bandwidthGBs?: number;
  bf16Tflops?: number;
  /** Where FP8 is quicker. */
  fp8Tflops?: number;
  /** The rate from one card to another of its node. In a mesh, a card has that rate to each of the others at once. */
  link?: { GBs: number; mesh?: boolean };
  efficiency?: Efficiency;
  /** The card whose efficiency it is taken to have, where no run of its own is published. */
  efficiencyOf?: string;
  /** The extended resource that the card's device plugin advertises. */
  resource?: string;
  /** Gaudi and DL2q servers hold eight cards. XPU hosts have no usual shape, so the default is the least. */
  cardsPerNode: number;
  /** PCI device ids, which keep integrated GPUs out of the pool. */
  pciIds?: readonly string[];
  /** Tensor parallelism is reported to hang or fault on Arc cards (vllm-project/vllm, issues 50545 and 41663). */
  fragileCollectives?: boolean;
  /** vLLM's attention kernels for XPU are built for Max and for Xe2 and later (vllm-xpu-kernels, issue 92). */
  lacksVllmKernels?: boolean;
}

// prettier-ignore
const fitted = {
  gaudi3: { compute: 0.5, weights: 0.66, cache: 0.61, link: 0.83, layerMicroseconds: 75 },
  gaudi2: { compute: 0.78, weights: 0.63, cache: 0.55, link: 0.77, layerMicroseconds: 92 },
  b60: { compute: 0.33, weights: 0.85, cache: 0.85, link: 0.24, layerMicroseconds: 230 },
};
// A Gaudi has three Ethernet ports to each other card: of 100 Gb/s on Gaudi 2, and 200 on Gaudi 3. A B60 has PCIe 5 x8.
const onGaudi2 = { fp8Tflops: 865, link: { GBs: 37.5, mesh: true }, efficiency: fitted.gaudi2 };
const onGaudi3 = { link: { GBs: 75, mesh: true }, efficiency: fitted.gaudi3 };
const onB60 = { link: { GBs: 32 }, efficiency: fitted.b60 };
const likeB60 = { ...onB60, efficiencyOf: "Arc Pro B60" };

const gaudi = { family: "gaudi", resource: "habana.ai/gaudi", cardsPerNode: 8 } as const;
const arc = { family: "xpu", resource: "gpu.intel.com/xe", cardsPerNode: 1, fragileCollectives: true } as const;
const dataCenterGpu = { family: "xpu", resource: "gpu.intel.com/i915", cardsPerNode: 1 } as const;

// Ids and kernel drivers: Intel's device plugin and resource driver sources. Usable memory is logged for Gaudi 2
// (94.62 of 96, vllm-gaudi's docs) and B70 (30.3 of 32, vLLM pull 53990). The other Gaudi and XPU rows apply the
// same share to their label. An Arc's BF16 rate is half of its published INT8 rate.
// prettier-ignore
const table = {
  gaudi1: { ...gaudi, title: "Gaudi 1", memoryGiB: 31.5 },
  gaudi2: { ...gaudi, ...onGaudi2, title: "Gaudi 2", memoryGiB: 94.62, bandwidthGBs: 2460, bf16Tflops: 432 },
  gaudi3: { ...gaudi, ...onGaudi3, title: "Gaudi 3", memoryGiB: 126.2, bandwidthGBs: 3700, bf16Tflops: 1677 },
  b50: { ...arc, ...likeB60, title: "Arc Pro B50", memoryGiB: 15.1, bandwidthGBs: 224, bf16Tflops: 85, pciIds: ["0xe212"] },
  b60: { ...arc, ...onB60, title: "Arc Pro B60", memoryGiB: 22.7, bandwidthGBs: 456, bf16Tflops: 98.3, pciIds: ["0xe211"] },
  b65: { ...arc, ...likeB60, title: "Arc Pro B65", memoryGiB: 30.3, bandwidthGBs: 608, bf16Tflops: 98.3, pciIds: ["0xe222"] },
  b70: { ...arc, ...likeB60, title: "Arc Pro B70", memoryGiB: 30.3, bandwidthGBs: 608, bf16Tflops: 183, pciIds: ["0xe223"] },
  b570: { ...arc, ...likeB60, title: "Arc B570", memoryGiB: 9.4, bandwidthGBs: 380, bf16Tflops: 101, pciIds: ["0xe20c"] },
  b580: { ...arc, ...likeB60, title: "Arc B580", memoryGiB: 11.3, bandwidthGBs: 456, bf16Tflops: 116, pciIds: ["0xe20b"] },
  max1100: { ...dataCenterGpu, title: "Max 1100", memoryGiB: 45.4, bandwidthGBs: 1229, pciIds: ["0x0bd9", "0x0bda", "0x0bdb"] },
  // Two 64 GB stacks, which an engine sees as two devices: one rank gets one stack.
  max1550: { ...dataCenterGpu, title: "Max 1550", memoryGiB: 60.6, bandwidthGBs: 1638, pciIds: ["0x0bd5", "0x0bd0", "0x0b69"] },
  flex170: { ...dataCenterGpu, title: "Flex 170", memoryGiB: 15.1, lacksVllmKernels: true, pciIds: ["0x56c0"] },
  "cloud-ai-100": { family: "qaic", title: "Qualcomm Cloud AI 100", memoryGiB: 16, bandwidthGBs: 137, resource: "qualcomm.com/qaic", cardsPerNode: 8 },
  cpu: { family: "cpu", title: "CPU", memoryGiB: 0, cardsPerNode: 0 },
} satisfies Record<string, Accelerator>;

export type AcceleratorName = keyof typeof table;
export const accelerators: Record<AcceleratorName, Accelerator> = table;
export const acceleratorNames = Object.keys(table) as AcceleratorName[];
