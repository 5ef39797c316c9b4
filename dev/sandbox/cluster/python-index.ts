import { createReadStream, readdirSync, statSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { pipeline } from "node:stream";
import { nodeAddress, pythonIndexPort } from "./addresses.ts";
import { boundedLog } from "./daemon.ts";

/** Serves a folder of wheels as a Python package index. Every project's page lists all of them, and pip picks its own. */
export function startPythonIndex(folder: string): void {
  const log = boundedLog("python-index");
  const wheels = readdirSync(folder).filter((name) => name.endsWith(".whl"));
  const page = `<!DOCTYPE html>\n${wheels.map((name) => `<a href="/${name}">${name}</a>\n`).join("")}`;

  createServer((request, response) => {
    const path = request.url ?? "";
    const wheel = wheels.find((name) => path === `/${name}`);
    if (wheel) {
      response.setHeader("content-length", statSync(join(folder, wheel)).size);
      pipeline(createReadStream(join(folder, wheel)), response, () => {});
    } else if (path.startsWith("/simple/")) {
      response.setHeader("content-type", "text/html").end(page);
    } else {
      response.writeHead(404).end();
    }
    log(`${JSON.stringify({ path, status: response.statusCode, from: request.socket.remoteAddress })}\n`);
  }).listen(pythonIndexPort, nodeAddress);
}
