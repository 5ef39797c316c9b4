// The last step of an `up`: every graph answers through the endpoint, as a team would ask it.
import { readFileSync, writeFileSync } from "node:fs";
import { realClock as clock } from "./cluster.ts";
import { asleepCode, type EndpointCheck, gateKeyFor } from "./contract.ts";
import { askAll } from "./questions.ts";

const { url, patienceSeconds, graphs } = JSON.parse(readFileSync(process.argv[2] ?? "", "utf8")) as EndpointCheck;
const atOnce = 4;
const faults: string[] = [];

async function askEach(): Promise<void> {
  for (let graph = graphs.shift(); graph; graph = graphs.shift()) {
    const apiKey = gateKeyFor(process.env.GATE_KEY ?? "", graph.name);
    for (const deadline = clock.now() + patienceSeconds; ; await clock.sleep(0.5)) {
      const fault = await askAll(graph.gate, { url, apiKey }).catch((error: Error) => error.message);
      if (!fault || fault.includes(asleepCode)) break;
      if (clock.now() < deadline) continue;
      faults.push(
        `Graph ${graph.name} has passed its gate, but does not answer through the endpoint at ${url}: ${fault}`,
      );
      return;
    }
  }
}

// As the container's first process, Node ignores a signal that has no handler.
process.on("SIGTERM", () => process.exit(143));
await Promise.all(Array.from({ length: atOnce }, askEach));
if (faults.length > 0) {
  console.error(faults.join("\n"));
  writeFileSync("/dev/termination-log", Buffer.from(faults.join("\n")).subarray(0, 4000));
}
process.exit(faults.length > 0 ? 1 : 0);
