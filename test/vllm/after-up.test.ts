// Hangs, garbage and saturation on real vLLM for CPU. docs/verification.md has the figures.
import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { vllmGraph } from "../../dev/sandbox/demo/config.ts";
import { randomText } from "../../release/speed.ts";
import { restarted } from "../support/container.ts";
import { eventually, LiveStack, restartsOf } from "../support/live-stack.ts";
import { streamChat } from "../support/load.ts";
import { damagePlugin } from "./damage.ts";

const stallSeconds = 30;
const saturationMinutes = Number(process.env.TANDEM_SATURATION_MINUTES ?? 3);

const stopEngine = `
import glob, os, signal
[engine] = [path for path in glob.glob("/proc/[0-9]*/comm") if open(path).read().startswith("VLLM::EngineCor")]
os.kill(int(engine.split("/")[2]), signal.SIGSTOP)
`;

/** Keeps this many requests open while `action` runs. Returns how many were sent, and the failures. */
async function withClients(count, ask, action) {
  const outcomes = [];
  let isRunning = true;
  const client = async () => {
    while (isRunning && outcomes.length < 20_000) outcomes.push(await ask().finally(() => sleep(200)));
  };
  const clients = Promise.all(Array.from({ length: count }, client));
  await action().finally(() => (isRunning = false));
  await clients;
  return { sent: outcomes.length, failures: outcomes.filter(Boolean) };
}

const shapes = [
  { name: "split", role: "decode", settings: { topology: "1P2D" } },
  { name: "serve", role: "worker", settings: { engine: "vllm-serve", topology: "2A" } },
];

for (const { name, role, settings } of shapes) {
  test(`${settings.engine ?? "vllm"} with topology ${settings.topology}`, async (t) => {
    const { mounts, decode } = damagePlugin().settings;
    const env = { ...vllmGraph.env, ...decode.env };
    // The test starts the rounds itself, but for those at saturation.
    const graph = { ...vllmGraph, ...settings, mounts, env, stallTimeout: `${stallSeconds}s`, gate: { every: "1d" } };
    const stack = await LiveStack.create(`after-${name}`, { pools: { cpu: { accelerator: "cpu" } } });
    t.after(() => stack.destroy());
    await stack.up({ graphs: { chat: graph } });
    const chat = await stack.endpoint("chat");
    const ask = () => streamChat(chat, { tokens: 8, timeout: 300_000 });
    const python = (pod, script) =>
      stack.kubectl("exec", pod.metadata.name, "-c", "main", "--", "python3", "-c", script);
    const allRestarts = async () =>
      (await stack.pods("prefill,decode,worker")).reduce((sum, pod) => sum + restartsOf(pod), 0);
    const status = async () => JSON.parse((await stack.tandem("status", "--json")).stdout).graphs.chat;
    let rounds = 0;
    async function holdRound() {
      const job = `round-${++rounds}`;
      await stack.kubectl("create", "job", job, "--from=cronjob/chat-round");
      await stack.kubectl("wait", `job/${job}`, "--for=condition=Complete", "--timeout=30m");
      return stack.kubectl("logs", `job/${job}`);
    }

    await t.test("one of two engines is stopped under load, and it alone is restarted", async (t) => {
      const [victim] = await stack.pods(role);
      let stoppedAt;
      const { sent, failures } = await withClients(4, ask, async () => {
        await sleep(5000);
        await python(victim, stopEngine);
        stoppedAt = Date.now();
        await restarted(stack, victim);
      });
      const [{ status }] = await stack
        .list("pods", "")
        .then((pods) => pods.filter(({ metadata }) => metadata.uid === victim.metadata.uid));
      const { finishedAt, message } = status.containerStatuses[0].lastState.terminated;
      const seconds = (Date.parse(finishedAt) - stoppedAt) / 1000;
      t.diagnostic(`ended ${seconds.toFixed(0)} s after it stopped; ${failures.length} of ${sent} requests failed`);
      assert.match(message, /made no progress/);
      assert.equal(await allRestarts(), 1);
      if (role === "decode") assert.deepEqual(failures, []);
    });

    await t.test("one of two workers gives NaN, and a round restarts it and no other", async (t) => {
      assert.match(await holdRound(), /Every answer was sound/);
      const before = await allRestarts();
      const victim = (await stack.pods(role)).at(-1);
      await python(victim, 'open("/tmp/damaged", "w")');
      await withClients(1, ask, async () => {
        const verdict = await holdRound();
        t.diagnostic(verdict);
        assert.match(verdict, new RegExp(`${victim.metadata.name} on \\S+ gave them, and has been restarted`));
      });
      await restarted(stack, victim);
      const { state, problems } = await status();
      assert.deepEqual([state, /last round of the gate failed/.test(problems)], ["degraded", true]);
      assert.match(await stack.up(), /its last round found wrong answers/);
      assert.deepEqual([(await status()).state, await allRestarts()], ["serving", before + 1]);
    });

    await t.test("at saturation with the longest prompts, nothing restarts and no round fails", async (t) => {
      await stack.up({ graphs: { chat: { ...graph, gate: { every: "1m" } } } });
      const before = await allRestarts();
      const verdicts = new Map();
      const long = () => streamChat(chat, { content: randomText(950), tokens: 16, timeout: 900_000 });
      const { sent, failures } = await withClients(4 * graph.maxNumSeqs, long, async () => {
        for (let left = 6 * saturationMinutes; left > 0; left--) {
          await sleep(10_000);
          const [{ metadata }] = (await stack.list("services")).filter((each) => each.metadata.name === "chat-live");
          const { at, fault } = JSON.parse(metadata.annotations["tandem/round"]);
          verdicts.set(at, fault);
        }
      });
      t.diagnostic(
        `${saturationMinutes} minutes: ${sent} requests, ${failures.length} failed; ${verdicts.size - 1} verdicts`,
      );
      assert.deepEqual([failures, [...verdicts.values()].filter(Boolean), await allRestarts()], [[], [], before]);
      await eventually("the graph to serve", async () => (await status()).state === "serving");
    });
  });
}
