import assert from "node:assert/strict";
import { test } from "node:test";
import { editedFields } from "../../components/live/edits.ts";

// The provider holds all that it sent.
const fieldsV1 = {
  "f:metadata": { "f:labels": { "f:a": {} } },
  "f:spec": { "f:containers": { 'k:{"name":"a"}': { "f:name": {}, "f:env": { 'k:{"name":"E"}': { "f:name": {} } } } } },
};
const live = { metadata: { managedFields: [{ manager: "pulumi-kubernetes-1", fieldsV1 }] } };

test("a zero that the provider never sends is no edit, and one that it sends is missed", () => {
  const spec = {
    hostNetwork: false,
    containers: [{ name: "a", env: [{ name: "E", value: "" }] }],
    automountServiceAccountToken: false,
  };
  assert.deepEqual(editedFields({ metadata: { labels: { a: "b" } }, spec }, live, false), [
    "spec.automountServiceAccountToken",
  ]);
});
