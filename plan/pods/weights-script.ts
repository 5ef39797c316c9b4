// The step that gives a pod its own weights. The first pod of a generation lists the files, and prints that list for the
// release Job to keep. Every later pod is held to it. rclone does the downloading.
import { filesVariable } from "../../release/contract.ts";
import { type ModelFiles, mostModelFiles, unusedFiles } from "../../settings/weights.ts";

export interface WeightsSource {
  /** As the settings name it. */
  model: string;
  /** Where the engine looks for it. */
  view: string;
  /** For S3: the folder that keeps its files. */
  cache?: string;
  /** Otherwise: where it is mounted. */
  mount?: string;
  /** What `tandem pin` saw. */
  files?: ModelFiles;
}

/** The script's one argument, as JSON. */
export interface WeightsOrder {
  sources: WeightsSource[];
  wanted: "weights" | "tokenizer";
  /** The program rclone, whose variables describe the remote `store`. */
  client: string;
  /** Gets a digest of the list, which stands for it as a commit does on the Hub. */
  report: string;
  /** A new value makes a new generation, which lists the files again. */
  revision?: string;
}

export const weightsScript = `
import fcntl, hashlib, json, os, re, shutil, struct, subprocess, sys
from pathlib import Path
order = json.loads(sys.argv[1])
fixed = json.loads(os.environ.get("${filesVariable}") or "{}")
os.umask(0o002)
is_used = lambda name: not re.search(${JSON.stringify(unusedFiles)}, name)
is_wanted = lambda name: order["wanted"] == "weights" or not re.search("[.](safetensors|bin|pth?)$", name)
digest = lambda value: hashlib.sha1(json.dumps(value, sort_keys=True).encode()).hexdigest()

def choose(source, listing):
    """The files of a generation that has none yet. A listing gives each file's size, and then its marks."""
    if not {"config.json", "params.json"} & set(listing):
        sys.exit(f"{source['model']} holds no config.json. Set model to the folder of a model in Transformers' format.")
    if len(listing) > ${mostModelFiles}:
        sys.exit(f"{source['model']} holds more than ${mostModelFiles} files. Give the model a folder of its own.")
    return {name: entry[:2] for name, entry in listing.items()}

def require_unchanged(source, files, listing):
    renew = f"run tandem pin {source['model']}" if "files" in source else "give the graph a new revision"
    for name, (size, mark) in files.items():
        now_size, *marks = listing.get(name, [None])
        if now_size != size or mark not in marks:
            what = "is gone" if now_size is None else "has changed" if now_size == size else f"has {now_size} bytes, and had {size}"
            sys.exit(f"The file {name} of {source['model']} {what}. Put it back; or to release the files as they are now, {renew}.")

def require_whole(source, name, path):
    """A file that was cut short before it was listed has the size that the list says, so its own format must tell."""
    try:
        if name.endswith(".safetensors"):
            with open(path, "rb") as file:
                [length] = struct.unpack("<Q", file.read(8))
                tensors = json.loads(file.read(min(length, 2**27)))
            ends = [each["data_offsets"][1] for key, each in tensors.items() if key != "__metadata__"]
            is_whole = path.stat().st_size == 8 + length + max(ends, default=0)
        elif name.endswith(".bin"):
            with open(path, "rb") as file:
                is_archive = file.read(2) == b"PK"
                file.seek(max(0, path.stat().st_size - 2**16))
                is_whole = not is_archive or b"PK\\x05\\x06" in file.read()
        else:
            is_whole = not re.search("(config|tokenizer|index)[.]json$", name) or json.loads(path.read_bytes()) is not None
    except (ValueError, KeyError, TypeError, AttributeError, struct.error):
        is_whole = False
    if not is_whole:
        sys.exit(f"The file {name} of {source['model']} is cut short or damaged. Copy it there again.")

def require_shards(source, files, paths):
    index = paths.get("model.safetensors.index.json")
    shards = json.loads(index.read_bytes()).get("weight_map", {}).values() if index else []
    for name in sorted(set(shards) - set(files)):
        sys.exit(f"The file {name} of {source['model']} is missing, and model.safetensors.index.json names it. Copy it there.")

def rclone(source, *args):
    result = subprocess.run([order["client"], *args], stdout=subprocess.PIPE)
    if result.returncode:
        sys.exit(f"{source['model']} could not be read. Check that name, and the stack's s3: its endpoint, region, keys and caFile.")
    return result.stdout

def list_store(source, remote):
    """A store gives no MD5 for an object that came in parts, so there the time of its upload is the mark."""
    flags = ["--recursive", "--max-depth=3", "--files-only", "--hash-type=md5", "--no-mimetype", "--use-server-modtime", "--low-level-retries=3"]
    objects = json.loads(rclone(source, "lsjson", *flags, remote))
    marks_of = lambda each: filter(None, [each.get("Hashes", {}).get("md5"), each["ModTime"][:19]])
    return {each["Path"]: [each["Size"], *marks_of(each)] for each in objects if is_used(each["Path"])}

def from_store(source, files):
    # Without its last slash, rclone first asks for the prefix as an object, which a key for that prefix alone may not.
    remote = "store:" + source["model"][len("s3://"):].rstrip("/") + "/"
    cache = Path(source["cache"])
    cache.mkdir(parents=True, exist_ok=True)
    listing = None if files else list_store(source, remote)
    files = files or choose(source, listing)
    # Generations share the files that they have in common.
    paths = {name: cache / "files" / digest([name, entry]) for name, entry in files.items() if is_wanted(name)}
    # A file that has been checked gets the time 1, which any later write changes.
    is_kept = lambda name: paths[name].exists() and (paths[name].stat().st_size, paths[name].stat().st_mtime) == (files[name][0], 1)
    with open(cache / "tandem.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        lacking = {name: files[name] for name in paths if not is_kept(name)}
        if not lacking:
            return files, paths
        require_unchanged(source, lacking, listing or list_store(source, remote))
        # A download that broke has left its whole files here, and rclone passes over them.
        incoming = cache / "incoming"
        for partial in incoming.rglob("*.partial"):
            partial.unlink()
        (cache / "wanted").write_text("\\n".join(lacking))
        # With SSE-KMS, what looks like an MD5 is none.
        flags = ["--ignore-checksum", "--use-server-modtime", "--no-traverse", "--stats=30s", "--stats-one-line", "--stats-log-level=NOTICE"]
        print(f"Downloading {len(lacking)} files of {source['model']}", flush=True)
        rclone(source, "copy", *flags, f"--files-from-raw={cache / 'wanted'}", remote, str(incoming))
        require_unchanged(source, lacking, list_store(source, remote))
        (cache / "files").mkdir(exist_ok=True)
        for name in lacking:
            require_whole(source, name, incoming / name)
            os.utime(incoming / name, (1, 1))
            os.replace(incoming / name, paths[name])
        shutil.rmtree(incoming)
    return files, paths

def mark_of(path):
    """A digest of a file; or of a large one's time and 64 places in it, as to read it all would double a worker's start."""
    status = path.stat()
    with open(path, "rb") as file:
        if status.st_size <= 2**26:
            return hashlib.sha1(file.read()).hexdigest()[:16]
        samples = [os.pread(file.fileno(), 2**16, (status.st_size - 2**16) * place // 63) for place in range(64)]
    return hashlib.sha1(b"".join(samples) + b"%d" % status.st_mtime).hexdigest()[:16]

def from_mount(source, files):
    mount = Path(source["mount"])
    # KServe's images have their model in /models.
    configs = sorted(mount.glob("*/config.json")) if source["model"].startswith("oci:") else []
    folder = configs[0].parent if len(configs) == 1 and not (mount / "config.json").exists() else mount
    found = {str(path.relative_to(folder)): path for pattern in ("*", "*/*", "*/*/*") for path in folder.glob(pattern)}
    paths = {name: path for name, path in found.items() if (name in files if files else is_used(name)) and path.is_file()}
    listing = {name: [path.stat().st_size, mark_of(path)] for name, path in paths.items()}
    files = files or choose(source, listing)
    require_unchanged(source, files, listing)
    for name, path in paths.items():
        require_whole(source, name, path)
    return files, paths

lists = {}
for source in order["sources"]:
    try:
        files, paths = (from_store if "cache" in source else from_mount)(source, source.get("files") or fixed.get(source["model"]))
    except PermissionError as error:
        sys.exit(f"{error.filename} is closed to the pod's user, {os.getuid()}. Open it to that user, or add its group to the pool's groups.")
    require_shards(source, files, paths)
    shutil.rmtree(source["view"], ignore_errors=True)
    for name, path in paths.items():
        link = Path(source["view"], name)
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(path)
    lists[source["model"]] = files
print("${filesVariable}=" + json.dumps(lists, sort_keys=True, separators=(",", ":")))
Path(order["report"]).write_text(digest(lists))
`;
