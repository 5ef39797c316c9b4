import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { test } from "node:test";
import * as fc from "fast-check";
import { summarize } from "../../cli/diff.ts";
import { code, fenced, mermaidLabel } from "../../cli/diff/escape.ts";
import { changesSince, recordOf } from "../../plan/diff/record.ts";
import { shownSettings } from "../../plan/diff/settings.ts";
import { planStack } from "../../plan/index.ts";
import { loadFile, loadValues } from "../../settings/load.ts";
import { overlay } from "../../settings/merge.ts";

const base = {
  pools: { gaudi: { accelerator: "gaudi3", nodes: ["a"], hourlyUsdPerNode: 10 } },
  graphs: { chat: { model: "Qwen/Qwen3-0.6B", image: "a:1.4.2", topology: "2P2D" } },
};
const specOf = (change: object) => loadValues(overlay(base, change) as object, "lab");
const summary = (after: object, before: object = {}) => summarize(specOf(before), specOf(after)).markdown;
const chat = (settings: object) => ({ graphs: { chat: settings } });

test("scaling keeps the generation, and shows the picture, cards and cost before and after", () => {
  const text = summary({ ...chat({ topology: "4P6D" }), pools: { gaudi: { nodes: ["a", "b"] } } });
  assert.match(text, /Nothing will be down or lost/);
  assert.match(
    text,
    /```mermaid\nflowchart LR[^`]*\["decode<br\/>2 workers × 1 card → 6 workers × 1 card"\]:::changed/,
  );
  assert.match(text, /\| 2P2D, `(\w{8})` \| 4P6D, `\1` \| Scaled within its generation\. Added pods take traffic/);
  assert.match(text, /\| 4 of 8 Gaudi 3 \| 10 of 16 Gaudi 3 \| \*\*\+6\*\* \|/);
  assert.match(text, /\| Cost a month \| \$7,300\.00 \| \$14,600\.00 \| \*\*\+\$7,300\.00\*\* \|/);
});

test("a new generation says what its release costs, on a roomy, a full and a tight pool", () => {
  const release = (topology: string, cardsPerNode: number) => {
    const pools = { gaudi: { cardsPerNode } };
    return summary({ pools, ...chat({ topology, maxNumSeqs: 8 }) }, { pools, ...chat({ topology }) });
  };
  assert.match(release("2P2D", 8), /Nothing will be down[^]*\*\*New generation\.\*\* The release keeps full capacity/);
  assert.match(release("2P2D", 4), /- \*\*Slower:\*\* the release of `chat`/);
  assert.match(release("1P1D", 2), /- \*\*Down:\*\* the release of `chat` stops the graph/);
});

test("only the graph that changed gets a new generation", () => {
  const two = { graphs: { other: base.graphs.chat } };
  const text = summary(overlay(two, chat({ image: "b:1.4.2" })) as object, two);
  assert.match(text, /\| `chat` .*New generation/);
  assert.match(text, /\| `other` .*Keeps its pods/);
  assert.match(summary({}), /No change\.\n$/);
});

test("a tainted pool that comes or goes changes no graph, unless the support pods would have nowhere to run", () => {
  const graph = chat({ pool: "gaudi" });
  const tainted = { ...graph, pools: { other: { accelerator: "b60", nodes: ["b"], taints: ["team=lab:NoSchedule"] } } };
  for (const text of [summary(tainted, graph), summary(graph, tainted)]) {
    assert.match(text, /Keeps its pods/);
    assert.doesNotMatch(text, /Down:|Lost:|A new etcd|support\.taints/);
  }
  assert.match(summary({ pools: { gaudi: { taints: ["team=lab:NoSchedule"] } } }), /New generation[^]*A new etcd/);
  assert.match(summary({ support: { taints: ["team=lab:NoSchedule"] } }), /New generation[^]*A new etcd/);
});

test("whatever goes down or is lost is named", () => {
  const aws = {
    cluster: { eks: { region: "us-west-2" } },
    pools: { cpu: { instanceType: "m7i.large", nodes: 2 } },
    ...chat({ pool: "gaudi" }),
  };
  const onAws = (change: object) => overlay(aws, change) as object;
  const onNodes = { cache: { hostPath: "/models" } };
  const cases: [after: object, loss: RegExp, before?: object][] = [
    [{ graphs: { chat: null } }, /Graph `chat` stops serving, and its address and API keys/],
    [{ pools: { gaudi: { nodes: 0, selector: { a: "b" } } } }, /stops serving, as its pool has no nodes/],
    [chat({ topology: "2P1D" }), /`decode` of `chat` goes from 2 to 1/],
    [chat({ servedName: "new" }), /no longer answers for the model `Qwen\/Qwen3-0\.6B`/],
    [chat({ apiKeys: ["new"] }), /API key `default` of `chat` is revoked/],
    [{}, /loses its public address/, chat({ expose: { type: "LoadBalancer", tlsSecret: "tls" } })],
    [{ pools: { gaudi: { nodes: ["b"] } } }, /node `a` leaves pool `gaudi`/],
    [{ namespace: "new" }, /what the stack has in namespace `tandem-lab` is deleted/],
    [{ cluster: { context: "new" } }, /moves from `the current context` to `new`/],
    [{}, /model cache `models` is deleted/, { cache: { claim: "models", size: "1Ti" } }],
    [
      { cache: { claim: "models", size: "1Ti" } },
      /Refused:\*\* the model cache `models` is not the stack's/,
      { cache: { claim: "models" } },
    ],
    [{}, /Refused:\*\* namespace `tandem-lab` is not the stack's/, { existingNamespace: true }],
    [{ allow: ["foreign-namespace"] }, /Adopted:\*\* namespace `tandem-lab`/, { existingNamespace: true }],
    [{ graphs: { chat: null } }, /`chat` loses its address and API keys/, { pools: { gaudi: { nodes: [] } } }],
    [
      { protect: true, graphs: { chat: null } },
      /Protected:\*\* Pulumi refuses to give up graph `chat`\./,
      { protect: true },
    ],
    [
      { protect: true, endpoint: {} },
      /refuses to give up the endpoint's load balancer\./,
      { protect: true, endpoint: { expose: { type: "LoadBalancer", tlsSecret: "tls" } } },
    ],
    [{}, /no longer protected/, { protect: true }],
    [{ ttl: "8h" }, /destroyed `8h` after/],
    [{}, /EKS cluster is deleted/, aws],
    [onAws({ pools: { cpu: { nodes: 1 } } }), /pool `cpu` gives up 1 node/, aws],
    [onAws({ pools: { cpu: { diskSize: "99Gi" } } }), /nodes of pool `cpu` are replaced/, aws],
    [
      onAws({ ...onNodes, pools: { cpu: { diskSize: "99Gi" } } }),
      /cache `\/models` goes with the nodes/,
      onAws(onNodes),
    ],
    [onAws({ cluster: { eks: { vpcCidr: "10.1.0.0/16" } } }), /has to be replaced/, aws],
  ];
  for (const [after, loss, before] of cases) {
    assert.match(summary(after, before), loss);
    assert.doesNotMatch(summary(before ?? {}, before), loss);
  }
});

test("a new stack, a deleted one, and errors on either side are told as they are", () => {
  const [sound, broken] = [specOf({}), specOf(chat({ topology: "many" }))];
  assert.match(summarize(undefined, sound).markdown, /new stack[^]*New graph/);
  assert.match(summarize(sound, undefined).markdown, /bills, until `pulumi destroy`[^]*\*\*Lost:\*\*/);
  const refused = summarize(sound, broken);
  assert.equal(refused.ok, false);
  assert.match(refused.markdown, /will be refused[^]*graphs\.chat\.topology/);
  assert.doesNotMatch(refused.markdown, /mermaid/);
  const mended = summarize(broken, sound);
  assert.equal(mended.ok, true);
  assert.doesNotMatch(mended.markdown, /Nothing will be down/);
});

test("a price that is not known is not shown as nothing", () => {
  assert.match(
    summary({ pools: { gaudi: { hourlyUsdPerNode: null } } }),
    /Cost an hour \| \$10\.00 \| not known \| +\|/,
  );
});

test("values that could be secret are not shown", () => {
  const text = summary(chat({ env: { A: "hidden" }, args: ["hidden"] }), chat({ env: { A: "hidden before" } }));
  assert.match(text, /`graphs\.chat\.env\.A` \| `\(set\)` \| `\(changed\)`/);
  assert.doesNotMatch(text, /hidden/);
});

const previewOf = (after: object, before: object = {}) => {
  const next = planStack(specOf(after));
  return changesSince({ applied: recordOf(planStack(specOf(before)), "1.0.0") }, next, "1.0.0");
};

test("a setting is named with both its values, also in a map that only one side has", () => {
  const change = chat({ decode: { maxModelLen: 2048, env: { A: "hidden" } }, prefill: { maxModelLen: 2048 } });
  assert.match(summary(change), /^\| `graphs.chat.decode.maxModelLen` \| not set \| `2048` \|$/m);
  assert.match(previewOf({}, change), /^ {2}graphs.chat.decode.maxModelLen: 2048 → not set$/m);
  for (const text of [summary(change), previewOf(change)]) {
    assert.match(
      text,
      /refuses requests of more than 2,048 tokens, and took 40,960[^]*loads the model again|loads the model again[^]*more than 2,048/,
    );
    assert.doesNotMatch(text, /hidden|<details>/);
  }
  const asked = previewOf(chat({ gate: { questions: [{ ask: "2+2?", expect: "4" }] } }));
  assert.match(asked, /questions: not set → \{ask: 2\+2\?, expect: 4/);
});

test("a preview says what changes, reloads and costs in a few lines, however many graphs share the change", () => {
  assert.equal(
    previewOf({ ...chat({ topology: "4P6D" }), pools: { gaudi: { nodes: ["a", "b"] } } }),
    `Changed since the last up:
  pools.gaudi.nodes: a → a, b
  graphs.chat.topology: 2P2D → 4P6D
What that does:
  Graph chat: Scaled within its generation. Added pods take traffic before the gate. No running worker reloads.
  Nothing will be down or lost.
  Cards used in pool gaudi: 4 → 10 of 16.
  Cost: $10.00 an hour → $20.00 an hour, $7,300.00 a month more.`,
  );
  const many = (settings: object) => ({
    pools: { gaudi: { nodes: 20, selector: { a: "b" } } },
    graphs: Object.fromEntries(
      Array.from({ length: 12 }, (_, index) => [`g${index}`, { ...base.graphs.chat, ...settings }]),
    ),
  });
  const text = previewOf(many({ maxNumSeqs: 4 }), many({ maxNumSeqs: 8 }));
  assert.match(text, /graphs.\{g0, .* and 4 more\}.maxNumSeqs: 8 → 4\n.*\n.*New generation/);
  assert.equal(text.split("\n").length, 6);
});

test("the record of every shipped stack reads back as no change, unless another generation runs", () => {
  for (const name of readdirSync("stacks")) {
    const plan = planStack(loadFile(`stacks/${name}`));
    // The space keeps the record from being taken as the same without being read.
    assert.equal(changesSince({ applied: `${recordOf(plan, "1.0.0")} ` }, plan, "1.0.0"), undefined, name);
  }
  const plan = planStack(specOf({}));
  const applied = recordOf(plan, "1.0.0").replace(plan.graphs[0].generation, "00000000");
  assert.match(changesSince({ applied }, plan, "1.0.0"), /No setting[^]*New generation/);
});

test("a preview names an upgrade as the cause, beside any setting, and with whatever the old version left", () => {
  const plan = planStack(specOf({}));
  const said = (outputs, next = plan) => changesSince(outputs, next, "1.1.0");
  const applied = recordOf(plan, "1.0.0");
  assert.match(said({ applied }), /upgraded from 1\.0\.0 to 1\.1\.0.*\nWhat that does:\n.*keeps its pods/);
  const changed = planStack(specOf(chat({ maxNumSeqs: 7 })));
  assert.match(said({ applied }, changed), /is upgraded.*\n.*maxNumSeqs.*\n.*\n.*New generation/);

  const graphs = { chat: { generation: "00000000" } };
  const unreadable = JSON.stringify({ settings: { removedSetting: true } });
  for (const outputs of [{ graphs }, { graphs, applied: unreadable }])
    assert.match(said(outputs), /is upgraded to 1\.1\.0.*\n.*not known.*\n.*\n.*Graph chat: New generation[^\n]*$/);
  assert.equal(said({}), undefined);
});

test("a component's inputs show plain settings, and nothing that could be secret", () =>
  assert.deepEqual(
    shownSettings({
      graphs: { env: { topology: "1A", env: { A: "b" } } },
      secrets: { a: "b" },
      image: Promise.resolve("a"),
    }),
    { "graphs.env.topology": "1A" },
  ));

test("any text stays text in a table, a diagram and a fence", async () => {
  const text = fc.string({ unit: fc.constantFrom(..."a `|<>[]()\"'*_~#;@&\\%{}\n\r\x1b", "```", "-->", "http://") });
  await fc.assert(
    fc.property(text, (each) => {
      assert.match(code(each), /^(`[^`|\n]+`|<code>([a-z \d./-]|&#\d+;)*<\/code>)$/);
      assert.match(mermaidLabel(each), /^"([a-z \d./-]|#\d+;)*"$/);
      const [fence = ""] = /^`+/.exec(fenced("text", each)) ?? [];
      assert.ok(fence.length >= 3 && !each.includes(fence));
    }),
    { seed: 6, numRuns: 300 },
  );
  assert.doesNotMatch(summary({ cluster: { context: "a|<b>[x](y)" } }), /a\||<b>|\[x\]/);
});

test("a diff and a preview say what share of a model's requests moves", () => {
  const canary = (weight) => ({
    endpoint: {},
    graphs: {
      chat: { servedName: "chat", weight: 90 },
      next: { engine: "mocker", model: "Qwen/Qwen3-0.6B", servedName: "chat", weight },
    },
  });
  assert.match(summary(canary(0), canary(10)), /^10% of the requests for `chat` move: `chat` from 90% to 100%/m);
  assert.match(previewOf(canary(0), canary(10)), /10% of the requests for chat move: .*next from 10% to 0%/);
});

test("a diff and a preview name what the endpoint's clients lose", () => {
  const teams = { search: { requestsPerMinute: 60, apiKeys: ["old", "new"] }, lab: {} };
  const expose = { type: "Ingress", host: "llm.example.com", tlsSecret: "tls" };
  const graphs = { small: { engine: "mocker", model: "Qwen/Qwen3-0.6B", servedName: "small" } };
  const before = { endpoint: { teams, expose }, graphs };
  const search = (settings) => ({ endpoint: { teams: { search: settings } } });
  for (const [change, loss] of [
    [{ endpoint: null }, "the endpoint is deleted"],
    [{ endpoint: { expose: { host: "api.example.com" } } }, "the endpoint loses its public address, llm.example.com"],
    [{ endpoint: { teams: { lab: null } } }, "team lab is removed"],
    [search({ apiKeys: ["new"] }), "the API key old of team search is revoked"],
    [search({ models: ["Qwen/Qwen3-0.6B"] }), "team search may no longer ask for small."],
    [search({ requestsPerMinute: 30 }), "team search gets 429 beyond 30 requestsPerMinute"],
    [search({ tokensPerDay: 1000 }), "team search gets 429 beyond 1,000 tokensPerDay"],
    [{ graphs: { small: { weight: 0 } } }, "the endpoint no longer answers for the model small"],
  ]) {
    const after = overlay(before, change) as object;
    for (const text of [summary(after, before).replaceAll("`", ""), previewOf(after, before)])
      assert.ok(text.includes(loss) && !text.includes("Nothing will be down"), `${loss} is not in:\n${text}`);
  }
  const more = overlay(before, search({ requestsPerMinute: 120, apiKeys: ["old", "new", "next"] })) as object;
  assert.match(summary(more, before), /Nothing will be down or lost/);
  assert.match(summary({ graphs, protect: true }, { ...before, protect: true }), /refuses to give up the endpoint/);
});
