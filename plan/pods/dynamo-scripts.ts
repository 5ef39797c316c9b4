// The Python that adds Dynamo to a maker's vLLM image.

/** Fails where a pod could not start. With the argument `nixl`, it loads NIXL after PyTorch, as a worker does. */
export const checkDynamo = `
import os, sys

# No card or adapter is at hand.
os.environ["UCX_TLS"] = "tcp"

import dynamo.frontend.main

if sys.argv[1:] == ["nixl"]:
    import torch
    from nixl._api import nixl_agent, nixl_agent_config
    if "UCX" not in nixl_agent("check", nixl_agent_config(backends=["UCX"])).backends:
        sys.exit("NIXL cannot start UCX.")
`;

export interface WheelsOrder {
  /** The minor releases that the image must hold. */
  python: string;
  vllm: string;
  /** Lines of a requirements file, each with one hash. */
  requirements: string[];
  /** pip's flags that say where the wheels are, and that place as a message names it. */
  source: { flags: string[]; title: string };
  /** Keeps the wheels, each in a folder that is named after its hash. */
  cache: string;
  /** Gets the packages. */
  target: string;
}

// A cache keeps wheels, not packages: other pods can write to it, and a wheel is held to its hash each time that it is
// used. pip runs isolated, as the XPU image names an extra index that a closed cluster cannot reach.
/** Its arguments are a `WheelsOrder`, and then a script that proves the result, with that script's arguments. */
export const addDynamo = `
import fcntl, hashlib, importlib.metadata, json, os, pathlib, platform, shutil, subprocess, sys, tempfile
order, check = json.loads(sys.argv[1]), sys.argv[2:]
cache, target = pathlib.Path(order["cache"]), pathlib.Path(order["target"])
own_image = "set image to one that holds Dynamo (docs/images.md)."

def minor_release(package):
    try:
        return ".".join(importlib.metadata.version(package).split(".")[:2])
    except importlib.metadata.PackageNotFoundError:
        return "none"

def check_image():
    for what, found, wanted in [
        ("processor", platform.machine(), "x86_64"),
        ("Python", "%d.%d" % sys.version_info[:2], order["python"]),
        ("vLLM", minor_release("vllm"), order["vllm"]),
    ]:
        if found != wanted:
            sys.exit(f"Dynamo's wheels are for {what} {wanted}, and this image has {found}.\\n"
                     f"Pin image to the digest of a build with {what} {wanted}, or {own_image}")

def pip(command, requirements, *flags):
    """Returns what pip said if it failed, and otherwise nothing."""
    with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
        listed = pathlib.Path(scratch, "requirements.txt")
        listed.write_text("\\n".join(requirements))
        options = ["--no-deps", "--require-hashes", "--only-binary=:all:", "--no-cache-dir", "--no-input", "--retries=1"]
        result = subprocess.run(
            [sys.executable, "-m", "pip", "--isolated", "--disable-pip-version-check", command, "--quiet", *options, *flags, "-r", listed],
            env={**os.environ, "TMPDIR": scratch}, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    return result.returncode and (result.stdout.strip() or f"pip ended with code {result.returncode}.")

def fetch(requirement):
    """Returns a folder that holds the wheel."""
    name, sha256 = requirement.split(" --hash=sha256:")
    folder = cache / sha256
    if any(hashlib.sha256(wheel.read_bytes()).hexdigest() == sha256 for wheel in folder.glob("*.whl")):
        return folder
    source = order["source"]["title"]
    print(f"Downloading {name} from {source}", flush=True)
    failure = pip("download", [requirement], *order["source"]["flags"], f"--dest={folder}")
    if failure and "DO NOT MATCH THE HASHES" in failure:
        sys.exit(f"The wheel of {name} in {source} is not the one that its maker published: its SHA-256 is not {sha256}.\\n"
                 "Put the maker's file there, or change registry.pythonIndex.")
    if failure:
        sys.exit(f"{failure}\\n{name} could not be had from {source}.\\n"
                 f"Set registry.pythonIndex to a mirror or a folder that has it, set httpProxy, or {own_image}")
    return folder

check_image()
os.umask(0o002)
cache.mkdir(parents=True, exist_ok=True)
with open(cache / "tandem.lock", "w") as lock:
    fcntl.flock(lock, fcntl.LOCK_EX)
    links = [f"--find-links={fetch(requirement)}" for requirement in order["requirements"]]

# A pod's steps run again after its node has restarted.
shutil.rmtree(target, ignore_errors=True)
failure = pip("install", order["requirements"], "--no-index", *links, "--no-compile", f"--target={target}")
if failure:
    sys.exit(f"{failure}\\nDynamo could not be installed. Check the node's free disk, or {own_image}")
code = subprocess.run([sys.executable, "-c", *check]).returncode
if code:
    sys.exit(f"Dynamo does not load in this image (exit code {code}). To go on, {own_image}")
`;
