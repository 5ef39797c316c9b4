// A stack in the sandbox, driven through the real `pulumi` command.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { parseDocument } from "yaml";
import { model } from "../../dev/sandbox/model.ts";
import { createProject } from "../../dev/sandbox/project.ts";

export function start(command, { cwd = undefined, input = undefined, env = {}, detached = false } = {}) {
  const child = spawn(command[0], command.slice(1), { cwd, detached, env: { ...process.env, ...env } });
  const result = { code: null, stdout: "", output: "" };
  child.stdout.on("data", (text) => ((result.stdout += text), (result.output += text)));
  child.stderr.on("data", (text) => (result.output += text));
  child.stdin.on("error", () => {}).end(input);
  const done = new Promise((resolve, reject) =>
    child.on("error", reject).on("close", (code) => resolve({ ...result, code })),
  );
  return { child, done };
}

export const attempt = (command, options = {}) => start(command, options).done;

export async function succeed(command, options = {}) {
  const { code, stdout, output } = await attempt(command, options);
  assert.equal(code, 0, `${command.join(" ")}\n${output.slice(-6000)}`);
  return stdout;
}

/** Polls until `check` gives something truthy, and returns it. */
export async function eventually(what, check, tries = 480) {
  for (let left = tries; left > 0; left--) {
    const found = await check();
    if (found) return found;
    await sleep(500);
  }
  assert.fail(`Gave up waiting for ${what}.`);
}

/** A mocker graph. The budget makes the release's patience half a minute. */
export const mockerGraph = (settings = {}) => ({
  engine: "mocker",
  model: model.id,
  topology: "1P1D",
  startupTimeout: "2m",
  ...settings,
});

export const componentOf = (object) => object.metadata.labels["app.kubernetes.io/component"];
export const isReady = (pod) =>
  pod.status.conditions?.some(({ type, status }) => type === "Ready" && status === "True");
export const restartsOf = (pod) => pod.status.containerStatuses?.[0].restartCount ?? 0;

/** A deleted workload is listed until its pods have drained. This waits for those alone, so one that was not deleted stays. */
export const untilDrained = (namespace: string) =>
  eventually("deleted workloads to drain", async () => {
    const get = ["kubectl", "get", "deployments,statefulsets,daemonsets", `--namespace=${namespace}`];
    return (await succeed([...get, "--output=jsonpath={.items[*].metadata.deletionTimestamp}"])).trim() === "";
  });

export class LiveStack {
  constructor(name, folder = createProject(name)) {
    this.name = name;
    this.namespace = `tandem-${name}`;
    this.folder = folder;
    this.file = join(folder, `Pulumi.${name}.yaml`);
  }

  static async create(name, settings = {}) {
    const stack = new LiveStack(name);
    await succeed(["pulumi", "stack", "init", name], { cwd: stack.folder });
    stack.set(settings);
    return stack;
  }

  /** Replaces top-level settings; `undefined` removes one. */
  set(settings) {
    const document = parseDocument(readFileSync(this.file, "utf8"));
    for (const [key, value] of Object.entries(settings)) {
      if (value !== undefined) document.setIn(["config", `tandem:${key}`], JSON.parse(JSON.stringify(value)));
      else if (document.has("config")) document.deleteIn(["config", `tandem:${key}`]);
    }
    writeFileSync(this.file, String(document));
  }

  command(...args) {
    return ["pulumi", ...args, "--stack", this.name, "--non-interactive"];
  }

  pulumi(...args) {
    return succeed(this.command(...args), { cwd: this.folder });
  }

  tandem(command, ...args) {
    return attempt(["node", "cli/tandem.js", command, `Pulumi.${this.name}.yaml`, ...args], { cwd: this.folder });
  }

  up(settings = {}) {
    this.set(settings);
    return this.pulumi("up", "--yes", "--skip-preview");
  }

  /** Runs an `up` that must fail, and returns what it printed. */
  async failedUp(settings = {}, env = {}) {
    this.set(settings);
    const { code, output } = await attempt(this.command("up", "--yes", "--skip-preview"), { cwd: this.folder, env });
    assert.notEqual(code, 0, `up should have failed:\n${output}`);
    return output;
  }

  /** Starts an `up` in a process group of its own, as a shell does. `signal` sends one to it, and awaits its end. */
  startUp(settings = {}) {
    this.set(settings);
    const { child, done } = start(this.command("up", "--yes", "--skip-preview"), { cwd: this.folder, detached: true });
    return { done, signal: (name) => (process.kill(-child.pid, name), done) };
  }

  /** Asserts that Pulumi has nothing to do, whether it looks at the cluster first or not. */
  async assertSettled() {
    for (const flags of [[], ["--refresh"]]) await this.pulumi("preview", "--expect-no-changes", "--diff", ...flags);
  }

  destroy() {
    return this.pulumi("destroy", "--yes", "--skip-preview");
  }

  /** Writes the state that a compatibility test holds later code to. One that is saved is never written again. */
  async saveState(file) {
    // These tell only of the machine and the moment.
    const noise = ["stackTrace", "sourcePosition", "managedFields", "created", "modified"];
    const state = JSON.parse(await this.pulumi("stack", "export"), (key, value) =>
      noise.includes(key) ? undefined : value === process.env.KUBECONFIG ? "kubeconfig" : value,
    );
    writeFileSync(file, `${JSON.stringify(state).replaceAll('{"urn":', '\n{"urn":')}\n`, { flag: "wx" });
  }

  async outputs() {
    return JSON.parse(await this.pulumi("stack", "output", "--json", "--show-secrets"));
  }

  kubectl(...args) {
    return succeed(["kubectl", "--namespace", this.namespace, ...args]);
  }

  async list(kind, selector = "") {
    return JSON.parse(await this.kubectl("get", kind, "--selector", selector, "--output=json")).items;
  }

  /** The pods that are not stopping. */
  async pods(component, graph = undefined) {
    const selector = `app.kubernetes.io/component in (${component})${graph ? `,app.kubernetes.io/instance=${graph}` : ""}`;
    return (await this.list("pods", selector)).filter(({ metadata }) => !metadata.deletionTimestamp);
  }

  /** What changes when a pod of these components comes, goes or restarts. */
  async lives(component) {
    return (await this.pods(component)).map((pod) => `${pod.metadata.uid} ${restartsOf(pod)}`).sort();
  }

  /** Replicas by role, over every generation of a graph: a stray one shows as a repeated role. */
  async shape(graph) {
    const deployments = await this.list("deployments", `app.kubernetes.io/instance=${graph},tandem/generation`);
    return deployments.map(({ metadata, spec }) => `${spec.replicas} ${metadata.labels["tandem/role"]}`).join(", ");
  }

  /** The stack's one address, as a team in the cluster has it. */
  async teamEndpoint(team, model) {
    const { endpoint, teamKeys } = await this.outputs();
    const address = await this.kubectl("get", "service", endpoint.service, "--output=jsonpath={.spec.clusterIP}");
    return { url: `http://${address}:8000`, apiKey: teamKeys[team].default, model };
  }

  /** A graph's stable Service, as a client in the cluster has it. */
  async endpoint(graph, key = "default") {
    const { graphs, apiKeys } = await this.outputs();
    const address = await this.kubectl("get", "service", graphs[graph].service, "--output=jsonpath={.spec.clusterIP}");
    return { url: `http://${address}:8000`, apiKey: apiKeys[graph][key], model: graphs[graph].model };
  }
}
