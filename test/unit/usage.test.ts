import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { test } from "node:test";
import { usageReport } from "../../operations/usage/report.ts";
import { usageInLines, usageInPrometheus } from "../../operations/usage/tally.ts";
import { planWith } from "../support/planned.ts";

const line = (team, prompt_tokens, completion_tokens, graph = "chat") =>
  JSON.stringify({ team, model: "m", graph, status: 200, prompt_tokens, completion_tokens });
const lines = [
  line("search", 100, 50),
  "started { on port",
  `[pod/endpoint-1/main] ${line("search", 100, 50)}`,
  '{"level":"info","status":200}',
  line("lab", 60, 40),
  line("lab", -5, "many"),
  '{"team":null,"model":null,"graph":null,"status":401}',
  line("lab", 1, 1).slice(0, -9),
];
const other = { model: "Qwen/Qwen3-0.6B", image: "example.com/dynamo:1.4.2", topology: "3P3D" };

test("usage lines are summed by team and model, among other lines", async () =>
  assert.deepEqual(usageReport(await usageInLines(lines)), {
    rows: [
      { team: "", model: "", requests: 1, promptTokens: 0, completionTokens: 0 },
      { team: "lab", model: "m", requests: 1, promptTokens: 60, completionTokens: 40 },
      { team: "search", model: "m", requests: 2, promptTokens: 200, completionTokens: 100 },
    ],
  }));

test("a pool's price goes to graphs by cards, and to teams by tokens", async () => {
  const usages = await usageInLines(lines);
  const costs = (pool, more = []) => {
    const plan = planWith({ pool, stack: { graphs: { other } } });
    const { rows, unsharedUsd } = usageReport([...usages, ...more], { plan, hours: 2 });
    return [...rows.slice(1).map(({ usd }) => usd), unsharedUsd];
  };
  // Two nodes for two hours are 40 dollars, and chat holds 2 of the 8 cards that are in use.
  assert.deepEqual(costs({ hourlyUsdPerNode: 10 }), [2.5, 7.5, 30]);
  assert.deepEqual(costs({ hourlyUsdPerNode: 10 }, await usageInLines([line("lab", 1, 0, "other")])), [32.5, 7.5, 0]);
  assert.deepEqual(costs({}), [undefined, undefined, undefined]);
});

test("Prometheus is asked for the stack's counters, and what is not Prometheus is refused", async (t) => {
  const queries = [];
  const server = createServer(({ url, headers }, response) => {
    if (headers.authorization !== "Bearer key") return response.writeHead(401).end("Who?");
    if (!url.startsWith("/api/")) return response.end("<html>");
    const query = new URL(url, "http://localhost").searchParams.get("query");
    const result = [{ metric: { team: "lab", model: "m", graph: "chat" }, value: [1, `${queries.push(query)}0.4`] }];
    return response.end(JSON.stringify({ status: "success", data: { resultType: "vector", result } }));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close());
  const url = `http://127.0.0.1:${server.address().port}/`;
  assert.deepEqual(await usageInPrometheus({ url, token: "key" }, "lab", 60), [
    { team: "lab", model: "m", graph: "chat", requests: 10, promptTokens: 20, completionTokens: 30 },
  ]);
  assert.equal(queries[0], 'sum by (team, model, graph) (increase(tandem_requests_total{stack="lab"}[60s]))');
  await assert.rejects(usageInPrometheus({ url }, "lab", 60), /Prometheus answered 401[^]*TANDEM_PROMETHEUS_TOKEN/);
  await assert.rejects(usageInPrometheus({ url: `${url}other`, token: "key" }, "lab", 60), /not Prometheus/);
});
