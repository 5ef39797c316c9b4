import { writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { run } from "../tools/process.ts";
import { apiServiceAddress, nodeAddress } from "./addresses.ts";

const newKey = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"];
const signedByCa = ["-CA", "ca.crt", "-CAkey", "ca.key", "-addext", "basicConstraints=critical,CA:FALSE"];
const serverNames = [
  ...["127.0.0.1", nodeAddress, apiServiceAddress].map((address) => `IP:${address}`),
  ...["", ".default", ".default.svc", ".default.svc.cluster.local"].map((suffix) => `DNS:kubernetes${suffix}`),
];

function certificate(name: string, subject: string, extra: string[]): Promise<string> {
  const files = ["-keyout", `${name}.key`, "-out", `${name}.crt`];
  return run(["openssl", "req", "-x509", ...newKey, ...files, "-days", "365", "-subj", subject, ...extra]);
}

/** Writes, in the working folder, a CA, the servers' and the administrator's certificates, and a kubeconfig. */
export async function createCredentials(): Promise<void> {
  await certificate("ca", "/CN=sandbox-ca", ["-addext", "keyUsage=critical,keyCertSign"]);
  await certificate("server", "/CN=server", [...signedByCa, "-addext", `subjectAltName=${serverNames.join()}`]);
  await certificate("admin", "/O=system:masters/CN=admin", signedByCa);
  await certificate("aggregator", "/CN=aggregator", []);
  await run(["openssl", "ecparam", "-name", "prime256v1", "-genkey", "-noout", "-out", "service-accounts.key"]);

  const name = "sandbox";
  const kubeconfig = {
    apiVersion: "v1",
    kind: "Config",
    "current-context": name,
    contexts: [{ name, context: { cluster: name, user: name } }],
    clusters: [{ name, cluster: { server: "https://127.0.0.1:6443", "certificate-authority": resolve("ca.crt") } }],
    users: [{ name, user: { "client-certificate": resolve("admin.crt"), "client-key": resolve("admin.key") } }],
  };
  writeFileSync("kubeconfig", JSON.stringify(kubeconfig, null, 2), { mode: 0o600 });
}
