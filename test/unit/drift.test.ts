// The comparison of one object by value. The field sets are in the form that an API server gives.
import assert from "node:assert/strict";
import { test } from "node:test";
import { driftOf } from "../../plan/reconcile/drift.ts";
import { overlay } from "../../settings/merge.ts";

const container = { name: "main", args: ["a", "b"], env: [{ name: "E", value: "" }], resources: { cpu: "0.5" } };
const declared = {
  kind: "Pod",
  metadata: { name: "a", labels: { a: "b" } },
  spec: { hostNetwork: false, publishNotReadyAddresses: false, enableServiceLinks: false, containers: [container] },
};
const stored = { ...container, env: [{ name: "E" }], resources: { cpu: "500m" }, imagePullPolicy: "Always" };
const inContainer = (fields) => ({ "f:spec": { "f:containers": { 'k:{"name":"main"}': fields } } });
const applied = overlay(inContainer({ ".": {}, "f:args": {}, "f:resources": { "f:cpu": {} } }), {
  "f:metadata": { "f:labels": { "f:a": {} }, "f:annotations": { "f:tandem/declared": {} } },
});

/** The paths that drift, where the cluster's object has these changes, and `editor` has taken a field from Pulumi. */
function drift({ spec = {}, main = {}, annotations = {}, manager = "pulumi-kubernetes-1", editor = undefined }) {
  const taken = editor && inContainer({ [`f:${editor.field}`]: null });
  const managedFields = [
    { manager, fieldsV1: overlay(applied, taken ?? {}) },
    ...(editor ? [{ manager: editor.name, fieldsV1: inContainer({ [`f:${editor.field}`]: {} }) }] : []),
  ];
  const metadata = { ...declared.metadata, annotations: { "tandem/declared": "1", ...annotations }, managedFields };
  const containers = [{ name: "injected" }, { ...stored, ...main }];
  const found = { kind: "Pod", metadata, spec: overlay({ enableServiceLinks: false, containers }, spec) };
  return driftOf(declared, found).map(({ path }) => path);
}

test("defaults, respelt quantities, zeros that are left out and an injected container are no drift, under either manager", () => {
  assert.deepEqual(drift({}), []);
  assert.deepEqual(drift({ manager: "pulumi-kubernetes" }), []);
});

test("a zero that means something is missed", () => {
  assert.deepEqual(drift({ spec: { enableServiceLinks: null } }), ["spec.enableServiceLinks"]);
});

test("another value is drift whoever wrote it, and the same value is none", () => {
  for (const name of ["argocd", "pulumi-kubernetes", "pulumi-kubernetes-2"]) {
    const editor = { name, field: "args" };
    for (const args of [["a"], ["b", "a"], ["a", "b", "c"]])
      assert.deepEqual(drift({ editor, main: { args } }), ["spec.containers.0.args"], `${name} ${args}`);
    assert.deepEqual(drift({ editor }), []);
  }
});

test("a field that kubectl adds is drift, and one that a controller adds is not", () => {
  const main = { stdin: true };
  assert.equal(drift({ main, editor: { name: "kubectl-edit", field: "stdin" } }).length, 1);
  assert.deepEqual(drift({ main, editor: { name: "istio", field: "stdin" } }), []);
});

test("a field that a user's transform removes is no drift", () => {
  const annotations = { "tandem/transformed": '["spec.enableServiceLinks"]' };
  assert.deepEqual(drift({ annotations, spec: { enableServiceLinks: null } }), []);
});

test("a Secret's value must be as declared, even where Pulumi wrote another", () => {
  const secret = { kind: "Secret", metadata: { name: "a" }, stringData: { key: "new" } };
  const managedFields = [{ manager: "pulumi-kubernetes-1", fieldsV1: { "f:data": { "f:key": {} } } }];
  const holding = (text) => ({ kind: "Secret", metadata: { name: "a", managedFields }, data: { key: btoa(text) } });
  assert.deepEqual(driftOf(secret, holding("new")), []);
  assert.deepEqual(driftOf(secret, holding("old")), [{ path: "data.key", isAbsent: false }]);
});
