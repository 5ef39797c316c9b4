// Nobody publishes Dynamo for Intel's cards. These are the makers' vLLM images, and the wheels that make each a Dynamo
// worker. Dynamo's other requirements are in the images already, or are never loaded: test/images holds that.
import type { Family } from "./accelerators.ts";

/** One file on the Python package index, for x86-64. */
export interface Wheel {
  name: string;
  version: string;
  sha256: string;
}

export interface WorkerImage {
  image: string;
  /** The versions that the image holds. The wheels were chosen for them. */
  python: string;
  vllm: string;
  /** The folders of the image's own PYTHONPATH that its programs need. */
  pythonPath: readonly string[];
  /** The release of Dynamo that pins the image's vLLM. */
  dynamo: string;
  dynamoWheels: readonly Wheel[];
  nixl: string;
  /** Empty where the image has a NIXL of its own, built for its cards. */
  nixlWheels: readonly Wheel[];
}

const wheel = (name: string, version: string, sha256: string): Wheel => ({ name, version, sha256 });

const onVllm31 = {
  python: "3.12",
  vllm: "0.31.0",
  pythonPath: [],
  dynamo: "1.6.1",
  dynamoWheels: [
    wheel("ai-dynamo", "1.6.1", "83f768730104cbbc84029bf436025706632735173933adbb650b99c746517b70"),
    wheel("ai-dynamo-runtime", "1.6.1", "3683cafe88ededdff29c9ae6f651367eac33153487ff84e205082483cd6b3095"),
    // The worker imports it, and vLLM does not require it.
    wheel("redis", "8.1.0", "a4fe1aac3d3b3cc791d4b3d5931c5a956045dc951ee74d1c913ee3ac4d2ee9fb"),
  ],
};

// Sources: vllm-gaudi 0.26.0, .cd/Dockerfile.ubuntu.pytorch.vllm; vLLM 0.31.0, docker/Dockerfile.xpu and .cpu.
// Despite its name, nixl-cu12 moves host memory without CUDA.
export const workerImages = {
  gaudi: {
    // Intel versions this image by its path, and has no other tag for it.
    image: "vault.habana.ai/gaudi-docker/1.24.1/ubuntu24.04/habanalabs/vllm-0.26.0-ptupstream-2.11.0:latest",
    python: "3.12",
    vllm: "0.26.0",
    // The image also lists /root, on which pip fails for any other user.
    pythonPath: ["/usr/lib/habanalabs/"],
    dynamo: "1.4.2",
    dynamoWheels: [
      wheel("ai-dynamo", "1.4.2", "02b3d386b71c0830254ab0878602b5ea77246cedcd731d0078e863cd4b0dabd2"),
      wheel("ai-dynamo-runtime", "1.4.2", "1d0a62998f5d182c7ff7819f9d7d451bbe4c6f7a063f2ff7af662fa0e86e98b9"),
    ],
    nixl: "1.3.2",
    nixlWheels: [
      wheel("nixl", "1.3.2", "4324569b19aaf6e16d9d7b27ef1965a2e36a170fb66c6d1b6597a76bf4761cbe"),
      wheel("nixl-cu12", "1.3.2", "ef8ccdffcd54978e8a799de59287efcb3af0b7ba3bf02e04bc4df4c842f1f569"),
    ],
  },
  xpu: { ...onVllm31, image: "docker.io/vllm/vllm-openai-xpu:v0.31.0", nixl: "1.3.2", nixlWheels: [] },
  cpu: {
    ...onVllm31,
    image: "docker.io/vllm/vllm-openai-cpu:v0.31.0",
    nixl: "1.4.1",
    nixlWheels: [
      wheel("nixl", "1.4.1", "40168c1fd9e6b77761d9e0f9225bd616cc3e48c75a9592fff488745ca33244df"),
      wheel("nixl-cu12", "1.4.1", "bc3d4f99c85375c7836beef3736f038473c183aca16cb115131c61eb7240ba33"),
    ],
  },
} as const satisfies Partial<Record<Family, WorkerImage>>;

export type WorkerFamily = keyof typeof workerImages;

export const workerImageFor = (family: Family): WorkerImage | undefined =>
  family === "qaic" ? undefined : workerImages[family];

/** Only such a NIXL moves a card's own memory. The published wheels move the host's. */
export const hasOwnNixl = (image: WorkerImage | undefined): boolean => image?.nixlWheels.length === 0;

/** All that a worker adds to its image. */
export const wheelsOf = ({ dynamoWheels, nixlWheels }: WorkerImage): Wheel[] => [...dynamoWheels, ...nixlWheels];

/** A line of a requirements file that pip checks. */
export const requirementOf = ({ name, version, sha256 }: Wheel): string =>
  `${name}==${version} --hash=sha256:${sha256}`;
