// Runs the Python that pods carry, as the pods' own command lines give it.
import assert from "node:assert/strict";
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { createServer, type Server } from "node:http";
import type { AddressInfo } from "node:net";
import { dirname } from "node:path";
import { text } from "node:stream/consumers";
import { test } from "node:test";
import { groupSupervisor } from "../../plan/pods/group.ts";
import { systemPort } from "../../release/contract.ts";
import { podOf, processOf, writeFiles, xpuPool } from "../support/planned.ts";

const options = { skip: spawnSync("python3", ["--version"]).status !== 0 && "python3 is not installed" };

async function run([program = "", ...args]: string[], env = {}): Promise<{ code: number; said: string }> {
  const child = spawn(program, args, {
    env: { PATH: process.env.PATH, ...env },
    stdio: ["ignore", "ignore", "pipe"],
    timeout: 60_000,
  });
  const [said, [code]] = await Promise.all([text(child.stderr), once(child, "exit")]);
  return { code: code as number, said };
}

async function portOf(server: Server): Promise<string> {
  await once(server.listen(0, "127.0.0.1"), "listening");
  return String((server.address() as AddressInfo).port);
}

const stepOf = (changes: object, name: string) =>
  processOf(podOf(changes).spec.initContainers?.find((each) => each.name === name) ?? assert.fail(name)).argv;

test("the card check passes only where every card opens", options, async () => {
  const check = stepOf({ pool: xpuPool, graph: { tensorParallel: 2 } }, "check-card");
  const among = (files: Record<string, string>) =>
    run(check.map((word) => word.replace(/^\/dev\/dri/, () => dirname(writeFiles(files)))));
  assert.deepEqual(await among({ renderD128: "", renderD129: "" }), { code: 0, said: "" });
  assert.match((await among({ renderD128: "" })).said, /given 2 card\(s\) and sees 1/);
  assert.match((await among({ renderD128: "", "renderD129/folder": "" })).said, /renderD129 cannot be opened/);
});

test("the start-up probe loads each adapter, and fails with the worker's reason", options, async (context) => {
  const loaded: unknown[] = [];
  const worker = createServer(async (request, response) => {
    const body = await text(request);
    if (request.url === "/v1/loras") loaded.push(JSON.parse(body));
    response.end(JSON.stringify(body.includes("gone") ? { status: "error", message: "not found" } : {}));
  });
  const port = await portOf(worker);
  context.after(() => worker.close());
  const probe = (lora: object) => {
    const { command = [] } = podOf({ graph: { lora } }).main.startupProbe?.exec ?? {};
    return run(command.map((word) => word.replace(`:${systemPort}`, `:${port}`)));
  };
  assert.equal((await probe({ sql: "s3://a/sql" })).code, 0);
  assert.deepEqual(loaded, [{ lora_name: "sql", source: { uri: "s3://a/sql" } }]);
  assert.deepEqual(await probe({ sql: "s3://a/gone" }), { code: 1, said: "LoRA adapter sql: not found\n" });
});

test("when one rank of a worker stops, they all do", options, async () => {
  const spare = createServer();
  const port = await portOf(spare);
  await once(spare.close(), "close");
  const onLoopback = groupSupervisor.replace('(("", ', "((leader, ");
  const rank = (index: number, engine: string) =>
    run(["python3", "-c", onLoopback, "127.0.0.1", port, String(index), "3", "python3", "-c", engine]);
  const serves = "import time; time.sleep(50)";
  const ranks = await Promise.all([rank(0, serves), rank(1, serves), rank(2, "exit(7)")]);
  assert.deepEqual(
    ranks.map(({ code }) => code),
    [1, 1, 7],
  );
});
