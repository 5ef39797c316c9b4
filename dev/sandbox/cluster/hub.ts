import { createHash } from "node:crypto";
import { createReadStream, readdirSync, statSync } from "node:fs";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import { join } from "node:path";
import { pipeline } from "node:stream";
import type { HubModel } from "../model.ts";
import { hubPort, nodeAddress } from "./addresses.ts";
import { boundedLog } from "./daemon.ts";

interface HubFile {
  path: string;
  size: number;
  oid: string;
}

const filesOf = ({ folder, commit }: HubModel): HubFile[] =>
  readdirSync(folder, { recursive: true, encoding: "utf8" })
    .filter((path) => !path.startsWith(".") && statSync(join(folder, path)).isFile())
    .map((path) => ({
      path,
      size: statSync(join(folder, path)).size,
      oid: createHash("sha1").update(`${commit}/${path}`).digest("hex"),
    }));

/** Serves models' files with the part of the Hugging Face Hub's API that downloaders use. */
export function startHub(models: HubModel[]): void {
  const log = boundedLog("hub");

  createServer((request, response) => {
    const path = (request.url ?? "").replace(/\?.*/, "");
    answer(path, request, response);
    const { method, socket, headers } = request;
    const entry = { method, path, status: response.statusCode, from: socket.remoteAddress };
    log(`${JSON.stringify({ ...entry, hasToken: headers.authorization !== undefined })}\n`);
  }).listen(hubPort, nodeAddress);

  function answer(path: string, request: IncomingMessage, response: ServerResponse): void {
    const json = (body: object) =>
      void response.setHeader("content-type", "application/json").end(JSON.stringify(body));
    const missing = (code: string) => void response.writeHead(404, { "x-error-code": code }).end();

    const [, id, action, revision = "main", name] =
      /^(?:\/api\/models)?\/([^/]+\/[^/]+)(?:\/(revision|tree|resolve)\/([^/]+)(?:\/(.*))?)?$/.exec(path) ?? [];
    const model = models.find((each) => each.id === id);
    if (!model) return missing("RepoNotFound");
    const files = filesOf(model);
    if (revision !== "main" && revision !== model.commit) return missing("RevisionNotFound");
    response.setHeader("x-repo-commit", model.commit);

    if (action === "tree") return name ? missing("EntryNotFound") : json(files.map((f) => ({ type: "file", ...f })));
    if (action !== "resolve") {
      return json({ id, sha: model.commit, siblings: files.map(({ path, size }) => ({ rfilename: path, size })) });
    }
    const file = files.find((candidate) => candidate.path === name);
    return file ? send(model.folder, file, request, response) : missing("EntryNotFound");
  }

  function send(
    folder: string,
    { path, size, oid }: HubFile,
    request: IncomingMessage,
    response: ServerResponse,
  ): void {
    const range = /^bytes=(\d+)-(\d*)$/.exec(request.headers.range ?? "");
    const start = Number(range?.[1] ?? 0);
    const end = Math.min(Number(range?.[2] || size), size - 1);
    if (start > end) return void response.writeHead(416).end();
    if (range) response.setHeader("content-range", `bytes ${start}-${end}/${size}`);
    response.writeHead(range ? 206 : 200, { etag: `"${oid}"`, "content-length": end - start + 1 });
    if (request.method === "HEAD") response.end();
    else pipeline(createReadStream(join(folder, path), { start, end }), response, () => {});
  }
}
