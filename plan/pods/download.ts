// The step that downloads a model from the Hub, at one commit for all the pods of a generation.
import { downloadStep } from "../../release/contract.ts";
import { commitVariable } from "../engines/revision.ts";
import { isUnder } from "../names.ts";
import { listed, mainOf } from "../pools/host-memory.ts";
import type { Container, PodTemplate } from "../types/pods.ts";

/**
 * Under `root`, `hub` holds the files of every commit, so a file that two commits share is downloaded once. Dynamo's
 * loader always asks for the main branch, so each commit also has a cache of links, `commits/SHA`, in which main is that
 * commit. The pod's HF_HUB_CACHE becomes a link to that cache.
 */
export const downloadScript = `
import fcntl, os, re, sys
from pathlib import Path
model, revision, wanted, root, earlier_cache, report = sys.argv[1:]
os.umask(0o002)
folder = "models--" + model.replace("/", "--")
cache = Path(earlier_cache) if Path(earlier_cache, folder).is_dir() else Path(root, "hub")
repo = cache / folder
repo.mkdir(parents=True, exist_ok=True)

def ask_hub(revision):
    """The revision's commit; or None where the Hub gives no answer and the cache can stand in."""
    from huggingface_hub import HfApi
    try:
        return HfApi().model_info(model, revision=revision, timeout=30).sha
    except Exception as error:
        if not (repo / "refs" / revision).is_file() and not (repo / "snapshots" / revision).is_dir():
            raise
        print(f"The Hub gave no answer, so the cached {revision} is used: {error}", file=sys.stderr)

def write(path, text):
    if not path.exists() or path.read_text() != text:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)

def link(path, target):
    try:
        path.symlink_to(target)
    except FileExistsError:
        pass

commit = os.environ.get("${commitVariable}") or revision
if not re.fullmatch("[0-9a-f]{40}", commit):
    commit = ask_hub(revision) or (repo / "refs" / revision).read_text().strip()
view = Path(root, "commits", commit)

# The lock makes pods that share the cache download once.
with open(repo / "tandem.lock", "w") as lock:
    fcntl.flock(lock, fcntl.LOCK_EX)
    done = repo / f"tandem-{commit}-{wanted}.done"
    if not done.exists() and ask_hub(commit):
        from huggingface_hub import snapshot_download
        skip = ["original/*", "metal/*", "onnx/*", "*.gguf", "*.h5", "*.msgpack"]
        if wanted == "tokenizer":
            skip += ["*.safetensors", "*.bin", "*.pt", "*.pth"]
        snapshot_download(model, revision=commit, cache_dir=cache, ignore_patterns=skip)
        if revision != commit:
            write(repo / "refs" / revision, commit)
        done.touch()
    write(view / folder / "refs" / "main", commit)
    for part in "blobs", "snapshots":
        (repo / part).mkdir(exist_ok=True)
        link(view / folder / part, repo / part)
    # The cache may hold more that the engine loads, such as a draft model.
    for other in cache.glob("models--*"):
        link(view / other.name, other)

own = Path(os.environ["HF_HUB_CACHE"])
own.unlink(missing_ok=True)
own.symlink_to(view)
Path(report).write_text(commit)
`;

// The variables by which huggingface_hub reaches the Hub, less those that place its files.
const hubAccess = /^(HF_(?!HOME$|HUB_CACHE$)|HUGGING_?FACE_|SSL_CERT_)|_(PROXY|CA_BUNDLE)$/i;

function withAccessOf(main: Container, step: Container): Container {
  const access = listed(main.env).filter(({ name }) => hubAccess.test(String(name)));
  const own = listed(step.env).filter(({ name }) => !access.some((variable) => variable.name === name));
  const mounts = listed(step.volumeMounts);
  // A variable may name a file, such as a certificate, that a `pod` patch has mounted.
  const named = listed(main.volumeMounts).filter(
    ({ mountPath }) =>
      access.some(({ value }) => value && isUnder(value, mountPath)) &&
      !mounts.some((mount) => mount.mountPath === mountPath),
  );
  const envFrom = step.envFrom ?? main.envFrom;
  return { ...step, env: [...own, ...access], ...(envFrom && { envFrom }), volumeMounts: [...mounts, ...named] };
}

/** Lets the download reach the Hub as the engine would, by whatever `env`, `secretEnv` or `pod` gave the engine. */
export function shareHubAccess(template: PodTemplate): PodTemplate {
  const { initContainers } = template.spec;
  const main = mainOf(template.spec);
  if (!main || !Array.isArray(initContainers)) return template;
  const steps = initContainers.map((step) => (step?.name === downloadStep ? withAccessOf(main, step) : step));
  return { ...template, spec: { ...template.spec, initContainers: steps } };
}
