// The little of the Kubernetes API that the endpoint uses. The cluster's tests have the real one.
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { createServer } from "node:https";
import { dirname, join } from "node:path";
import { json } from "node:stream/consumers";
import { ledgerName, recordIn } from "../../endpoint/usage/record.ts";
import { listening } from "./mock-graph.ts";
import { writeFiles } from "./planned.ts";

/** Writes a certificate for this name and for loopback, with its key in tls.key. Returns the certificate. */
export function issueCertificate(folder, name, file = "tls.crt") {
  const key = "-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout tls.key";
  const subject = `-subj /CN=${name} -addext subjectAltName=DNS:${name},IP:127.0.0.1`;
  execFileSync("openssl", `req -x509 ${key} -out ${file} ${subject}`.split(" "), { cwd: folder, stdio: "ignore" });
  return readFileSync(join(folder, file));
}

/** `isAway` fails every call. `losesAnswers` lets a write happen, and cuts the connection before its answer. */
export async function mockKubernetes() {
  const folder = dirname(writeFiles({ token: "token" }));
  const cert = issueCertificate(folder, "kubernetes", "ca.crt");
  const objects = new Map([[ledgerName, { metadata: { uid: "1", resourceVersion: "0" } }]]);
  const api = { folder, isAway: false, losesAnswers: false, lostAnswers: 0, readyWorkers: 1 };
  let version = 0;
  const server = createServer({ cert, key: readFileSync(join(folder, "tls.key")) }, async (request, response) => {
    const answer = (status, body = {}) => response.writeHead(status).end(JSON.stringify(body));
    if (api.isAway) return answer(503);
    const name = new URL(request.url, "https://a").pathname.split("/").at(-1);
    if (name === "deployments") return answer(200, { items: [{ status: { readyReplicas: api.readyWorkers } }] });
    if (request.method === "GET") return objects.has(name) ? answer(200, objects.get(name)) : answer(404);
    const { metadata, data = undefined } = await json(request);
    const stored = objects.get(name);
    if (metadata.resourceVersion && metadata.resourceVersion !== stored.metadata.resourceVersion) return answer(409);
    objects.set(name, { metadata: { resourceVersion: String(++version) }, data: data ?? stored?.data });
    if (!data || !api.losesAnswers) return answer(200, objects.get(name));
    api.lostAnswers++;
    response.destroy();
  });
  return Object.assign(api, {
    port: await listening(server),
    totals: () => [...objects.values()].flatMap((object) => recordIn(object).totals),
    stop: () => server.close().closeAllConnections(),
  });
}
