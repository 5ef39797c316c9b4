// The alerts that a stack renders, judged by Prometheus' own rule tester on series that tell a story.
import assert from "node:assert/strict";
import { test } from "node:test";
import { stringify } from "yaml";
import { alertsFor } from "../../components/monitoring/alerts.ts";
import { promtool } from "../../dev/sandbox/checkers.ts";
import { run } from "../../dev/sandbox/tools/process.ts";
import { planWith, vllmServe, writeFiles } from "../support/planned.ts";

const steady = (value) => `${value}+0x60`;
const up = (component, values = steady(1)) => [`up{stack="lab",graph="chat",component="${component}"}`, values];
const ofChat = (name, values, labels = "") => [`${name}{stack="lab",graph="chat"${labels}}`, values];
const whole = [up("frontend"), up("prefill"), up("decode")];

/** Fails unless just these alerts fire after half an hour. Each series has a value for each minute. */
async function assertFiring(changes, series, expected) {
  const plan = planWith(changes);
  assert.ok(plan.ok, JSON.stringify(plan.findings));
  const story = {
    interval: "1m",
    input_series: series.map(([name, values]) => ({ series: name, values })),
    promql_expr_test: [
      {
        expr: 'count by (alertname) (ALERTS{alertstate="firing"})',
        eval_time: "30m",
        exp_samples: expected.map((name) => ({ labels: `{alertname="Tandem${name}"}`, value: 1 })),
      },
    ],
  };
  const file = writeFiles({
    "story.yaml": stringify({ rule_files: ["alerts.yaml"], tests: [story] }),
    "alerts.yaml": stringify(alertsFor("lab", plan)),
  });
  await run([await promtool(), "test", "rules", file]);
}

test("a graph that lacks a role is reported, also where no frontend says so", async () => {
  await assertFiring({}, whole, []);
  await assertFiring({}, [up("frontend"), up("prefill")], ["GraphNotServing"]);
  await assertFiring({}, [up("frontend"), up("prefill"), up("decode", steady(0))], ["GraphNotServing"]);
  await assertFiring({}, [...whole, ofChat("dynamo_frontend_model_ready", steady(0))], ["GraphNotServing"]);
  await assertFiring({ graph: vllmServe }, [up("worker")], []);
  await assertFiring({ graph: vllmServe }, [], ["GraphNotServing"]);
});

test("a graph that is parked is not missed, and one that sleeps only while it is wanted", async () => {
  await assertFiring({ graph: { topology: "0P0D" } }, [], []);
  const sleeper = { graph: { scale: { idleAfter: "30m" } }, stack: { endpoint: {}, autoscaler: { install: true } } };
  await assertFiring(sleeper, [up("frontend"), ofChat("tandem_graph_wanted", steady(0))], []);
  await assertFiring(sleeper, [up("frontend"), ofChat("tandem_graph_wanted", steady(1))], ["GraphNotServing"]);
});

test("one expired lease is reported", async () => {
  const expired = ofChat("vllm:nixl_num_kv_expired_reqs_total", "0+0x25 1+0x30");
  await assertFiring({}, [up("frontend"), up("prefill"), up("decode"), expired], ["KvLeaseExpired"]);
});

test("a failed round is reported", () =>
  assertFiring({}, [...whole, ofChat("up", steady(1), ',component="frontend",failed_round="true"')], ["AnswersWrong"]));

test("a node is reported where its workers keep restarting, unless that is so on every node", async () => {
  const worker = (node, values) => ofChat("up", values, `,component="decode",pod="on-${node}",node="${node}"`);
  const restarting = (times) => `${"1 1 0 ".repeat(times)}1+0x60`;
  await assertFiring({}, [...whole.slice(0, 2), worker("one", restarting(1)), worker("two", steady(1))], []);
  const one = [...whole.slice(0, 2), worker("one", restarting(3))];
  await assertFiring({}, one, ["NodeKeepsFailing"]);
  await assertFiring({}, [...one, worker("two", steady(1))], ["NodeKeepsFailing"]);
  await assertFiring({}, [...one, worker("two", restarting(3))], []);
  const restarts = 'kube_pod_container_status_restarts_total{namespace="tandem-lab",container="main",pod="on-one"}';
  const unseen = [worker("one", steady(0)), [restarts, "0+0x10 1+1x50"], worker("two", steady(1))];
  await assertFiring({}, [...whole.slice(0, 2), ...unseen], ["NodeKeepsFailing"]);
});

test("a node of the pool that offers fewer cards than it has is reported", async () => {
  const cards = (node, offered) => [
    [`kube_node_status_capacity{node="${node}",resource="habana_ai_gaudi"}`, steady(8)],
    [`kube_node_status_allocatable{node="${node}",resource="habana_ai_gaudi"}`, steady(offered)],
  ];
  await assertFiring({}, [...whole, ...cards("one", 8), ...cards("foreign", 7)], []);
  await assertFiring({}, [...whole, ...cards("one", 7)], ["NodeLacksCards"]);
});
