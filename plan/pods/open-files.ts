// Under containerd 2, a process may open 1,024 files until it asks for more. A Dynamo worker has a socket for each
// request and never asks, so at about 1,000 requests it stops answering its probes, and is restarted with all of them.
import { literal } from "../env.ts";
import type { Launch } from "../types/engines.ts";
import type { GraphShape } from "../types/graphs.ts";
import type { Container } from "../types/pods.ts";

// The limit that vLLM's own server asks for.
const openFiles = 65_535;

// The pod's containers share their processes, so the engine is not process 1. A hook that fails would end the container.
const raiseLimits = `
import os, resource
for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):
    try:
        soft, hard = resource.prlimit(pid, resource.RLIMIT_NOFILE)
        resource.prlimit(pid, resource.RLIMIT_NOFILE, (max(soft, min(hard, ${openFiles})), hard))
    except (OSError, ValueError):
        pass
`;

/** The hook that raises the limit. It needs Python, which only a command of Python's shows the image to have. */
export function openFilesHook({ dynamo }: GraphShape, { command }: Launch): Container["lifecycle"] {
  if (!dynamo || command[0] !== "python3") return undefined;
  return { postStart: { exec: { command: ["python3", "-IS", "-c", literal(raiseLimits)] } } };
}
