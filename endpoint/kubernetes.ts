// The Kubernetes API, as the endpoint's pod reaches it. The release Job's client would load `fetch`, which costs
// memory, and it sends a write again after a conflict, where the ledger must read again first.
import { readFile } from "node:fs/promises";
import { request } from "node:https";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { ApiError } from "../release/api.ts";
import type { Site } from "./contract.ts";

const timeoutMs = 10_000;

export interface Patch {
  type: "application/merge-patch+json" | "application/apply-patch+yaml";
  body: object;
}

/** GETs a path, or PATCHes it. */
export type Kubernetes = <Result>(path: string, patch?: Patch) => Promise<Result>;

export function kubernetesOf({ folders }: Site): Kubernetes {
  // The kubelet rotates these files.
  const read = (name: string) => readFile(join(folders.serviceAccount, name), "utf8");
  const { KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port } = process.env;

  return async <Result>(path: string, patch?: Patch) => {
    if (!host) throw new Error("KUBERNETES_SERVICE_HOST is not set.");
    const [token, ca] = await Promise.all([read("token"), read("ca.crt")]);
    const method = patch ? "PATCH" : "GET";
    const headers = { authorization: `Bearer ${token}`, ...(patch && { "content-type": patch.type }) };
    const signal = AbortSignal.timeout(timeoutMs);
    const { status, answer } = await new Promise<{ status: number; answer: string }>((resolve, reject) => {
      const call = request({ host, port, path, method, headers, ca, signal }, (response) => {
        text(response).then((answer) => resolve({ status: response.statusCode ?? 0, answer }), reject);
      });
      call.on("error", reject).end(patch && JSON.stringify(patch.body));
    });
    if (status >= 300) throw new ApiError(status, `${method} ${path}: ${status} ${answer.slice(0, 400)}`);
    return JSON.parse(answer) as Result;
  };
}
