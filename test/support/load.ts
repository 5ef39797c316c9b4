// Bounded streaming load from clients that keep their connections open.
import { Agent, request } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";

export const clients = 4;
const mostRequests = 5000;

/** Longer than a proxy's buffers, as a document or a long chat is, and within the sandbox model's 8,192 tokens. */
export const longPrompt = (kilobytes) => " responsibilities".repeat(Math.ceil((kilobytes * 1024) / 17));

/** The load sends these in turn. An endpoint whose model has a short context brings its own, as `prompts`. */
const mixedPrompts = ["Hello", longPrompt(24), "Hello", longPrompt(72)];

/** One streamed chat completion. Resolves with nothing, or with how it failed. */
export function streamChat(
  { url, apiKey, model },
  { agent = undefined, content = "Hello", tokens = 150, timeout = 60_000, onStart = () => {} } = {},
) {
  const body = {
    model,
    messages: [{ role: "user", content }],
    max_tokens: tokens,
    ignore_eos: true,
    stream: true,
    stream_options: { include_usage: true },
  };
  const headers = { "content-type": "application/json", authorization: `Bearer ${apiKey}` };
  return new Promise((resolve) => {
    const sent = request(`${url}/v1/chat/completions`, { method: "POST", agent, headers, timeout }, (response) => {
      let text = "";
      response.once("data", onStart);
      response.on("data", (chunk) => (text += chunk));
      response.on("close", () => {
        const whole =
          text.trimEnd().endsWith("data: [DONE]") &&
          text.includes(`"completion_tokens":${tokens}`) &&
          !/^data: ?{"error"|^event: ?error/m.test(text);
        resolve(
          response.statusCode !== 200
            ? `${response.statusCode} ${text.slice(0, 120)}`
            : whole
              ? undefined
              : `cut: ${text.slice(-200)}`,
        );
      });
    });
    sent.on("timeout", () => sent.destroy(new Error("timed out")));
    sent.on("error", (error) => resolve(error.message));
    sent.end(JSON.stringify(body));
  });
}

/** Keeps requests in flight while `action` runs, and reports the counts to the test. */
export async function underLoad(t, endpoint, action) {
  const { prompts = mixedPrompts } = endpoint;
  const failures = [];
  const answeredAt = [performance.now()];
  let sent = 0;
  let running = true;
  const client = async () => {
    const agent = new Agent({ keepAlive: true });
    while (running && sent < mostRequests) {
      const content = prompts[sent++ % prompts.length];
      const failure = await streamChat(endpoint, { agent, content });
      if (failure) failures.push(`${failure} (a prompt of ${content.length} bytes)`);
      else answeredAt.push(performance.now());
      await sleep(failure ? 250 : 20);
    }
    agent.destroy();
  };
  const all = Promise.all(Array.from({ length: clients }, client));
  let result;
  try {
    result = await action();
  } finally {
    running = false;
    await all;
  }
  // A pause may last to the end.
  answeredAt.push(performance.now());
  const pause = Math.max(...answeredAt.map((at, index) => (answeredAt[index + 1] ?? at) - at)) / 1000;
  t.diagnostic(
    `${sent} requests sent, ${failures.length} failed; longest time without an answer ${pause.toFixed(1)} s`,
  );
  return { sent, failures, result };
}

/** Runs `action` under load, of which no request may fail. Returns the action's result. */
export async function withoutLoss(t, endpoint, action) {
  const { sent, failures, result } = await underLoad(t, endpoint, action);
  t.assert.deepStrictEqual(failures, []);
  t.assert.ok(sent > clients, "the load ran");
  return result;
}
