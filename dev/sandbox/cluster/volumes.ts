import { spawn } from "node:child_process";
import { chmodSync, mkdirSync, rmSync } from "node:fs";
import { resolve } from "node:path";
import { createInterface } from "node:readline";
import { run } from "../tools/process.ts";

const provisioner = "sandbox.invalid/host-path";
const className = "standard";

interface Resource {
  metadata: { name: string; namespace?: string; uid: string };
  spec: { storageClassName?: string; volumeName?: string; accessModes: string[]; resources?: { requests: object } };
  status: { phase?: string };
}

const apply = (manifest: object) => run(["kubectl", "apply", "--filename=-"], { input: JSON.stringify(manifest) });

/** Calls `handle` with each object of a kind, and again whenever it changes. */
function watch(kind: string, handle: (resource: Resource) => Promise<void>): void {
  const kubectl = spawn("kubectl", ["get", `--raw=/api/v1/${kind}?watch=true`], { stdio: ["ignore", "pipe", 2] });
  createInterface(kubectl.stdout!).on("line", (line) => {
    const event = JSON.parse(line) as { type: string; object: Resource };
    if (event.type === "ADDED" || event.type === "MODIFIED") handle(event.object).catch(console.error);
  });
  // The API server ends every watch after a while.
  kubectl.on("close", () => setTimeout(watch, 1000, kind, handle));
}

async function provision({ metadata, spec }: Resource): Promise<void> {
  if (spec.storageClassName !== className || spec.volumeName) return;
  const name = `pvc-${metadata.uid}`;
  const path = resolve("volumes", name);
  mkdirSync(path, { recursive: true });
  chmodSync(path, 0o777);
  await apply({
    apiVersion: "v1",
    kind: "PersistentVolume",
    metadata: { name, annotations: { "pv.kubernetes.io/provisioned-by": provisioner } },
    spec: {
      storageClassName: className,
      accessModes: spec.accessModes,
      capacity: spec.resources?.requests,
      claimRef: { name: metadata.name, namespace: metadata.namespace, uid: metadata.uid },
      persistentVolumeReclaimPolicy: "Delete",
      hostPath: { path },
    },
  });
}

async function reclaim({ metadata, spec, status }: Resource): Promise<void> {
  if (spec.storageClassName !== className || status.phase !== "Released") return;
  rmSync(resolve("volumes", metadata.name), { recursive: true, force: true });
  await run(["kubectl", "delete", "persistentvolume", metadata.name, "--ignore-not-found", "--wait=false"]);
}

/** The default StorageClass: a new folder for each claim, removed with it. */
export async function startVolumeProvisioner(): Promise<void> {
  await apply({
    apiVersion: "storage.k8s.io/v1",
    kind: "StorageClass",
    metadata: { name: className, annotations: { "storageclass.kubernetes.io/is-default-class": "true" } },
    provisioner,
  });
  watch("persistentvolumeclaims", provision);
  watch("persistentvolumes", reclaim);
}
