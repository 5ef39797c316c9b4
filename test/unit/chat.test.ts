import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { after, test } from "node:test";
import { ask } from "../../operations/chat.ts";

const event = (data) => `data: ${JSON.stringify(data)}\n\n`;
const endings = {
  whole: `${event({ choices: [{ finish_reason: "stop" }] })}data: [DONE]\n\n`,
  long: event({ choices: [{ finish_reason: "length" }] }),
  cut: "",
  failing: event({ error: { message: "The worker died." } }),
};

/** Echoes the question, and ends as the model's name says. */
const server = createServer(async (request, response) => {
  const { model, messages, prompt } = await json(request);
  if (!(model in endings)) return response.writeHead(404).end("No such model.");
  const choice = request.url === "/v1/completions" ? { text: prompt } : { delta: { content: messages[0].content } };
  const thoughts = [{ reasoning: "Vllm. " }, { reasoning_content: "Dynamo." }].map((delta) =>
    event({ choices: [{ delta }] }),
  );
  return response.end(thoughts.join("") + event({ choices: [choice] }) + endings[model]);
});
await once(server.listen(0, "127.0.0.1"), "listening");
after(() => server.close());

const askOf = (model, api = "chat", write = () => {}, think = undefined) =>
  ask(
    { url: `http://127.0.0.1:${server.address().port}` },
    { api, model, messages: [{ content: "Hé" }] },
    write,
    think,
  );

test("an answer is handed over as it comes, on either route, and says where a limit cut it", async () => {
  let written = "";
  assert.deepEqual(await askOf("whole", "chat", (piece) => (written += piece)), { answer: "Hé", isCut: false });
  assert.equal(written, "Hé");
  assert.deepEqual(await askOf("long", "completions"), { answer: "Hé", isCut: true });
});

test("reasoning is handed over apart, and is no part of the answer", async () => {
  let thought = "";
  const { answer } = await askOf("whole", "chat", undefined, (piece) => (thought += piece));
  assert.deepEqual([thought, answer], ["Vllm. Dynamo.", "Hé"]);
});

test("an answer that is refused or breaks off is an error", async () => {
  await assert.rejects(askOf("other"), /answered 404: No such model/);
  await assert.rejects(askOf("cut"), /broke off/);
  await assert.rejects(askOf("failing"), /The worker died/);
});
