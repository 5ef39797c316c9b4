import { readFileSync } from "node:fs";
import { realClock } from "./cluster.ts";

/** `PATCH` is a merge patch, and `APPLY` a server-side apply. */
export type Method = "GET" | "PATCH" | "APPLY" | "DELETE";

/** Calls the Kubernetes API, and returns the body. */
export type Api = (method: Method, path: string, body?: object) => Promise<string>;

export interface Request {
  method: string;
  headers: Record<string, string>;
  body?: string;
  signal: AbortSignal;
}

export class ApiError extends Error {
  readonly status: number;
  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

const contentTypes: Partial<Record<Method, string>> = {
  PATCH: "application/merge-patch+json",
  APPLY: "application/apply-patch+yaml",
};

/** The API over a way to send one request. What may pass by itself is tried again. */
export const apiOver =
  (send: (path: string, request: Request) => Promise<{ status: number; text: string }>, attempts: number): Api =>
  async (method, path, body) => {
    for (let attempt = 1; ; attempt++) {
      const { status, text } = await send(path, {
        method: method === "APPLY" ? "PATCH" : method,
        headers: { "content-type": contentTypes[method] ?? "application/json" },
        body: body && JSON.stringify(body),
        signal: AbortSignal.timeout(20_000),
      }).catch((error: Error) => ({ status: 503, text: String(error.cause ?? error) }));
      // What is gone needs no more changing.
      if (status < 300 || (status === 404 && method !== "GET")) return text;
      const mayPass = status >= 500 || status === 429 || status === 409;
      if (attempt === attempts || !mayPass) throw new ApiError(status, `${method} ${path}: ${status} ${text}`);
      await realClock.sleep(Math.min(attempt, 5));
    }
  };

/** The API as a pod reaches it. A control plane that restarts during an hour's release is waited out. */
export const inClusterApi: Api = apiOver(async (path, request) => {
  const { KUBERNETES_SERVICE_HOST: host = "", KUBERNETES_SERVICE_PORT: port } = process.env;
  // The kubelet rotates the token.
  const token = readFileSync("/var/run/secrets/kubernetes.io/serviceaccount/token", "utf8");
  const response = await fetch(`https://${host.includes(":") ? `[${host}]` : host}:${port}${path}`, {
    ...request,
    headers: { ...request.headers, authorization: `Bearer ${token}` },
  });
  return { status: response.status, text: await response.text() };
}, 30);
