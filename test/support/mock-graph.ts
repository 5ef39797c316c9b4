// A model server on loopback that answers as Dynamo 1.6's frontend was seen to, on each of its APIs.
import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";

export const listening = async (server, host = "127.0.0.1") => {
  await once(server.listen(0, host), "listening");
  return server.address().port;
};

const usageAfter = (completion_tokens) => ({
  prompt_tokens: 11,
  completion_tokens,
  total_tokens: 11 + completion_tokens,
});
const messagesUsage = (output_tokens) => ({ input_tokens: 3, cache_read_input_tokens: 8, output_tokens });

function chatEvents(id, words, options) {
  const chunks = words.map((content, index) => ({
    id,
    choices: [{ index: 0, delta: { content } }],
    ...(options?.include_usage && options.continuous_usage_stats && { usage: usageAfter(index + 1) }),
  }));
  return [...chunks, ...(options?.include_usage ? [{ id, choices: [], usage: usageAfter(words.length) }] : [])];
}

const messagesEvents = (id, words) => [
  // Dynamo's count here is a guess.
  { type: "message_start", message: { id, content: [], usage: { input_tokens: 40, output_tokens: 0 } } },
  { type: "content_block_start", index: 0, content_block: { type: "text", text: "" } },
  ...words.map((text, index) => ({
    type: "content_block_delta",
    index: 0,
    delta: { type: "text_delta", text },
    usage: messagesUsage(index + 1),
  })),
  { type: "content_block_stop", index: 0 },
  { type: "message_delta", delta: { stop_reason: "end_turn" }, usage: messagesUsage(words.length) },
  { type: "message_stop" },
];

const responsesEvents = (id, words) => [
  { type: "response.created", response: { id, usage: null } },
  ...words.map((delta) => ({ type: "response.output_text.delta", delta })),
  { type: "response.completed", response: { id, usage: { input_tokens: 11, output_tokens: words.length } } },
];

function wholeAnswer(id, path, body) {
  if (path === "/v1/embeddings") return { usage: { total_tokens: 7 }, data: [{ embedding: Array(20_000).fill(0.5) }] };
  if (path === "/v1/messages/count_tokens") return { input_tokens: 40 };
  if (path === "/v1/messages") return { id, content: [{ type: "text", text: "abc" }], usage: messagesUsage(3) };
  // An answer to Responses repeats what the client sent.
  if (path === "/v1/responses")
    return { id, usage: { input_tokens: 11, output_tokens: 3 }, output: [], metadata: body.metadata };
  return { id, choices: [{ message: { content: '"usage":{"prompt_tokens":999}' } }], usage: usageAfter(3) };
}

const eventsByPath = { "/v1/messages": messagesEvents, "/v1/responses": responsesEvents };
const hasWord = (event) => event.choices?.length || /delta$/.test(event.type);

/**
 * A request's `mock` asks for odd behaviour. With `hold`, an answer stops at its first word until `release`; `silent`
 * holds it before any byte; `split` sends it in small pieces; `big` has one large event; `break` cuts it off; `trickle`
 * goes on while the graph `isBusy`, which also leaves the endpoint's probes unanswered.
 */
export async function mockGraph(name) {
  const graph = { name, up: true, requests: [], open: 0, turnedAway: 0, release: () => {}, held: Promise.resolve() };
  Object.assign(graph, { isBusy: false, ignoredProbes: 0 });
  graph.hold = () => (graph.held = new Promise((resolve) => (graph.release = resolve)));
  const server = createServer(async (request, response) => {
    if (request.method === "GET" && graph.isBusy) return void graph.ignoredProbes++;
    if (request.method === "GET") return response.writeHead(graph.up ? 200 : 404).end('{"data":[{"id":"a"}]}');
    const raw = await text(request).catch(() => "{}");
    if (!graph.up) {
      graph.turnedAway++;
      return response.writeHead(404).end();
    }
    const body = JSON.parse(raw);
    const { url, headers } = request;
    const isSmall = raw.length < 2 ** 20;
    graph.requests.push({ url, headers, body: isSmall ? body : { model: body.model }, raw: isSmall ? raw : "" });
    graph.open++;
    response.on("close", () => graph.open--);
    if (body.mock === "silent") await graph.held;
    if (typeof body.mock === "number") return response.writeHead(body.mock).end('{"message":"From the engine."}');
    if (!body.stream) {
      const answer = JSON.stringify(wholeAnswer(name, url, body));
      return response
        .writeHead(200, { "content-type": "application/json", "access-control-allow-origin": "*" })
        .end(answer);
    }

    const words = ["a", body.mock === "big" ? "b".repeat(body.bytes ?? 100_000) : "b", "c"];
    const events = (eventsByPath[url] ?? chatEvents)(name, words, body.stream_options);
    const texts = events.map(
      (event) => `${event.type ? `event: ${event.type}\n` : ""}data: ${JSON.stringify(event)}\n\n`,
    );
    const first = texts.splice(0, events.findIndex(hasWord) + 1).join("");
    const rest = [...texts, "data: [DONE]\n\n"];
    response.writeHead(200, { "content-type": "text/event-stream" });
    if (body.mock === "break") return response.write(first, () => response.destroy());
    response.write(first);
    if (body.mock === "hold") await graph.held;
    for (; body.mock === "trickle" && graph.isBusy && !response.destroyed; await sleep(50))
      response.write(": more\n\n");
    for (const piece of body.mock === "split" ? rest.join("").match(/[^]{1,23}/g) : rest) {
      response.write(piece);
      if (body.mock === "split") await sleep(2);
    }
    response.end();
  });
  return Object.assign(graph, { port: await listening(server), stop: () => server.close().closeAllConnections() });
}
