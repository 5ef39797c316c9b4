import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { parse, stringify } from "yaml";
import { affectedSince, findEnvironments, stages } from "../../operations/project/environments.ts";
import { initialise } from "../../operations/project/scaffold.ts";
import { planStack } from "../../plan/index.ts";
import { decidePromotion } from "../../plan/promotion/decide.ts";
import { proofOf } from "../../plan/promotion/proof.ts";
import { loadFile } from "../../settings/load.ts";

const checkout = process.cwd();
const root = mkdtempSync(join(tmpdir(), "tandem-init-"));
after(() => rmSync(root, { recursive: true }));

/** Goes to a new folder in which Tandem is installed. */
function enter(name = "llm") {
  const folder = join(mkdtempSync(join(root, "team-")), name);
  mkdirSync(join(folder, "node_modules"), { recursive: true });
  symlinkSync(checkout, join(folder, "node_modules/pulumi-tandem"));
  process.chdir(folder);
}
const text = (file) => readFileSync(file, "utf8");
const configure = (stack, config) => writeFileSync(`Pulumi.${stack}.yaml`, stringify({ config }));
const git = (...args) =>
  execFileSync("git", ["-c", "user.name=T", "-c", "user.email=t@example.com", "-c", "commit.gpgsign=false", ...args], {
    stdio: "pipe",
  });
const briefly = (environments) => environments.map(({ name, stage }) => `${name} ${stage}`);

test("a project is named after its folder, as far as Pulumi allows", () => {
  for (const [folder, name] of Object.entries({ "Our LLM (new)": "Our-LLM-new", aws: "aws-tandem", "1.10": "1.10" })) {
    enter(folder);
    initialise({});
    assert.equal(parse(text("Pulumi.yaml")).name, name);
    assert.ok(planStack(loadFile("Pulumi.dev.yaml")).ok);
  }
  enter("模型");
  assert.throws(() => initialise({}), /Give one with --name/);
  initialise({ name: "models" });
  assert.throws(() => initialise({ name: "other", stack: "qa" }), /named models, and a new name would lose its stacks/);
});

test("a further environment shares the settings or gets its own, and the project stays as it is", () => {
  enter();
  writeFileSync(".gitignore", "*.log");
  initialise({ chosen: "gaudi-1p1d", name: "tandem" });
  const before = ["Pulumi.yaml", "stack.yaml"].map(text);
  assert.deepEqual(initialise({ stack: "staging" }).written, ["Pulumi.staging.yaml"]);
  assert.deepEqual(initialise({ chosen: "xpu-2p2d", stack: "lab" }).written, ["Pulumi.lab.yaml", "stack.lab.yaml"]);
  const pools = (stack) => Object.keys(loadFile(`Pulumi.${stack}.yaml`).settings.pools);
  assert.deepEqual([pools("staging"), pools("lab")], [["gaudi"], ["xpu"]]);
  assert.throws(() => initialise({ chosen: "mocker" }), /already has Pulumi\.dev\.yaml\. To add an environment/);
  assert.deepEqual(["Pulumi.yaml", "stack.yaml"].map(text), before);
  assert.equal(text(".gitignore"), "*.log\nnode_modules/\n");
});

test("workflows can be added later, and never over a file of the team's", () => {
  enter();
  initialise({});
  const { added, written, warnings } = initialise({ github: true });
  assert.equal(added, undefined);
  assert.ok(written.includes(".github/workflows/deploy.yml"));
  assert.match(warnings.join(), /package-lock\.json/);
  assert.ok(planStack(loadFile("Pulumi.pr.yaml")).ok);
  writeFileSync("package.json", JSON.stringify({ dependencies: { "pulumi-tandem": "file:../tandem.tgz" } }));
  assert.deepEqual(initialise({ github: true }).written, []);
  assert.match(initialise({ github: true }).warnings.join(), /outside this repository/);
  assert.throws(() => initialise({ stack: "test" }), /keep the name test for pull requests/);

  writeFileSync(".github/workflows/deploy.yml", "ours");
  assert.throws(() => initialise({ github: true, stack: "qa" }), /already has \.github\/workflows\/deploy\.yml/);
  assert.ok(!readdirSync(".").includes("Pulumi.qa.yaml"));
});

test("init leaves another program's project alone, and puts workflows only where GitHub reads them", () => {
  enter();
  mkdirSync("../.git");
  assert.throws(() => initialise({ github: true }), /only at the top of a repository/);
  writeFileSync("Pulumi.yaml", "name: network\nruntime: go\n");
  assert.throws(() => initialise({ stack: "qa" }), /Pulumi\.yaml, of another program/);
  assert.deepEqual(readdirSync("."), ["Pulumi.yaml", "node_modules"]);
});

test("a setting needs its prefix unless the project is named tandem, and the project's own keys are not read", () => {
  const findings = (name, config) => {
    enter();
    initialise({ name });
    configure("dev", config);
    return loadFile("Pulumi.dev.yaml").findings.map(({ path, line, message }) => `${path}:${line} ${message}`);
  };
  assert.deepEqual(findings("tandem", { extends: "stack.yaml" }), []);
  assert.deepEqual(findings("llm", { "tandem:extends": "stack.yaml", owner: "us", "llm:team": "search" }), []);
  for (const key of ["extends", "llm:extends"])
    assert.match(findings("llm", { [key]: "stack.yaml" }).join(), /^extends:2 .* Write tandem:extends\.$/);
  configure("dev", { protect: true });
  assert.equal(loadFile("Pulumi.dev.yaml").settings.protect, true);
});

test("environments are found in the order of their deployment", () => {
  enter();
  assert.throws(findEnvironments, /no Pulumi\.yaml/);
  initialise({ github: true });
  for (const stack of ["prod-eu", "product-demo", "staging", "pr-12"]) configure(stack, {});
  configure("live", { "tandem:protect": true });
  configure("canary", { "tandem:protect": true, "ci:stage": 2 });
  configure("mine", { "ci:stage": "none" });
  configure("trial", { "tandem:ttl": "1h" });
  const expected = ["dev 1", "product-demo 1", "canary 2", "staging 2", "live 3", "prod-eu 3"];
  assert.deepEqual(briefly(findEnvironments()), expected);
  const jobs = Object.keys(parse(text(".github/workflows/deploy.yml")).jobs);
  assert.deepEqual(jobs, ["find", ...stages.map((stage) => `stage-${stage}`)]);

  configure("test", {});
  assert.throws(findEnvironments, /credentials that pull requests get/);
  configure("test", { "ci:stage": 4 });
  assert.throws(findEnvironments, /Pulumi\.test\.yaml: ci:stage names no stage/);
  writeFileSync("Pulumi.test.yaml", "config: [");
  assert.throws(findEnvironments, /Pulumi\.test\.yaml cannot be read/);
});

test("a change affects the environments that read its file, or all where it is not one of settings", () => {
  enter();
  initialise({ github: true });
  initialise({ stack: "staging" });
  initialise({ chosen: "gaudi-1p1d", stack: "production" });
  git("init");
  git("add", ".");
  git("commit", "--message=First");
  const affectedBy = (file) => {
    git("reset", "--hard");
    writeFileSync(file, "# Changed.\n", { flag: "a" });
    git("add", ".");
    return affectedSince("HEAD").map(({ name }) => name);
  };
  assert.deepEqual(affectedBy("stack.yaml"), ["dev", "staging"]);
  assert.deepEqual(affectedBy("Pulumi.production.yaml"), ["production"]);
  assert.deepEqual(affectedBy("package-lock.json"), ["dev", "staging", "production"]);
  assert.deepEqual([affectedBy("README.md"), affectedBy("Pulumi.pr.yaml")], [[], []]);
  git("mv", "Pulumi.dev.yaml", "Pulumi.qa.yaml");
  assert.deepEqual(briefly(affectedSince("HEAD")), ["qa 1", "dev removed"]);
  assert.throws(() => affectedSince("HEAD^1"), /Name a commit that this clone has/);
});

test("staging and production are refused until they are filled in, and then share no node and lose no pod", () => {
  for (const chosen of ["gaudi-1p1d", "canary", "xpu-2p2d", "mocker"]) {
    enter();
    initialise({ chosen, stack: "staging" });
    initialise({ stack: "production" });
    const [staging, production] = ["staging", "production"].map((stack) => {
      const file = `Pulumi.${stack}.yaml`;
      const unfilled = planStack(loadFile(file)).findings.filter(({ level }) => level === "error");
      assert.deepEqual(new Set(unfilled.map(({ rule }) => rule)), new Set(["placeholder"]), chosen);
      const nodes = [1, 2, 3].map((number) => `${stack}-${number}`).join();
      writeFileSync(
        file,
        text(file)
          .replace(/\n +- FILL_IN/, ` [${nodes}]`)
          .replace("FILL_IN", stack),
      );
      return planStack(loadFile(file));
    });
    assert.ok(staging.ok && production.ok, JSON.stringify(production.findings));
    assert.ok(
      production.pools.every(({ nodesToLabel }) => nodesToLabel.every((node) => node.startsWith("production"))),
    );
    const { protect, provenBy, cluster } = production.settings;
    assert.deepEqual([protect, provenBy, cluster.context], [true, "staging", "production"]);
    assert.deepEqual(
      production.findings.filter(({ rule }) => /lone-etcd|single-entry/.test(rule)),
      [],
    );
    assert.ok(production.graphs.every(({ workloads }) => workloads.every(({ replicas }) => replicas > 1)));
    const proofs = staging.graphs.map((graph) => [graph.name, proofOf(graph, {})]);
    assert.deepEqual(decidePromotion(production, "staging", { proofs, history: [] }).refusals, []);
  }
});

test("the project's config counts, and a stack whose config cannot be seen is not deployed unasked", () => {
  enter();
  initialise({});
  const config = { "tandem:namespace": "shared", "tandem:protect": { value: true } };
  writeFileSync("Pulumi.yaml", text("Pulumi.yaml") + stringify({ config }));
  assert.equal(planStack(loadFile("Pulumi.dev.yaml")).namespace, "shared");
  assert.deepEqual(briefly(findEnvironments()), ["dev 3"]);

  enter();
  initialise({});
  const own = { "tandem:extends": "stack.yaml", "tandem:huggingFace": { token: "hub" } };
  writeFileSync("Pulumi.dev.yaml", stringify({ environment: ["team/llm"], config: own }));
  const { ok, findings } = planStack(loadFile("Pulumi.dev.yaml"));
  assert.deepEqual([ok, findings.map(({ rule }) => rule).sort()], [true, ["missing-secret", "unseen-config"]]);
  assert.deepEqual(briefly(findEnvironments()), ["dev 3"]);
});
