// What a running pod sees of its node. The probe only reads, with the Python of the pod's own image.

export interface PodFacts {
  /** By the name of a Python package. */
  versions: Record<string, string>;
  /** The variables of vllm-gaudi's defragmenter that are set, by the image or by the pod. */
  env: Record<string, string>;
  /** Folders on PYTHONPATH that the pod's user cannot read. */
  closedFolders: string[];
  /** Links in /dev/dri/by-path to GPUs that do not open; null where there is no such folder. */
  foreignGpus: string[] | null;
  /** Whether seccomp allows pidfd_getfd. */
  sharesHandles: boolean;
  /** The version of the node's Gaudi driver, or nothing. */
  gaudiDriver: string;
  /** Network interfaces that are up, besides those that Kubernetes and Multus give. */
  otherInterfaces: string[];
  /** `addressed` means that the port has a GID in this pod. */
  rdmaPorts: { name: string; ethernet: boolean; active: boolean; addressed: boolean }[];
  /** Host memory that the container holds and the kernel cannot take back. */
  heldGiB: number;
}

/** Prints a `PodFacts`. Its argument is the root of the file system. */
export const probe = `
import ctypes, importlib.metadata, json, os, pathlib, re, sys
root = pathlib.Path(sys.argv[1])

def attempt(action, otherwise):
    try:
        return action()
    except (OSError, importlib.metadata.PackageNotFoundError):
        return otherwise

def read(path):
    return attempt(lambda: path.read_text().strip(), "")

def opens(path):
    return attempt(lambda: os.close(os.open(path, os.O_RDWR)) is None, False)

def shares_handles():
    # Not every build of Python has os.pidfd_open.
    call, pidfd_open, pidfd_getfd = ctypes.CDLL(None).syscall, 434, 438
    return call(pidfd_getfd, call(pidfd_open, os.getpid(), 0), 1, 0) >= 0

versions = {name: attempt(lambda: importlib.metadata.version(name), "") for name in ["ai-dynamo", "vllm", "nixl"]}
links = root / "dev/dri/by-path"
memory = dict(line.split() for line in read(root / "sys/fs/cgroup/memory.stat").splitlines())
print(json.dumps({
    "versions": {name: version for name, version in versions.items() if version},
    "env": {name: os.environ[name] for name in ["VLLM_CONTIGUOUS_PA", "VLLM_DEFRAG", "VLLM_PREFIX_CACHING"] if name in os.environ},
    "closedFolders": [path for path in os.environ.get("PYTHONPATH", "").split(":") if os.path.isdir(path) and not os.access(path, os.R_OK | os.X_OK)],
    "foreignGpus": [link.name for link in sorted(links.iterdir()) if link.name.endswith("-render") and not opens(link)] if links.is_dir() else None,
    "sharesHandles": attempt(shares_handles, False),
    "gaudiDriver": read(root / "sys/module/habanalabs/version"),
    "otherInterfaces": [path.name for path in sorted(root.glob("sys/class/net/*")) if not re.fullmatch(r"lo|eth0|net\\d+", path.name) and read(path / "operstate") == "up"],
    "rdmaPorts": [{
        "name": port.parent.parent.name,
        "ethernet": read(port / "link_layer") == "Ethernet",
        "active": read(port / "state").endswith("ACTIVE"),
        "addressed": any(read(gid).strip("0:") for gid in port.glob("gids/*")),
    } for port in sorted(root.glob("sys/class/infiniband/*/ports/*")) if not port.parent.parent.name.startswith(("hbl_", "hlib_"))],
    "heldGiB": (int(memory.get("anon", 0)) + int(memory.get("shmem", 0))) / 2**30,
}))
`;
