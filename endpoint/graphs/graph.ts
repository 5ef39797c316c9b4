// A graph, as one replica of the endpoint knows it.
import { type Capacity, type GraphPolicy, type Policy, pollSeconds } from "../contract.ts";
import type { Kubernetes } from "../kubernetes.ts";
import { warn } from "../log.ts";
import { FairQueue } from "./queue.ts";
import { LiveService } from "./service.ts";

// Long enough for the autoscaler to see a request that has ended.
const rememberMs = (2 * pollSeconds + 1) * 1000;

export class Graph {
  readonly policy: GraphPolicy;
  readonly service: LiveService;
  readonly queue: FairQueue;
  readonly #endpoint: Policy;
  /** The open requests for its models, whichever graph has them. */
  #wanting = 0;
  #wantedAt = -Infinity;

  constructor(policy: GraphPolicy, endpoint: Policy, highestPriority: number) {
    const { capacity } = policy;
    this.policy = policy;
    this.#endpoint = endpoint;
    this.service = new LiveService(policy);
    this.queue = new FairQueue(capacity ? this.#placesOn(capacity.workers, capacity) : Infinity, highestPriority);
  }

  /** Whether it should be awake. */
  isWanted(): boolean {
    return this.#wanting > 0 || performance.now() - this.#wantedAt < rememberMs;
  }

  /** Counts a request that begins, or one that ends. */
  want(change: 1 | -1): void {
    this.#wanting += change;
    this.#wantedAt = performance.now();
  }

  /** Gives the queue the size that the autoscaler has given a graph that is in use. */
  async followScale(kubernetes: Kubernetes): Promise<void> {
    const { name, capacity } = this.policy;
    if (!capacity?.selector || !this.isWanted()) return;
    const query = new URLSearchParams({ labelSelector: capacity.selector, resourceVersion: "0" });
    const path = `/apis/apps/v1/namespaces/${this.#endpoint.site.namespace}/deployments?${query}`;
    try {
      const { items } = await kubernetes<{ items: { status?: { readyReplicas?: number } }[] }>(path);
      // During a release there are two generations, and only one takes requests.
      const workers = Math.max(1, ...items.map(({ status }) => status?.readyReplicas ?? 0));
      this.queue.resize(this.#placesOn(workers, capacity));
    } catch (error) {
      warn(`The size of graph ${name} could not be read, so its queue assumes the largest.`, error);
      this.queue.resize(this.#placesOn(capacity.workers, capacity));
    }
  }

  /** Each replica has an equal share. */
  #placesOn(workers: number, { perWorker }: Capacity): number {
    return Math.ceil((workers * perWorker) / this.#endpoint.replicas);
  }
}
