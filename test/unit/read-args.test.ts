// test/parser/ holds the parser to the real ones. This holds what the plan reads from it.
import assert from "node:assert/strict";
import { test } from "node:test";
import { amountIn, flagOf, jsonIn, switchIn, valueIn, wordIn } from "../../plan/args/read.ts";
import { planWith, vllmServe } from "../support/planned.ts";

test("a length beyond the model is refused in every spelling that vLLM takes", () => {
  const spellings = [
    ["--max-model-len", "700000"],
    ["--max-model-len", "700_000"],
    ["--max_model_len=+700000"],
    ["--max-model", " 0.7m "],
    ["--max-model-len", "4096", "--max-model-len=1M"],
  ];
  for (const args of spellings) {
    const { findings } = planWith({ graph: { ...vllmServe, args } });
    assert.ok(
      findings.some(({ rule, level }) => rule === "model-length" && level === "error"),
      args.join(" "),
    );
  }
});

test("amounts are read as Python and vLLM read them", () => {
  const amounts = { "8k": 8000, "8K": 8192, "25.6k": 25_600, "1_024": 1024, "5e-1": 0.5, ".5": 0.5 };
  for (const [typed, amount] of Object.entries(amounts))
    assert.equal(amountIn(["--cpu-offload-gb", typed], "--cpu-offload-gb"), amount, typed);
  for (const typed of ["auto", "-1", "0", "", "k", "1.2.3"])
    assert.equal(amountIn(["--max-model-len", typed], "--max-model-len"), undefined, typed);
});

test("the last use of a switch wins, and a value is not taken for a flag", () => {
  assert.equal(switchIn(["--enforce_eager", "--no-enforce-eager"], "--enforce-eager"), false);
  assert.equal(switchIn(["--no-enable-expert-parallel", "-ep"], "--enable-expert-parallel"), true);
  assert.equal(switchIn(["-ep", "--disable-expert-parallel"], "--enable-expert-parallel"), false);
  assert.equal(switchIn(["--enable-sliding-window"], "--disable-sliding-window"), false);
  assert.equal(flagOf("--disable-prefix-caching"), "--enable-prefix-caching");
  assert.equal(switchIn(["--tokenizer=--enforce-eager"], "--enforce-eager"), undefined);
  assert.equal(wordIn(["--seed", "1", "--enforce-e"], "--enforce-eager"), "--enforce-e");
});

test("dotted keys add up to one object, which replaces one that is given whole", () => {
  const whole = ["-sc", '{"method":"ngram","prompt_lookup_max":1k}'];
  const dotted = ["--speculative-config.method", "mtp", "--speculative_config.num_speculative_tokens=2"];
  assert.deepEqual(jsonIn(whole, "--speculative-config"), { method: "ngram", prompt_lookup_max: 1000 });
  assert.deepEqual(jsonIn([...dotted, ...whole], "--speculative-config"), { method: "mtp", num_speculative_tokens: 2 });
});

test("a frontend's flags and SGLang's are read too", () => {
  assert.equal(valueIn(["--dyn-chat-proc=vllm"], "--dyn-chat-processor"), "vllm");
  assert.equal(valueIn(["--json-model-override-args", "{}"], "--json-model-override-args"), "{}");
  assert.deepEqual(["-tp", "--no_enable_prefix_caching", "--gpu-mem=0.5", "--tp", "4"].map(flagOf), [
    ...["--tensor-parallel-size", "--enable-prefix-caching", "--gpu-memory-utilization", "--tp", undefined],
  ]);
});
