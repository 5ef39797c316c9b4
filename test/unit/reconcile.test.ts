// The decision of an `up`, on the objects that the real components declare.
import assert from "node:assert/strict";
import { test } from "node:test";
import { renderObjects } from "../../components/program/render.ts";
import { kedaApiPath } from "../../plan/reconcile/autoscaler.ts";
import { isSameCluster } from "../../plan/reconcile/cluster-identity.ts";
import { droppedOldNamespaces } from "../../plan/reconcile/hand-over.ts";
import { reconcile } from "../../plan/reconcile/index.ts";
import { fieldManagerOf } from "../../plan/reconcile/marks.ts";
import { asApplied, pathOf, reference, titleOf } from "../../plan/reconcile/objects.ts";
import { conclude } from "../../plan/reconcile/outcome.ts";
import { chooseJob } from "../../plan/reconcile/release.ts";
import { emptySnapshot } from "../../plan/reconcile/snapshot.ts";
import { overlay } from "../../settings/merge.ts";
import { planWith } from "../support/planned.ts";
import { SimulatedStack } from "../support/simulated-pulumi.ts";

const us = "tandem/lab";
const mocker = { engine: "mocker", model: "a/b", image: null, topology: "1A", servedName: "chat" };

/** A plan, and what its components declare. */
async function stackWith(changes = {}) {
  const plan = planWith({ graph: mocker, ...changes });
  assert.ok(plan.ok, JSON.stringify(plan.findings));
  const isRetained = ({ kind, metadata }) =>
    kind === "Namespace" || (/keda|external.metrics/.test(JSON.stringify(metadata)) && kind !== "ConfigMap");
  return { plan, declared: (await renderObjects(plan)).map((object) => ({ object, retained: isRetained(object) })) };
}

/** The objects of a cluster by their paths, and the generations that the real release controller has made live. */
class Cluster {
  objects = new Map();
  releases = new SimulatedStack(8);

  constructor() {
    for (const name of ["one", "two"]) this.put(reference("v1", "Node", name));
    this.objects.set(kedaApiPath, {});
  }

  put(object) {
    this.objects.set(pathOf(object), object);
  }

  find(title) {
    return [...this.objects.values()].find((each) => each.kind && titleOf(each).startsWith(title));
  }

  change(title, patch) {
    this.put(overlay(this.find(title), patch));
  }

  snapshot(declared = []) {
    const missing = declared.map(({ object }) => [pathOf(object), null]);
    return { time: "now", observation: this.releases.observe(), objects: new Map([...missing, ...this.objects]) };
  }

  decide({ plan, declared }, stack = us) {
    return reconcile({ plan, declared, stack, snapshot: this.snapshot(declared), isFirstUp: false });
  }

  /** Applies the repairs, after which every pod is ready and every Job has passed. */
  async up(declaration, stack = us) {
    const { repairs, findings } = this.decide(declaration, stack);
    assert.deepEqual(findings, []);
    for (const { object } of repairs) {
      const status = { readyReplicas: object.spec?.["replicas"], conditions: [{ type: "Complete", status: "True" }] };
      this.put({ ...asApplied(object), status });
    }
    const releases = declaration.plan.graphs.map(({ name, generation }) => [
      name,
      { generation, workers: { worker: 1 } },
    ]);
    assert.deepEqual(await this.releases.up(Object.fromEntries(releases)), []);
    return this;
  }
}

const pending = ({ repairs }) =>
  repairs.filter(({ state }) => state !== "intact").map(({ state, object }) => `${state} ${titleOf(object)}`);
const refusals = ({ findings }) => findings.map(({ rule, path, message }) => `${rule} ${path}: ${message}`).join("\n");

const plain = await stackWith();
const withEndpoint = (graphs, team = {}) => stackWith({ stack: { endpoint: { teams: { search: team } }, graphs } });
const fronted = await withEndpoint({});
const scale = { max: "2A", idleAfter: "10m" };
const scaled = await stackWith({ graph: { ...mocker, scale }, stack: { endpoint: {} } });
const installing = (namespace, node) =>
  stackWith({ pool: { nodes: [node] }, stack: { namespace, autoscaler: { install: true } } });

test("with an empty snapshot, every object is as it was declared", () => {
  const { repairs, findings } = reconcile({ ...plain, stack: us, snapshot: emptySnapshot(), isFirstUp: false });
  assert.deepEqual([repairs.map(({ object }) => object), findings], [plain.declared.map(({ object }) => object), []]);
});

test("after an up, the next has nothing to repair and gives Pulumi the same inputs", async () => {
  const first = new Cluster().decide(fronted);
  const second = (await new Cluster().up(fronted)).decide(fronted);
  assert.deepEqual(pending(second), []);
  const inputs = ({ repairs }) => repairs.map(({ object }) => object);
  assert.deepEqual(inputs(second), inputs(first));
});

test("what a killed up applied is applied over, although Pulumi's state has not changed", async () => {
  const cluster = await new Cluster().up(fronted);
  const killed = cluster.decide(await withEndpoint({}, { requestsPerMinute: 5 }));
  cluster.put(killed.repairs.find(({ object }) => titleOf(object) === "Deployment tandem-endpoint").object);
  const { repairs } = cluster.decide(fronted);
  const [endpoint, check, ...rest] = repairs.filter(({ state }) => state !== "intact");
  assert.deepEqual([titleOf(endpoint.object), rest], ["Deployment tandem-endpoint", []]);
  assert.doesNotMatch(endpoint.object.metadata.annotations["tandem/applied"], /was missing/);
  assert.match(titleOf(check.object), /^Job tandem-endpoint-check/);
});

test("an edit to a graph's Service is repaired, and runs its release again", async () => {
  const cluster = await new Cluster().up(plain);
  cluster.change("Service chat-live", { spec: { ports: [{ name: "http", port: 1 }] } });
  const decision = cluster.decide(plain);
  assert.match(pending(decision).join(), /^edited Service chat-live,missing Job chat-release-\w{8}-\w{5}$/);
  assert.match(decision.repairs.at(-1).warning, /Graph chat is not as declared: Service chat-live is being restored/);
});

test("a Job that has passed keeps its name, and each further try has a name that no Job has", () => {
  const jobs = [{ name: "a", complete: true }];
  assert.deepEqual(chooseJob({ name: "a", jobs }, undefined), { name: "a", run: false });
  for (let tries = 0; tries < 5; tries++) {
    const { name, run } = chooseJob({ name: "a", jobs }, "drift");
    assert.ok(run && jobs.every((job) => job.name !== name));
    jobs.push({ name, complete: false });
  }
});

test("an endpoint with no ready pod is an outage, and its check runs again", async () => {
  const cluster = await new Cluster().up(fronted);
  cluster.change("Deployment tandem-endpoint", { status: { readyReplicas: 0 } });
  const decision = cluster.decide(fronted);
  assert.match(decision.outages.join(), /The endpoint has 0 of \d pods ready/);
  assert.match(pending(decision).join(), /^missing Job tandem-endpoint-check[^,]*$/);
});

test("the endpoint waits for a release only where a model would otherwise have no live graph", async () => {
  const cluster = await new Cluster().up(fronted);
  const deferralOf = async (graphs) =>
    cluster.decide(await withEndpoint(graphs)).repairs.find(({ deferral }) => deferral)?.deferral;
  assert.equal(await deferralOf({ chat: { maxNumSeqs: 8 }, next: { ...mocker, image: undefined } }), undefined);
  assert.deepEqual((await deferralOf({ chat: { servedName: "renamed" } })).graphs, ["chat"]);
  const { graphs, ifFailed } = await deferralOf({ chat: null, next: { ...mocker, image: undefined } });
  assert.deepEqual(graphs, ["next"]);
  assert.deepEqual(ifFailed.spec["template"].spec, cluster.find("Deployment tandem-endpoint").spec.template.spec);
});

const keda = (version, readyReplicas) => ({
  ...reference("apps/v1", "Deployment", "keda-operator", "keda"),
  spec: { replicas: 1, template: { spec: { containers: [{ image: `ghcr.io/kedacore/keda:${version}` }] } } },
  status: { readyReplicas },
});

test("a KEDA that is absent or too old is refused, and one that is down shows in the preview and fails the up", async () => {
  const cluster = await new Cluster().up(scaled);
  cluster.put(keda("2.18.3", 1));
  assert.match(refusals(cluster.decide(scaled)), /^old-autoscaler graphs.chat.scale: .*2\.18\.3/);
  cluster.put(keda("2.19.0", 1));
  assert.deepEqual(cluster.decide(scaled).findings, []);

  cluster.put(keda("2.19.0", 0));
  const { repairs, findings, outages } = cluster.decide(scaled);
  assert.deepEqual(findings, []);
  assert.match(outages.join(), /KEDA is down/);
  assert.ok(repairs.some(({ warning }) => /its autoscaler is down/.test(warning)));
  const releases = new Map([["chat", { state: "passed" as const }]]);
  assert.match(
    conclude({ plan: scaled.plan, repairs, releases, snapshot: cluster.snapshot() }).failure,
    /KEDA is down/,
  );

  cluster.objects.set(kedaApiPath, null);
  assert.match(refusals(cluster.decide(scaled)), /^no-autoscaler/);
});

test("another stack's namespace, node and KEDA are each refused once, by name, with the way to share", async () => {
  const cluster = await new Cluster().up(await installing("first", "one"), "tandem/first");
  const refused = async (namespace, node) => refusals(cluster.decide(await installing(namespace, node))).split("\n");
  const [namespace, autoscaler, ...none] = (await refused("first", "two")).sort().reverse();
  assert.match(namespace, /^other-stack namespace: Stack tandem\/first runs in namespace first/);
  assert.match(autoscaler, /^other-stack autoscaler.install: Stack tandem\/first .*install: false/);
  assert.deepEqual(none, []);
  assert.match(
    (await refused("second", "one")).join(),
    /pools.cards.nodes: Stack tandem\/first .*borrow: \{ from: first/,
  );
});

test("the namespace and the KEDA that a destroyed stack has left are taken over", async () => {
  const declaration = await installing("first", "one");
  const cluster = await new Cluster().up(declaration, "tandem/first");
  for (const { object, retained } of declaration.declared) if (!retained) cluster.objects.delete(pathOf(object));
  cluster.put(reference("v1", "Node", "one"));
  await cluster.up(declaration);
  assert.equal(cluster.find("Deployment keda-operator").metadata.annotations["tandem/stack"], us);
  assert.deepEqual(pending(cluster.decide(declaration)), []);
});

test("a node that the first releases labelled is known by its manager and its namespace", () => {
  const labelledBy = (manager, value) => {
    const cluster = new Cluster();
    const fieldsV1 = { "f:metadata": { "f:labels": { "f:tandem/pool": {} } } };
    cluster.change("Node one", {
      metadata: { labels: { "tandem/pool": value }, managedFields: [{ manager, fieldsV1 }] },
    });
    cluster.put(overlay(reference("v1", "Namespace", "old"), { metadata: { annotations: { "tandem/stack": "a/b" } } }));
    return refusals(cluster.decide(plain));
  };
  assert.match(labelledBy("pulumi-kubernetes-1", "old.gaudi"), /Stack a\/b has node one in its pool gaudi/);
  assert.equal(labelledBy(fieldManagerOf(us), "renamed.gaudi"), "");
  assert.equal(labelledBy("pulumi-kubernetes-1", "tandem-lab.gaudi"), "");
  assert.equal(labelledBy("kubectl-label", "old.gaudi"), "");
});

test("a namespace that exists is refused at the setting that names it, whatever its name suggests", async () => {
  const stack = { namespace: "keda", autoscaler: { install: true, namespace: "team-plugins" } };
  const cluster = new Cluster();
  for (const name of ["keda", "keda-plugins", "team-plugins"]) cluster.put(reference("v1", "Namespace", name));
  const refused = refusals(cluster.decide(await stackWith({ stack })));
  assert.match(refused, /^foreign-namespace namespace: Namespace keda exists.*existingNamespace: true/m);
  assert.match(refused, /^foreign-namespace namespace: Namespace keda-plugins .*The plugins need it/m);
  assert.match(refused, /^foreign-namespace autoscaler.namespace: .*autoscaler.install: false/m);
});

test("a shared object is Tandem's under the name that the provider creates it with, and somebody else's under any other", async () => {
  const declaration = await stackWith({ stack: { discovery: "kubernetes" } });
  const cluster = await new Cluster().up(declaration);
  const madeBy = (manager) => {
    cluster.change("CustomResourceDefinition", { metadata: { annotations: null, managedFields: [{ manager }] } });
    return cluster.decide(declaration);
  };
  const ours = madeBy("pulumi-kubernetes");
  assert.deepEqual([ours.findings, pending(ours)], [[], []]);
  assert.match(refusals(madeBy("helm")), /^foreign-object/);
});

test("credentials that Pulumi wrote from another state are refused, and an edit to them by hand is repaired", async () => {
  const cluster = await new Cluster().up(plain);
  const writtenBy = (manager) => {
    const managedFields = [{ manager, fieldsV1: { "f:data": { "f:password": {} } } }];
    cluster.change(`Secret ${plain.plan.natsName}`, { data: { password: btoa("other") }, metadata: { managedFields } });
    return cluster.decide(plain);
  };
  assert.match(refusals(writtenBy(fieldManagerOf(us))), /^lost-state .*pulumi stack import/);
  const edited = writtenBy("kubectl-patch");
  assert.deepEqual([edited.findings, pending(edited)[0]], [[], `edited Secret ${plain.plan.natsName}`]);
});

test("an upgrade that also renames the namespace spares the old ones, and an ordinary upgrade needs nothing", async () => {
  const cluster = new Cluster();
  for (const { object } of plain.declared) cluster.put(object);
  const dropped = ({ plan, declared }) => droppedOldNamespaces(plan, us, cluster.snapshot(declared));
  assert.deepEqual(dropped(plain), []);
  assert.deepEqual(dropped(await stackWith({ stack: { namespace: "new" } })), ["tandem-lab", "tandem-lab-plugins"]);
  assert.deepEqual(dropped(await stackWith({ pool: { installPlugins: false } })), ["tandem-lab-plugins"]);
});

test("a graph's outcome names the live generation, and a failure says what is in effect", async () => {
  const cluster = await new Cluster().up(fronted);
  const next = await withEndpoint({ chat: { maxNumSeqs: 8 } });
  const live = { generation: fronted.plan.graphs[0].generation, verified: true };
  const { repairs } = cluster.decide(next);
  for (const { object } of repairs) cluster.put({ ...object, status: { readyReplicas: 9 } });
  const endingIn = (result) =>
    conclude({ plan: next.plan, repairs, releases: new Map([["chat", result]]), snapshot: cluster.snapshot() });

  const targeted = endingIn({ state: "skipped" });
  assert.deepEqual([targeted.graphs.get("chat"), targeted.isComplete, targeted.failure], [live, false, undefined]);
  const { graphs, failure } = endingIn({ state: "failed", report: "It crashed." });
  assert.deepEqual(graphs.get("chat"), live);
  assert.match(failure, /^It crashed\.\s+In effect:\s+The endpoint's keys, limits and weights/);
  assert.match(failure, new RegExp(`Not in effect:\\s+Graph chat: generation ${live.generation} keeps the traffic`));
});

test("clusters that share an authority are told apart, and one that is reached in two ways is not", () => {
  const first = { authority: "rancher", path: "/k8s/clusters/a", uid: "1" };
  assert.ok(!isSameCluster(first, { ...first, uid: "2" }));
  assert.ok(!isSameCluster(first, { authority: "rancher", path: "/k8s/clusters/b" }));
  assert.ok(isSameCluster(first, { authority: "its own", path: "", uid: "1" }));
  // An earlier release stored only the authority.
  assert.ok(isSameCluster({ authority: "rancher" }, first));
  assert.ok(!isSameCluster({ authority: "another" }, first));
});
