// The liveness probe of a vLLM worker. An engine that hangs goes on answering /health, so the probe judges by progress.
//
// The kubelet runs it every few seconds. Between runs it remembers a little in /dev/shm, under the start time of its
// container. A false restart costs a model's start, so whatever it cannot read or does not foresee counts as alive.
import type { ProgressSigns } from "../types/engines.ts";

/** The script's one argument, as JSON. */
export interface LivenessSettings extends ProgressSigns {
  /** How long /health may fail. */
  unhealthySeconds: number;
  /** Absent where a stall restarts nothing. */
  stallSeconds?: number;
  /** Where a step can outlast `stallSeconds`: for how long an engine that uses the processor is spared. */
  computingSeconds?: number;
  /** A change to this file restarts the container. */
  restartFile: string;
  stateFile: string;
  /** The kubelet shows what is written here as the reason that the container ended. */
  reasonFile: string;
}

export const livenessScript = `
import http.client, json, os, re, sys, time
settings = json.loads(sys.argv[1])

def call(path, body=None, seconds=5):
    connection = http.client.HTTPConnection("127.0.0.1", settings["port"], timeout=seconds)
    try:
        method = "GET" if body is None else "POST"
        connection.request(method, path, body and body.encode(), {"Content-Type": "application/json"})
        response = connection.getresponse()
        return response.status, response.read().decode(errors="replace")
    except (OSError, http.client.HTTPException):
        return None, ""

def read(path):
    try:
        with open(path, errors="replace") as file:
            return file.read()
    except OSError:
        return ""

def own_processes():
    cgroup = read("/proc/self/cgroup")
    for pid in filter(str.isdigit, os.listdir("/proc")):
        # The main thread runs the model. NIXL has a thread that spins whatever the engine does.
        name, _, rest = read(f"/proc/{pid}/task/{pid}/stat").partition("(")[2].rpartition(")")
        fields = rest.split()
        if fields and read(f"/proc/{pid}/cgroup") == cgroup:
            yield {"name": name, "ticks": int(fields[11]) + int(fields[12]), "start": int(fields[19])}

def series(metrics, pattern):
    return [float(line.rpartition(" ")[2]) for line in metrics.splitlines() if re.match(pattern, line)]

def holds_requests(metrics):
    if "loadPath" not in settings:
        return any(series(metrics, settings["open"]))
    status, text = call(settings["loadPath"])
    return status == 200 and json.loads(text)["server_load"] != 0

def answers_ping():
    for ping in settings["pings"]:
        status, _ = call(ping["path"], ping["body"], 3)
        if status != 404:
            return status is not None
    return bool(settings["pings"])

def stall(state, elapsed, processes):
    status, metrics = call("/metrics")
    progress = series(metrics, settings["progress"])
    if status != 200 or not progress:
        return None
    ticks = sum(each["ticks"] for each in processes if each["name"].startswith("VLLM::"))
    now = {"progress": progress, "arrivals": series(metrics, settings["arrivals"]), "ticks": ticks}
    before = state.get("sample", now)
    state["sample"] = now
    holds = holds_requests(metrics)
    # Only the engine stops the clock: a client that gives up does not. With no ping, nothing could stop it on a worker
    # that has gone idle, so there it only runs while requests are open.
    stalled = state.pop("stalled", None)
    if progress != before["progress"]:
        return None
    if stalled is None and not holds and now["arrivals"] == before["arrivals"]:
        return None
    stalled = 0 if stalled is None else stalled + (elapsed if holds or settings["pings"] else 0)
    limit = settings["stallSeconds"]
    # An engine that waits for another worker makes no progress either, but its loop still answers.
    if stalled >= limit / 2 and answers_ping():
        return None
    state["stalled"] = stalled
    is_computing = ticks - before["ticks"] > 0.05 * elapsed * os.sysconf("SC_CLK_TCK")
    if stalled >= limit and not (is_computing and stalled < settings.get("computingSeconds", 0)):
        return f"it held requests and made no progress for {stalled:.0f} s (stallTimeout)"

def fault(state, elapsed, processes):
    request = read(settings["restartFile"])
    if request != state.setdefault("request", request):
        return "its answers were wrong in a round of the gate"
    if call("/health")[0] != 200:
        state["unhealthy"] = state["unhealthy"] + elapsed if "unhealthy" in state else 0
        if state["unhealthy"] >= settings["unhealthySeconds"]:
            return f"it failed its health check for {state['unhealthy']:.0f} s"
        return None
    state.pop("unhealthy", None)
    return stall(state, elapsed, processes) if "stallSeconds" in settings else None

def judge():
    processes = list(own_processes())
    container = min(each["start"] for each in processes)
    state = json.loads(read(settings["stateFile"]) or "{}")
    now = time.monotonic()
    if state.get("container") != container:
        state = {"container": container, "at": now}
    elapsed, state["at"] = now - state["at"], now
    found = fault(state, elapsed, processes)
    with open(settings["stateFile"] + ".new", "w") as file:
        json.dump(state, file)
    os.replace(file.name, settings["stateFile"])
    reason = f"Tandem restarted it: {found}." if found else ""
    if reason or read(settings["reasonFile"]):
        with open(settings["reasonFile"], "w") as file:
            file.write(reason)
    return reason

try:
    reason = judge()
except Exception as error:
    reason = ""
    print(f"The probe itself failed: {error!r}")
sys.exit(reason or 0)
`;
