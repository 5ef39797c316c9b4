// The workflows' own commands, with the real git, gh and Pulumi, on the sandbox's cluster and a local stand-in for GitHub.
import assert from "node:assert/strict";
import { once } from "node:events";
import { copyFileSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { dirname, join } from "node:path";
import { json } from "node:stream/consumers";
import { after, test } from "node:test";
import { parse, parseDocument, stringify } from "yaml";
import { actionlint, gh } from "../../dev/sandbox/checkers.ts";
import { createProject } from "../../dev/sandbox/project.ts";
import { currentSandbox } from "../../dev/sandbox/state.ts";
import { checkout } from "../../dev/sandbox/tools/cache.ts";
import { attempt, succeed } from "../support/live-stack.ts";
import { runJob, starts, workflow } from "../support/workflow.ts";

const folder = mkdtempSync(join(currentSandbox(), "workflows-"));
const repository = createProject("pr");
const files = readdirSync(join(checkout, ".github/workflows"));
const environments = ["staging", "production"];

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
    comments.push({ id: 3, user: bot, ...(await json(request)) });
  else if (route !== "GET /repos/us/llm/issues/7/comments") response.statusCode = 404;
  response.setHeader("content-type", "application/json").end(JSON.stringify(comments));
});
await once(github.listen(join(folder, "api")), "listening");
after(() => github.close());
writeFileSync(join(folder, "config.yml"), stringify({ http_unix_socket: join(folder, "api") }));

const kubeconfig = parse(await succeed(["kubectl", "config", "view", "--flatten", "--minify"]));
kubeconfig.contexts = environments.map((name) => ({ ...kubeconfig.contexts[0], name }));
kubeconfig["current-context"] = "staging";
// A backend of its own, so that reap sees no other test's stacks.
mkdirSync(join(folder, "state"));
const vars = { PULUMI_BACKEND_URL: `file://${folder}/state` };
const secrets = { PULUMI_CONFIG_PASSPHRASE: process.env.PULUMI_CONFIG_PASSPHRASE, KUBECONFIG: stringify(kubeconfig) };
const viewers = kubeconfig.users.map(({ name, user }) => ({ name, user: { ...user, as: "previewer" } }));
const readOnly = { ...secrets, KUBECONFIG: stringify({ ...kubeconfig, users: viewers }) };
await succeed(["kubectl", "create", "clusterrolebinding", "previewer", "--clusterrole=view", "--user=previewer"]);
const env = { PATH: `${process.env.PATH}:${dirname(await gh())}`, GH_CONFIG_DIR: folder, KUBECONFIG: "/dev/null" };

function contextOf({ from = "us/llm", labels = [], state = "open", ...event } = {}) {
  const pull_request = {
    state,
    labels: labels.map((name) => ({ name })),
    head: { sha: "abc123", repo: { full_name: from } },
  };
  return { vars, secrets, github: { repository: "us/llm", token: "t", event: { number: 7, pull_request, ...event } } };
}
const newRun = (context = contextOf()) => ({ context, repository, env, folder: mkdtempSync(join(folder, "run-")) });

async function passes(file, job, run = newRun()) {
  const result = await runJob(file, job, run);
  assert.ok(result.ok, result.output);
  return result;
}

const here = (...command) => succeed(command, { cwd: repository, env: vars });
const stacks = async () => JSON.parse(await here("pulumi", "stack", "ls", "--json")).map(({ name }) => name);
const hasNamespace = async (name) => (await attempt(["kubectl", "get", "namespace", name])).code === 0;

async function commit(configs) {
  for (const [stack, config] of Object.entries(configs)) {
    const file = join(repository, `Pulumi.${stack}.yaml`);
    const document = parseDocument(readFileSync(file, "utf8"));
    document.set("config", config);
    writeFileSync(file, String(document));
  }
  await here("git", "add", ".");
  await here("git", "-c", "user.name=Test", "-c", "user.email=test@example.com", "commit", "--message=Change");
}

const shipped = (stack) => parse(readFileSync(join(checkout, `Pulumi.${stack}.yaml`), "utf8")).config;
/** The shipped stack without its cards and its graph, which other tests bring up. */
const bare = (stack) => ({ ...shipped(stack), "tandem:pools": { gaudi: null }, "tandem:graphs": { chat: null } });

await here("git", "init");
for (const stack of [...environments, "pr"]) {
  copyFileSync(join(checkout, `Pulumi.${stack}.yaml`), join(repository, `Pulumi.${stack}.yaml`));
  await here("pulumi", "stack", "init", stack, "--no-select");
}
await commit({ staging: bare("staging"), production: bare("production") });

test("actionlint and shellcheck pass the workflows", async () => {
  const linter = await actionlint();
  const PATH = `${dirname(linter)}:${process.env.PATH}`;
  await succeed([linter, ...files.map((file) => `.github/workflows/${file}`)], { cwd: checkout, env: { PATH } });
  const unquoted = "on: push\njobs: { a: { runs-on: ubuntu-latest, steps: [run: echo $A] } }";
  assert.match((await attempt([linter, "-"], { input: unquoted, env: { PATH } })).output, /shellcheck/);
});

test("a fork starts no job that has a credential, and no value is pasted into a script", () => {
  const fork = contextOf({ from: "them/llm", labels: ["test-stack"] });
  for (const { on, permissions, jobs } of files.map(workflow)) {
    assert.deepEqual(permissions, {});
    for (const job of Object.values(jobs)) {
      assert.ok(job.steps.every(({ run = "" }) => !run.includes("${{")));
      if (!JSON.stringify(on).includes("pull_request") || !starts(job, fork)) continue;
      assert.deepEqual(job.permissions, { contents: "read" });
      assert.doesNotMatch(JSON.stringify(job), /secrets\.|environment|self-hosted|vars\.RUNNER/);
    }
  }
  assert.ok(starts(workflow("pull-request.yml").jobs.summary, fork));
});

test("a merge brings up staging and production", async () => {
  for (const stack of environments) {
    await passes("deploy.yml", stack);
    assert.ok(await hasNamespace(`tandem-${stack}`));
  }
});

test("a pull request gets one comment with the summary and the preview, which a push brings up to date", async () => {
  await commit({ staging: shipped("staging"), production: shipped("production") });
  const first = newRun();
  const { page } = await passes("pull-request.yml", "summary", first);
  await passes("pull-request.yml", "preview", { ...first, context: { ...first.context, secrets: readOnly } });
  await passes("pull-request.yml", "comment", first);
  assert.match(page, /Stack `staging`[^]*```mermaid[^]*Stack `production`[^]*New graph/);
  assert.ok(comments[2].body.includes(page));
  assert.match(comments[2].body, /preview of production passed[^]*\n {4}.*StatefulSet[^]*to create/);

  await commit({ staging: { ...shipped("staging"), "tandem:graphs": { chat: { topology: "9P9D" } } } });
  const second = newRun();
  assert.equal((await runJob("pull-request.yml", "summary", second)).ok, false);
  await passes("pull-request.yml", "comment", second);
  assert.deepEqual(
    comments.map(({ body }) => /pool-capacity/.test(body)),
    [false, false, true],
  );
});

test("a labelled pull request has a stack until it closes, and reap removes one that expired", async () => {
  const { stack: job } = workflow("test-stack.yml").jobs;
  const labels = ["test-stack"];
  assert.ok(!starts(job, contextOf({ action: "synchronize" })));
  assert.ok(!starts(job, contextOf({ action: "unlabeled", label: { name: "other" }, labels })));
  assert.ok(starts(job, contextOf({ action: "unlabeled", label: { name: "test-stack" } })));

  const labelled = (number) => newRun(contextOf({ number, action: "labeled", label: { name: "test-stack" }, labels }));
  assert.match((await passes("test-stack.yml", "stack", labelled(7))).output, /verified *: true/);
  await commit({ pr: { ...bare("pr"), "tandem:ttl": "1s" } });
  await passes("test-stack.yml", "stack", labelled(8));
  assert.ok(await hasNamespace("tandem-pr-8"));
  await passes("reap.yml", "reap");
  assert.deepEqual([await hasNamespace("tandem-pr-7"), await hasNamespace("tandem-pr-8")], [true, false]);

  await passes("test-stack.yml", "stack", newRun(contextOf({ action: "closed", state: "closed", labels })));
  assert.equal(await hasNamespace("tandem-pr-7"), false);
  assert.ok(!(await stacks()).includes("pr-7"));
});

after(async () => {
  await succeed(["kubectl", "delete", "clusterrolebinding", "previewer"]);
  await succeed([
    "kubectl",
    "delete",
    "namespace",
    "--ignore-not-found",
    "--wait=false",
    ...environments.map((stack) => `tandem-${stack}`),
  ]);
});
