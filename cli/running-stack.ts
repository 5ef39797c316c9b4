import { type ChildProcess, execFile, spawn } from "node:child_process";
import { promisify } from "node:util";
import { keysSecretName } from "../plan/names.ts";
import { planStack } from "../plan/index.ts";
import type { GraphPlan, Plan } from "../plan/types.ts";
import { httpPort } from "../release/contract.ts";
import type { Endpoint } from "../release/http.ts";
import { formatFinding } from "../spec/finding.ts";
import { loadFile } from "../spec/load.ts";
import { suggestion } from "../spec/nearest.ts";
import { UserError } from "./user-error.ts";

export interface TargetOptions {
  graph?: string;
  context?: string;
}

/** A stack that is running, reached with the user's own kubectl and credentials. */
export class RunningStack {
  readonly plan: Plan;
  readonly graphs: GraphPlan[];
  private readonly flags: string[];
  private readonly forwards = new Map<string, Promise<string>>();
  private readonly children: ChildProcess[] = [];

  constructor(file: string, { graph, context }: TargetOptions) {
    this.plan = planStack(loadFile(file));
    const { ok, findings, graphs, namespace, settings } = this.plan;
    if (!ok)
      throw new UserError(
        `${file} has errors.\n${findings
          .filter(({ level }) => level === "error")
          .map(formatFinding)
          .join("\n")}`,
      );
    if (graphs.length === 0) throw new UserError(`${file} has no graph. Name the file of the stack that is running.`);
    this.graphs = graphs.filter(({ name }) => name === (graph ?? name));
    if (this.graphs.length === 0)
      throw new UserError(
        `${file} has no graph ${graph}. ${suggestion(
          graph ?? "",
          graphs.map(({ name }) => name),
        )}`,
      );
    const chosen = context ?? settings.cluster.context;
    this.flags = [`--namespace=${namespace}`, ...(chosen ? [`--context=${chosen}`] : [])];
  }

  async kubectl(...args: string[]): Promise<string> {
    try {
      return (
        await promisify(execFile)("kubectl", [...this.flags, "--request-timeout=30s", ...args], { maxBuffer: 2 ** 28 })
      ).stdout;
    } catch (error) {
      const { code, stderr = "" } = error as { code?: string; stderr?: string };
      if (code === "ENOENT") throw new UserError("This command needs kubectl. Install it, and put it on PATH.");
      const remedy = stderr.includes("NotFound")
        ? `Is the stack up in namespace ${this.plan.namespace}? Run pulumi up`
        : "Check KUBECONFIG";
      throw new UserError(`${stderr.trim().split("\n").at(-1)}\n${remedy}, or pass --context.`);
    }
  }

  /** The local URL of a port of a pod or Service, until `close`. */
  forward(target: string, port: number): Promise<string> {
    const key = `${target}:${port}`;
    const known = this.forwards.get(key);
    if (known) return known;
    const url = new Promise<string>((resolve, reject) => {
      const child = spawn("kubectl", [...this.flags, "port-forward", "--address=127.0.0.1", target, `:${port}`]);
      this.children.push(child);
      let complaint = "";
      child.stderr.on("data", (text: Buffer) => (complaint = text.toString().trim()));
      child.stdout.on("data", (text: Buffer) =>
        /127\.0\.0\.1:\d+/.exec(text.toString())?.forEach((address) => resolve(`http://${address}`)),
      );
      child.on("error", reject).on("close", () => reject(new UserError(`${target} cannot be reached: ${complaint}`)));
    });
    this.forwards.set(key, url);
    return url;
  }

  async apiKey({ name, settings }: GraphPlan): Promise<string> {
    const { data } = JSON.parse(await this.kubectl("get", "secret", keysSecretName(name), "--output=json")) as {
      data: Record<string, string>;
    };
    return Buffer.from(data[`key.${settings.apiKeys[0]}`] ?? "", "base64").toString();
  }

  /** A graph's proxy, with a key that it admits. */
  async front(graph: GraphPlan): Promise<Endpoint> {
    return { apiKey: await this.apiKey(graph), url: await this.forward(`service/${graph.name}`, httpPort) };
  }

  close(): void {
    for (const child of this.children) child.kill();
  }
}
