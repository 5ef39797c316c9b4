// A team's own repository, from the tarball to its last test stack. The workflows that init wrote run with the real git,
// gh and Pulumi, on the sandbox's cluster and a local stand-in for GitHub. Each test needs those before it.
import assert from "node:assert/strict";
import { once } from "node:events";
import { cpSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { dirname, join, relative } from "node:path";
import { json } from "node:stream/consumers";
import { after, test } from "node:test";
import { parse, stringify } from "yaml";
import { actionlint, gh } from "../../../dev/sandbox/checkers.ts";
import { sdkVersion } from "../../../dev/sandbox/pulumi.ts";
import { checkout } from "../../../dev/sandbox/tools/cache.ts";
import { runOnline } from "../../../dev/sandbox/tools/process.ts";
import { overlay } from "../../../settings/merge.ts";
import { attempt, LiveStack, succeed } from "../../support/live-stack.ts";
import { runWorkflow, starts, workflow } from "../../support/workflow.ts";

const folder = mkdtempSync(join(tmpdir(), "tandem-team-"));
const [repository, state, tools] = ["search-team", "state", "tools"].map((name) => join(folder, name));
for (const each of [repository, state, tools]) mkdirSync(each);
const workflowsOf = (root) => readdirSync(join(root, ".github/workflows"));

const bot = { login: "github-actions[bot]" };
const comments = [
  { id: 1, user: { login: "someone" }, body: "<!-- tandem --> Not ours." },
  { id: 2, user: bot, body: "Another workflow's." },
];
const github = createServer(async (request, response) => {
  const route = `${request.method} ${request.url.replace(/\?.*/, "")}`;
  const edited = comments.find(({ id }) => route === `PATCH /repos/us/llm/issues/comments/${id}`);
  if (edited) edited.body = (await json(request)).body;
  else if (route === "POST /repos/us/llm/issues/7/comments")
    comments.push({ id: comments.length + 1, user: bot, ...(await json(request)) });
  else if (route !== "GET /repos/us/llm/issues/7/comments") response.statusCode = 404;
  response.setHeader("content-type", "application/json").end(JSON.stringify(comments));
});
await once(github.listen(join(folder, "api")), "listening");
writeFileSync(join(folder, "config.yml"), stringify({ http_unix_socket: join(folder, "api") }));

// A backend of its own, so that reap sees no other test's stacks.
const vars = { PULUMI_BACKEND_URL: `file://${state}`, PULUMI_TEST_BACKEND_URL: `file://${state}` };
const kubeconfig = parse(await succeed(["kubectl", "config", "view", "--flatten", "--minify"]));
const viewers = kubeconfig.users.map(({ name, user }) => ({ name, user: { ...user, as: "previewer" } }));
await succeed(["kubectl", "create", "clusterrolebinding", "previewer", "--clusterrole=view", "--user=previewer"]);
// Every job shares the one installation.
writeFileSync(
  join(tools, "npm"),
  `#!/bin/sh\nln -s "${repository}/node_modules" .\necho node_modules >> .git/info/exclude\n`,
  { mode: 0o755 },
);
const env = {
  PATH: `${tools}:${process.env.PATH}:${dirname(await gh())}`,
  GH_CONFIG_DIR: folder,
  KUBECONFIG: "/dev/null",
  PULUMI_CONFIG_PASSPHRASE: "",
};

after(async () => {
  github.close();
  await succeed(["kubectl", "delete", "clusterrolebinding", "previewer"]);
  const namespaces = ["staging", "production", "pr-7", "pr-8"].map((stack) => `tandem-${stack}`);
  await succeed(["kubectl", "delete", "namespace", "--ignore-not-found", "--wait=false", ...namespaces]);
  rmSync(folder, { recursive: true });
});

function contextOf({ from = "us/llm", labels = [], state = "open", inputs = undefined, ...event } = {}) {
  const pull_request = {
    state,
    labels: labels.map((name) => ({ name })),
    head: { sha: "abc123", repo: { full_name: from } },
  };
  const run = {
    repository: "us/llm",
    token: "t",
    ref: "refs/heads/main",
    event_name: inputs ? "workflow_dispatch" : "push",
  };
  return { vars, inputs, github: { ...run, event: { number: 7, pull_request, ...event } } };
}

/** Runs a workflow, and asserts which jobs ran and which of them failed. */
async function play(file, expected, event = {}) {
  const entered = [];
  const enter = (environment) => {
    entered.push(environment);
    const KUBECONFIG = stringify(environment === "preview" ? { ...kubeconfig, users: viewers } : kubeconfig);
    return { KUBECONFIG, PULUMI_CONFIG_PASSPHRASE: process.env.PULUMI_CONFIG_PASSPHRASE };
  };
  const run = { context: contextOf(event), repository, env, enter, folder: mkdtempSync(join(folder, "run-")) };
  const report = await runWorkflow(file, run);
  assert.deepEqual(report.results, expected, `${report.results}\n${report.output.slice(-6000)}`);
  return { ...report, entered };
}

const here = (...command) => succeed(command, { cwd: repository, env: vars });
const git = (...args) => here("git", "-c", "user.name=Test", "-c", "user.email=test@example.com", ...args);
const tandem = join(repository, "node_modules/.bin/tandem");
const hasNamespace = async (name) => (await attempt(["kubectl", "get", "namespace", name])).stdout.includes("Active");

async function commit(settingsByStack) {
  for (const [stack, settings] of Object.entries(settingsByStack)) new LiveStack(stack, repository).set(settings);
  await git("add", ".");
  await git("commit", "--message=Change");
}

/** Commits to the pull request's branch, and goes to what GitHub checks out for it: its merge into main. */
async function push(settingsByStack) {
  await git("switch", "change");
  await commit(settingsByStack);
  await git("switch", "--force-create", "merged", "main");
  await git("merge", "--no-ff", "--no-edit", "change");
}

const asked = { inputs: { production: true } };
const cluster = { context: kubeconfig["current-context"] };
const teams = (...apiKeys) => ({ teams: { search: { apiKeys } } });

function editSettings(change) {
  const file = join(repository, "stack.yaml");
  writeFileSync(file, stringify(overlay(parse(readFileSync(file, "utf8")), change)));
}

test("init makes a project of its folder's name, with two environments and this repository's own workflows", async () => {
  // Packing builds, and another test packs the checkout.
  const source = join(folder, "source");
  const filter = (path) => !/^(\.git|node_modules|dist)$/.test(relative(checkout, path));
  cpSync(checkout, source, { recursive: true, filter });
  symlinkSync(join(checkout, "node_modules"), join(source, "node_modules"));
  const pack = ["npm", "pack", "--json", "--foreground-scripts=false", "--pack-destination", repository];
  const [{ filename }] = JSON.parse(await succeed(pack, { cwd: source }));
  // The sandbox has the providers of these versions, and cannot download others.
  const overrides = Object.fromEntries(["kubernetes", "random"].map((each) => [`@pulumi/${each}`, sdkVersion(each)]));
  writeFileSync(join(repository, "package.json"), JSON.stringify({ private: true, overrides }));
  await runOnline(["npm", "install", "--prefer-offline", "--no-audit", "--no-fund", `./${filename}`], {
    cwd: repository,
  });

  await git("init", "--initial-branch=main");
  await here(tandem, "init", "mocker", "--github", "--stack", "staging");
  editSettings({ graphs: { chat: { topology: "1A" } }, endpoint: teams("old", "new") });
  await here(tandem, "init", "--stack", "production");
  for (const stack of ["staging", "production", "pr"]) await here("pulumi", "stack", "init", stack, "--no-select");
  const unfilled = await attempt([tandem, "plan", "Pulumi.production.yaml"], { cwd: repository });
  assert.match(unfilled.output, /cluster.context \[placeholder\]/);
  await commit({ staging: { cluster }, production: { cluster } });

  assert.equal(parse(readFileSync(join(repository, "Pulumi.yaml"), "utf8")).name, "search-team");
  const tracked = (await git("ls-files")).trim().split("\n");
  assert.ok(!tracked.some((file) => file.startsWith("node_modules/")));
  assert.deepEqual(workflowsOf(repository), [
    "deploy.yml",
    "drift.yml",
    "pull-request.yml",
    "reap.yml",
    "test-stack.yml",
  ]);
  for (const file of tracked.filter((each) => each.startsWith(".github/")))
    assert.equal(readFileSync(join(repository, file), "utf8"), readFileSync(join(checkout, file), "utf8"), file);
});

test("actionlint and shellcheck pass the workflows, here and there", async () => {
  const linter = await actionlint();
  const PATH = `${dirname(linter)}:${process.env.PATH}`;
  for (const cwd of [checkout, repository])
    await succeed([linter, ...workflowsOf(cwd).map((file) => `.github/workflows/${file}`)], { cwd, env: { PATH } });
  const unquoted = "on: push\njobs: { a: { runs-on: ubuntu-latest, steps: [run: echo $A] } }";
  assert.match((await attempt([linter, "-"], { input: unquoted, env: { PATH } })).output, /shellcheck/);
});

test("a fork starts no job that has a credential, and no value is pasted into a script", () => {
  const fork = contextOf({ from: "them/llm", labels: ["test-stack"] });
  for (const { on, permissions, jobs } of workflowsOf(checkout).map((file) => workflow(checkout, file))) {
    assert.deepEqual(permissions, {});
    for (const job of Object.values(jobs)) {
      assert.ok(job.steps.every(({ run = "" }) => !run.includes("${{")));
      for (const { uses = "./" } of job.steps) assert.match(uses, /^\.\/|@[0-9a-f]{40}$/);
      if (!JSON.stringify(on).includes("pull_request") || !starts(job, { ...fork, needs: {} })) continue;
      assert.deepEqual(job.permissions, { contents: "read" });
      assert.doesNotMatch(JSON.stringify(job), /secrets\.|"environment"|self-hosted|vars\.RUNNER/);
    }
  }
  assert.ok(starts(workflow(checkout, "pull-request.yml").jobs.summary, fork));
});

test("a push deploys staging once, and production waits until it is asked for", async () => {
  assert.deepEqual((await play("deploy.yml", ["find", "stage-2 staging"])).entered, ["preview", "staging"]);
  await play("deploy.yml", ["find"]);
  assert.equal(await hasNamespace("tandem-production"), false);
  const { entered } = await play("deploy.yml", ["find", "stage-2 staging", "stage-3 production"], asked);
  assert.deepEqual(entered, ["preview", "staging", "production"]);
  assert.ok(await hasNamespace("tandem-production"));
});

test("a second team on the same backend has stacks of its own, and a setting with no prefix is refused", async () => {
  const cwd = join(folder, "chat-team");
  mkdirSync(cwd);
  symlinkSync(join(repository, "node_modules"), join(cwd, "node_modules"));
  await succeed([tandem, "init", "--stack", "staging"], { cwd });
  await succeed(["pulumi", "stack", "init", "staging"], { cwd, env: vars });
  await succeed(["pulumi", "config", "set", "protect", "true"], { cwd, env: vars });
  const { code, output } = await attempt(["pulumi", "preview", "--non-interactive"], { cwd, env: vars });
  assert.notEqual(code, 0);
  assert.equal(output.match(/Write tandem:protect/g)?.length, 1, output);
  assert.match(output, /Pulumi\.staging\.yaml:\d+ protect \[unknown-key\]/);
});

test("a pull request gets one comment on the environments that it affects, which a push brings up to date", async () => {
  await git("branch", "change");
  await push({ staging: { graphs: { chat: { topolgy: "1P1D" } } } });
  await play("pull-request.yml", ["summary failed", "preview failed", "comment"]);
  assert.match(comments[2].body, /Did you mean topology[^]*preview of staging failed/);
  // Were it merged all the same, it would go no further.
  await play("deploy.yml", ["find", "stage-2 staging failed"]);

  await push({ staging: { graphs: { chat: { topology: "1P1D" } } } });
  const { page, entered } = await play("pull-request.yml", ["summary", "preview", "comment"]);
  assert.deepEqual(entered, ["preview"]);
  assert.match(page, /Stack `staging`[^]*```mermaid/);
  assert.equal(comments.length, 3);
  assert.ok(comments[2].body.includes(page));
  assert.match(comments[2].body, /preview of staging passed[^]*\n {4}.*Deployment[^]*to create/);
  assert.doesNotMatch(comments[2].body, /production|topolgy/);
});

const labels = ["test-stack"];
const labelled = { action: "labeled", label: { name: "test-stack" }, labels };

test("the label rehearses production's change under load, and the comment says what happened", async (t) => {
  await git("switch", "change");
  editSettings({ graphs: { chat: { maxNumSeqs: 8 } }, endpoint: teams("new") });
  await push({ staging: { graphs: undefined } });
  await play("test-stack.yml", [], { action: "synchronize" });
  await play("test-stack.yml", [], { action: "unlabeled", label: { name: "other" }, labels });
  const { stack: job } = workflow(repository, "test-stack.yml").jobs;
  assert.ok(starts(job, contextOf({ action: "unlabeled", label: { name: "test-stack" } })));
  const { entered } = await play("test-stack.yml", ["stack", "comment"], labelled);
  const { body } = comments[3];
  t.diagnostic(body);
  assert.match(
    body,
    /Rehearsal of `production`[^]*Reloaded:\*\* `chat`[^]*Broke:\*\* key `old` of team search[^]*left out: etcd/,
  );
  // Only the requests with the revoked key fail.
  assert.match(body, /\*\*(\d+) of \d\d+ requests failed\*\*: \1 with status 401\. \1 of those/);
  assert.doesNotMatch(await here("pulumi", "stack", "output", "--stack=pr-7", "--json"), /"proof"/);
  assert.deepEqual(entered, ["test"]);
});

test("reap removes another pull request's stack once it has expired, and no other", async () => {
  await git("switch", "--create", "forgotten", "main");
  await commit({ pr: { graphs: { chat: null }, rehearse: undefined, allow: ["empty-stack"], ttl: "1s" } });
  await play("test-stack.yml", ["stack"], { ...labelled, number: 8 });
  assert.ok(await hasNamespace("tandem-pr-8"));
  await git("switch", "main");
  await play("reap.yml", ["reap"]);
  const left = await Promise.all(["staging", "pr-7", "pr-8"].map((stack) => hasNamespace(`tandem-${stack}`)));
  assert.deepEqual(left, [true, true, false]);
});

test("the merge removes the test stack, and production takes the change only once staging has verified it", async () => {
  await git("merge", "--ff-only", "merged");
  await play("test-stack.yml", ["stack"], { action: "closed", state: "closed", labels });
  assert.equal(await hasNamespace("tandem-pr-7"), false);
  assert.doesNotMatch(await here("pulumi", "stack", "ls"), /pr-7/);
  const early = await attempt(["pulumi", "up", "--stack=production", "--yes"], { cwd: repository, env: vars });
  assert.notEqual(early.code, 0);
  assert.match(early.output, /worker.maxNumSeqs is 8 here, and not set in staging/);
  await play("deploy.yml", ["find", "stage-2 staging"]);
  await play("deploy.yml", ["find", "stage-2 staging", "stage-3 production"], asked);
  const { graphs } = JSON.parse(await here("pulumi", "stack", "output", "--stack=production", "--json"));
  assert.equal(graphs.chat.proof.settings["worker.maxNumSeqs"], "8");
});

test("the nightly check, with read rights alone, fails for the environment that has drifted", async () => {
  await play("drift.yml", ["find", "check staging", "check production"]);
  await new LiveStack("staging", repository).kubectl("delete", "networkpolicies", "--all");
  const { entered, output } = await play("drift.yml", ["find", "check staging failed", "check production"]);
  assert.match(output, /^\w+ urn:.*NetworkPolicy/m);
  assert.deepEqual(entered, ["preview", "preview"]);
});
