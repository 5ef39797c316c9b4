import assert from "node:assert/strict";
import { test } from "node:test";
import { foreignObject } from "../../components/live/ownership.ts";
import { planWith } from "../support/planned.ts";

test("a namespace that exists is refused at the setting that names it, whatever its name suggests", () => {
  const plan = planWith({ stack: { namespace: "keda", autoscaler: { install: true, namespace: "team-plugins" } } });
  for (const [name, path, remedy] of [
    ["keda", "namespace", /existingNamespace: true/],
    ["keda-plugins", "namespace", /The plugins need it/],
    ["team-plugins", "autoscaler.namespace", /autoscaler.install: false/],
  ]) {
    const found = { apiVersion: "v1", kind: "Namespace", metadata: { name } };
    const [finding] = foreignObject(found, found, plan);
    assert.equal(finding.path, path);
    assert.match(finding.message, remedy);
  }
});
