// What the program can see of the cluster that it deploys to. Pulumi itself compares only with its own state.
import { randomUUID } from "node:crypto";
import * as pulumi from "@pulumi/pulumi";
import { runningGraphs } from "../../plan/graphs/release-spec.ts";
import type { Plan } from "../../plan/types/stack.ts";
import { type Api, ApiError } from "../../release/api.ts";
import type { Observation } from "../../release/cluster.ts";
import { kubernetesCluster } from "../../release/kubernetes.ts";
import { type Finding, formatFinding, refusal } from "../../settings/finding.ts";
import { hasEngine } from "../engine.ts";
import { firstValue } from "../first-value.ts";
import { refuse, withoutLevel } from "../refuse.ts";
import { connect } from "./client.ts";
import { type KubernetesObject, pathOf, reference } from "./objects.ts";

/** No way or no right to ask. */
export const unseen = Symbol("unseen");
export type Seen<Value> = Value | typeof unseen;

const unchecked = "is not checked against a cluster: Tandem neither repairs drift nor sees what is somebody else's";

export class LiveCluster {
  plan: Plan;
  /** Absent where the cluster cannot be asked. */
  readonly api: Promise<Api | undefined>;
  /** Whether Pulumi's state may hold objects in the plan's namespace. If not, one that is missing is only new. */
  readonly wasDeployed: Promise<boolean>;
  /** The objects that this run creates or applies again. */
  readonly restored: KubernetesObject[] = [];
  private readonly afterwards: (() => Promise<void>)[] = [];
  private readonly releasedGraphs = new Set<string>();
  /** The warnings that a preview has given, as several checks can find one fault. */
  private readonly said = new Set<string>();
  private look?: Promise<Seen<Observation>>;

  constructor(name: string, plan: Plan, owner: pulumi.ComponentResource, inspect: boolean) {
    this.plan = plan;
    this.api = inspect ? this.connect(owner) : Promise.resolve(undefined);
    const run = randomUUID();
    const firstRun = !hasEngine() ? run : firstValue(`${name}-${plan.namespace}-first-up`, run, owner);
    const program = this.get(reference("v1", "ConfigMap", plan.names.release, plan.namespace));
    this.wasDeployed = Promise.all([firstRun, program]).then(([first, found]) => first !== run || found !== undefined);
  }

  private async connect(owner: pulumi.ComponentResource): Promise<Api | undefined> {
    const connection = await connect(owner.getProvider("kubernetes:core/v1:Namespace"));
    if ("api" in connection) return connection.api;
    const run = pulumi.runtime.isDryRun() ? "preview" : "run";
    if (connection.lacking === "credentials")
      await pulumi.log.warn(`The provider has no credentials, so this ${run} ${unchecked}.`);
    if (connection.lacking === "answer") await this.cannotSee(connection.cause);
    return undefined;
  }

  /** A green `up` says that the graphs run, which nobody knows of a cluster that does not answer. */
  private cannotSee(cause: string): Promise<void> {
    const message = `The cluster does not answer: ${cause}\n  Check the network and your credentials. With allow: [cluster-unseen], an up ${unchecked}.`;
    return this.refuseUp([refusal("cluster-unseen", "cluster", message)]);
  }

  /** Refuses an `up`. A preview only warns, as the cluster may change before its `up`. */
  async refuseUp(findings: Finding[]): Promise<void> {
    const text = findings
      .filter(({ rule }) => !this.plan.settings.allow.includes(rule))
      .map((finding) => withoutLevel(formatFinding(finding)))
      .filter((each) => !pulumi.runtime.isDryRun() || (!this.said.has(each) && this.said.add(each)))
      .join("\n");
    if (text && !pulumi.runtime.isDryRun()) refuse(text);
    if (text) await pulumi.log.warn(`${text}\n  Until that is mended, up will refuse.`);
  }

  /** What a question to the cluster gives, or nothing where its object does not exist. */
  async ask<Value>(question: (api: Api) => Promise<Value>): Promise<Seen<Value | undefined>> {
    const api = await this.api;
    try {
      return api ? await question(api) : unseen;
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      if (error.status === 404) return undefined;
      // Read rights often leave out Secrets and roles.
      if (error.status !== 403) await this.cannotSee(error.message);
      return unseen;
    }
  }

  get(object: KubernetesObject): Promise<Seen<KubernetesObject | undefined>> {
    return this.ask(async (api) => JSON.parse(await api("GET", pathOf(object))) as KubernetesObject);
  }

  /** The objects of a reference's kind and namespace, oldest first. */
  list(like: KubernetesObject, ...labels: string[]): Promise<Seen<KubernetesObject[] | undefined>> {
    const age = ({ metadata }: KubernetesObject) => metadata.creationTimestamp ?? "";
    return this.ask(async (api) => {
      const path = `${pathOf(like).replace(/\/[^/]*$/, "")}?${new URLSearchParams({ labelSelector: labels.join() })}`;
      const { items } = JSON.parse(await api("GET", path)) as { items: KubernetesObject[] };
      return items.sort((a, b) => age(a).localeCompare(age(b)));
    });
  }

  /** The namespace as a release Job sees it. Those who ask at the same time share one look. */
  observe(): Promise<Seen<Observation>> {
    return (this.look ??= this.ask((api) => kubernetesCluster(api, this.plan.namespace, "").observe()).then((seen) => {
      this.look = undefined;
      return seen ?? unseen;
    }));
  }

  get stackGraphs(): string[] {
    return runningGraphs(this.plan);
  }

  /** Runs in an `up`, once every graph's release has succeeded. */
  afterReleases(action: () => Promise<void>): void {
    this.afterwards.push(action);
  }

  async released(graph: string): Promise<void> {
    this.releasedGraphs.add(graph);
    if (pulumi.runtime.isDryRun() || !this.stackGraphs.every((name) => this.releasedGraphs.has(name))) return;
    for (const action of this.afterwards.splice(0)) await action();
  }
}
