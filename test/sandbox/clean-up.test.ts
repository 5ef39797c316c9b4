import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { test, type TestContext } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { idleImage } from "../../dev/sandbox/images.ts";
import { isRunning, stop } from "../../dev/sandbox/sandbox.ts";
import { stateDirectory } from "../../dev/sandbox/state.ts";
import { checkout } from "../../dev/sandbox/tools/cache.ts";
import { run } from "../../dev/sandbox/tools/process.ts";

const name = `clean-up-${process.pid}`;
const state = stateDirectory(name);
const cli = (verb: string, ...rest: string[]) => [
  join(checkout, "dev/sandbox/cli.ts"),
  verb,
  `--name=${name}`,
  ...(/start|run/.test(verb) ? ["--no-keda"] : []),
  ...rest,
];
const sandbox = (verb: string, ...rest: string[]) => run([process.execPath, ...cli(verb, ...rest)]);
const lines = (text: string) => text.trim().split("\n");
const readState = (file: string) => lines(readFileSync(join(state, file), "utf8"));
const runPod = `kubectl run idle --image=${idleImage} >&2 && kubectl wait pod/idle --for=condition=Ready --timeout=2m >&2`;

function isAlive(pid: string): boolean {
  try {
    return !readFileSync(`/proc/${pid}/stat`, "utf8").includes(") Z ");
  } catch {
    return false;
  }
}

/** Notes what the running sandbox is made of. Returns a function that asserts that all of it is gone. */
async function inventory(t: TestContext): Promise<() => Promise<void>> {
  t.after(() => stop(name));
  const cgroups = readState("cgroups");
  const members = await run(["find", ...cgroups, "-name", "cgroup.procs", "-exec", "cat", "{}", "+"]);
  const processes = [...lines(members), ...readState("supervisor.pid"), ...readState("cluster.pid")];
  assert.ok(new Set(processes).size > 10, "the cluster's processes are in its cgroups");

  return async () => {
    for (let tries = 0; tries < 600 && (isRunning(name) || processes.some(isAlive)); tries++) await sleep(100);
    assert.deepEqual(processes.filter(isAlive), []);
    assert.deepEqual(cgroups.filter(existsSync), []);
    const mounts = lines(readFileSync("/proc/self/mountinfo", "utf8"));
    assert.deepEqual(
      mounts.filter((mount) => mount.includes(state)),
      [],
    );
    assert.equal(existsSync(join(state, "node")), false);
  };
}

/** Starts `run`, in a process group of its own as a terminal would, with a command that ignores Ctrl-C. */
async function runUntilEnded(prepare: string): Promise<{ pid: number; exited: Promise<unknown[]> }> {
  const script = `${prepare} && trap '' INT && echo ready && sleep 600`;
  const child = spawn(process.execPath, cli("run", "--", "sh", "-c", script), {
    detached: true,
    stdio: ["ignore", "pipe", "inherit"],
  });
  const exited = once(child, "exit");
  assert.deepEqual(await Promise.race([once(createInterface(child.stdout), "line"), exited]), ["ready"]);
  return { pid: child.pid!, exited };
}

test("stop leaves nothing of a sandbox with a running pod", async (t) => {
  await sandbox("start");
  t.after(() => stop(name));
  await assert.rejects(sandbox("start"), /is running/);
  await sandbox("exec", "--", "sh", "-c", runPod);
  const assertGone = await inventory(t);
  await sandbox("stop");
  await assertGone();
  assert.equal(existsSync(state), false);
  await assert.rejects(sandbox("exec", "true"), /is not running/);
});

test("Ctrl-C leaves nothing", async (t) => {
  const { pid, exited } = await runUntilEnded(runPod);
  const assertGone = await inventory(t);
  process.kill(-pid, "SIGINT");
  assert.deepEqual(await exited, [130, null]);
  await assertGone();
});

test("a killed `run` leaves nothing but logs", async (t) => {
  const { pid } = await runUntilEnded("true");
  const assertGone = await inventory(t);
  process.kill(pid, "SIGKILL");
  await assertGone();
});

test("stop cleans up after a killed supervisor", async (t) => {
  await sandbox("start");
  const assertGone = await inventory(t);
  process.kill(Number(readState("supervisor.pid")[0]), "SIGKILL");
  await sandbox("stop");
  await assertGone();
});

test("run exits with its command's code", async (t) => {
  t.after(() => stop(name));
  const child = spawn(process.execPath, cli("run", "--", "sh", "-c", "exit 7"), { stdio: "ignore" });
  assert.deepEqual(await once(child, "exit"), [7, null]);
  assert.equal(isRunning(name), false);
});
