// The gate's questions about tool calls, reasoning and pictures, asked of servers on loopback.
import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { test } from "node:test";
import { inflateSync } from "node:zlib";
import { runGate } from "../../release/gate.ts";
import { planWith, vllmServe } from "../support/planned.ts";

const says = (content, more = {}, finish_reason = "stop") => ({ message: { content, ...more }, finish_reason });
const calls = says(null, { tool_calls: [{ function: { name: "look_up_weather", arguments: '{"city":"Oslo"}' } }] });
const stillThinking = says(null, { reasoning: "Let me see" }, "length");
const sound = ({ tools }) => (tools ? calls : says("Hello", { reasoning: "Easy." }));

/** Runs the gate that the plan makes on a server that answers chats so, or with that status. Returns the warnings. */
async function warningsOf(t, answer, graph = {}) {
  const server = createServer(async (request, response) => {
    const body = await json(request);
    if (/responses|messages/.test(request.url)) return response.end('{"usage":{"output_tokens":1}}');
    const thought = JSON.stringify({ choices: [{ delta: { reasoning: "Hm" } }] });
    if (body.stream) return response.end(`data: ${thought}\n\ndata: [DONE]\n\n`);
    const choice = body.messages ? answer(body) : { text: "Hello" };
    if (typeof choice === "number") return response.writeHead(choice).end("No tools here.");
    return response.end(JSON.stringify({ choices: [choice] }));
  }).listen(0, "127.0.0.1");
  t.after(() => server.close().closeAllConnections());
  await once(server, "listening");

  const warn = t.mock.method(console, "warn", () => {});
  const context = {
    gate: { ...planWith({ graph: { ...vllmServe, ...graph } }).graphs[0].gate, comparison: undefined },
    clock: { now: () => 0, sleep: async () => {} },
    patienceSeconds: 0,
    reach: async () => `http://127.0.0.1:${server.address().port}`,
    blame: async (_, problem) => problem,
  };
  await runGate(context, [{ name: "worker", entry: true }], async () => {});
  warn.mock.restore();
  return warn.mock.calls.map((call) => call.arguments[0]).join("\n");
}

const toTools = (choice) => (request) => (request.tools ? choice : sound(request));
const toChats = (choice) => (request) => (request.tools ? calls : choice);

test("a model that calls the tool, and whose reasoning is set apart, passes with no warning", async (t) => {
  const asked = [];
  assert.equal(await warningsOf(t, (request) => asked.push(request) && sound(request)), "");
  assert.equal(asked.filter(({ tools, tool_choice }) => tools && tool_choice === "auto").length, 1);
  assert.equal(await warningsOf(t, toChats(stillThinking)), "");
});

test("a tool call that is left in the content fails, also where the server has dropped its tags", async (t) => {
  for (const content of [
    "I will look.\n<tool_call>\n<function=look_up_weather>\n</function>\n</tool_call>",
    '{"type": "function", "name": "look_up_weather", "parameters": {"city": "Oslo"}}',
    'look_up_weather{"city": "Oslo"}',
    'analysisUse it.assistantcommentary to=functions.look_up_weather json{"city":"Oslo"}',
  ])
    await assert.rejects(warningsOf(t, toTools(says(content))), /came back as text.*Set toolCallParser/);
});

test("no call, half a call and a refusal of tools are only warnings", async (t) => {
  const prose = says("I could use the tool look_up_weather(city), but a tool call is needless: it rains.");
  assert.match(await warningsOf(t, toTools(prose)), /did not call it/);
  assert.match(await warningsOf(t, toTools(says('<tool_call>\n{"name": "look', {}, "length"))), /limit of tokens/);
  assert.match(await warningsOf(t, toTools(stillThinking)), /limit of tokens/);
  assert.match(await warningsOf(t, toTools(says(null))), /neither a call nor any text/);
  assert.match(await warningsOf(t, toTools(400)), /could not be tried.*No tools here/);
});

test("reasoning in the content fails, and so does an answer that is taken for reasoning", async (t) => {
  await assert.rejects(warningsOf(t, toChats(says("Easy.\n</think>\nHello"))), /reasoning stayed in its answer/);
  await assert.rejects(warningsOf(t, toChats(says(null, { reasoning_content: "Hello" }))), /reasoningParser: none/);
});

test("a graph with no parser is asked for neither", async (t) => {
  const none = { toolCallParser: "none", reasoningParser: "none" };
  assert.equal(await warningsOf(t, () => says("<think></think><tool_call>"), none), "");
});

test("a stack's own question leaves a model room to think, and does not count its reasoning", async (t) => {
  const asking = (more) => ({ gate: { questions: [{ ask: "France's capital?", expect: "Paris", ...more }] } });
  const slow = (request) => {
    if (request.messages[0].content !== "France's capital?") return sound(request);
    return request.max_tokens > 3000 ? says("Paris") : says(null, { reasoning: "Paris, or is it" }, "length");
  };
  assert.equal(await warningsOf(t, slow, asking()), "");
  await assert.rejects(warningsOf(t, slow, asking({ maxTokens: 50 })), /maxTokens \(50\), while it was still thinking/);
});

/** The colour in the middle of a request's picture. */
function colourIn({ messages: [{ content }] }) {
  const png = Buffer.from(content[0].image_url.url.split(",")[1], "base64");
  const [width, height] = [png.readUInt32BE(16), png.readUInt32BE(20)];
  const rows = inflateSync(png.subarray(png.indexOf("IDAT") + 4));
  const at = (height / 2) * (1 + 3 * width) + 1 + 3 * (width / 2);
  const pixel = [...rows.subarray(at, at + 3)];
  return ["Red", "Green", "Blue"][pixel.indexOf(Math.max(...pixel))];
}

test("a model that takes pictures must tell what they show", async (t) => {
  const graph = { multimodal: true, toolCallParser: "none", reasoningParser: "none" };
  assert.equal(await warningsOf(t, (request) => says(`${colourIn(request)}.`), graph), "");
  const aloud = (request) => says(`Red, green or blue?</think>${colourIn(request).replace("Green", "Lime")}`);
  assert.equal(await warningsOf(t, aloud, graph), "");
  assert.match(await warningsOf(t, () => stillThinking, graph), /still thinking about its pictures/);

  for (const blind of ["Red", "I see no picture.", "It could be red, green or blue."])
    await assert.rejects(
      warningsOf(t, () => says(blind), graph),
      /does not see its pictures.*Of a blue circle/,
    );
  assert.equal(await warningsOf(t, () => says("Red"), { ...graph, gate: { compare: false } }), "");
  assert.equal(await warningsOf(t, () => says(""), { ...graph, model: "acme/small-OCR" }), "");
});
