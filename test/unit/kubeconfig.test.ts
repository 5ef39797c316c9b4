import assert from "node:assert/strict";
import { registerHooks } from "node:module";
import { test } from "node:test";
import { loadKubeconfig } from "../../operations/kubernetes/kubeconfig.ts";

const kubeconfig = JSON.stringify({
  clusters: [{ name: "lab", cluster: { server: "https://127.0.0.1:1" } }],
  contexts: [{ name: "lab", context: { cluster: "lab", user: "me" } }],
  "current-context": "lab",
});

test("reading a kubeconfig loads none of the typed clients, and a program that wants one still gets it", async () => {
  const loaded = [];
  const hooks = registerHooks({ load: (url, context, next) => (loaded.push(url), next(url, context)) });
  const config = await loadKubeconfig({ kubeconfig });
  hooks.deregister();
  assert.equal(config.getCurrentCluster().server, "https://127.0.0.1:1");
  assert.ok(loaded.some((url) => url.endsWith("/client-node/dist/config.js")));
  assert.deepEqual(
    loaded.filter((url) => /\/gen\/(apis|models|types)\//.test(url)),
    [],
  );
  const { CoreV1Api } = await import("@kubernetes/client-node");
  assert.ok(config.makeApiClient(CoreV1Api) instanceof CoreV1Api);
});
