// Tandem as a dependency, in folders outside the checkout.
import assert from "node:assert/strict";
import { appendFileSync, cpSync, existsSync, globSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { addPython, addYaml } from "../../dev/sandbox/languages.ts";
import { model } from "../../dev/sandbox/model.ts";
import { checkout } from "../../dev/sandbox/tools/cache.ts";
import { install, root } from "../support/installed.ts";
import { attempt, LiveStack, succeed } from "../support/live-stack.ts";
import { streamChat } from "../support/load.ts";

let fromTarball;

test("the tarball holds no tests and no sandbox, and init makes a project of it that plans", async () => {
  const [{ filename, files }] = JSON.parse(
    await succeed(["npm", "pack", "--json", "--foreground-scripts=false", "--pack-destination", root], {
      cwd: checkout,
    }),
  );
  assert.deepEqual(
    files.filter(({ path }) => /(^|\/)(test|dev)\//.test(path)),
    [],
  );
  fromTarball = await install("tarball", undefined, join(root, filename), "typescript@5", "@types/node@24");
  // The changelog starts with the version that is installed.
  const version = (await succeed(["npx", "--no", "--", "tandem", "--version"], { cwd: fromTarball })).trim();
  const changelog = readFileSync(join(fromTarball, "node_modules/pulumi-tandem/CHANGELOG.md"), "utf8");
  assert.equal(/^## (.*)/m.exec(changelog)[1], version);
  // workflows.test.ts brings such a project up.
  await succeed(["npx", "--no", "tandem", "init"], { cwd: fromTarball });
  assert.match(await succeed(["npx", "--no", "tandem", "plan", "Pulumi.dev.yaml"], { cwd: fromTarball }), /No errors/);
  const entry = 'console.log(typeof require("pulumi-tandem/eks").Cluster)';
  assert.equal(await succeed(["node", "--eval", entry], { cwd: fromTarball }), "function\n");

  const written = readFileSync(join(fromTarball, "stack.yaml"), "utf8");
  const { code, output } = await attempt(["npx", "--no", "tandem", "init", "xpu-2p2d"], { cwd: fromTarball });
  assert.deepEqual([code, readFileSync(join(fromTarball, "stack.yaml"), "utf8")], [1, written]);
  assert.match(output, /Nothing was written, as this folder already has Pulumi\.dev\.yaml/);
});

test("the manual's own program has types, and previews on its own provider as Pulumi's template would run it", async () => {
  const cwd = join(fromTarball, "own");
  mkdirSync(cwd);
  const [, program] = /```ts\n([^]*?)```/.exec(readFileSync(join(checkout, "docs/library.md"), "utf8"));
  const compilerOptions = {
    strict: true,
    target: "es2020",
    module: "commonjs",
    moduleResolution: "node",
  };
  writeFileSync(join(cwd, "tsconfig.json"), JSON.stringify({ compilerOptions, files: ["index.ts"] }));
  writeFileSync(join(cwd, "Pulumi.yaml"), "name: own\nruntime: nodejs\n");
  writeFileSync(
    join(cwd, "index.ts"),
    `${program}
import { planSettings, ServingStack, type StackSettings } from "pulumi-tandem";
export { Cluster } from "pulumi-tandem/eks";
const settings: StackSettings = { graphs: { chat: { model: "a/b", env: { A: "b" } } } };
new ServingStack("llm", { settings });
planSettings(settings);
// @ts-expect-error
planSettings({ graphs: { chat: { router: "none" } } });
// @ts-expect-error
new Etcd("late", { members: outputs.apply(() => 3) });`,
  );
  await succeed([join(fromTarball, "node_modules/.bin/tsc"), "--noEmit"], { cwd });

  writeFileSync(join(cwd, "index.ts"), program);
  await succeed(["pulumi", "stack", "init", "own"], { cwd });
  const { steps } = JSON.parse(await new LiveStack("own", cwd).pulumi("preview", "--json"));
  const objects = steps.filter(({ newState }) => newState.type.startsWith("kubernetes:"));
  assert.ok(objects.some(({ newState }) => newState.type === "kubernetes:batch/v1:Job"));
  for (const { provider, urn } of objects) assert.match(provider, /::lab::/, urn);
});

/** A copy of an example, as the package holds it, with a stack. */
async function exampleStack(name) {
  const examples = join(fromTarball, "examples");
  if (!existsSync(examples)) cpSync(join(installed(), "examples"), examples, { recursive: true });
  await succeed(["pulumi", "stack", "init", name], { cwd: join(examples, name) });
  return new LiveStack(name, join(examples, name));
}

const installed = () => join(fromTarball, "node_modules/pulumi-tandem");
const typesIn = (printed) => JSON.parse(printed).steps.map(({ newState }) => newState.type);
const job = "kubernetes:batch/v1:Job";

test("the examples in TypeScript have types, and preview", async () => {
  for (const name of ["whole-stack", "existing-etcd", "image-output"]) {
    const types = typesIn(await (await exampleStack(name)).pulumi("preview", "--json"));
    assert.ok(types.includes(job), name);
    assert.equal(types.includes("kubernetes:apps/v1:StatefulSet"), name !== "existing-etcd");
  }
  const programs = globSync("examples/*/index.ts", { cwd: fromTarball });
  const flags = ["--noEmit", "--strict", "--skipLibCheck", "--module", "nodenext"];
  await succeed([join(fromTarball, "node_modules/.bin/tsc"), ...flags, ...programs], { cwd: fromTarball });
});

test("a YAML program's components find each other, answer, and then have nothing to do", async () => {
  await addYaml();
  const stack = await exampleStack("yaml");
  await succeed(["pulumi", "package", "add", installed()], { cwd: stack.folder });
  await stack.pulumi("config", "set", "model", model.id);
  await stack.pulumi("up", "--yes");
  const { chat, apiKeys } = await stack.outputs();
  stack.namespace = chat.namespace;
  const address = await stack.kubectl("get", "service", chat.service, "--output=jsonpath={.spec.clusterIP}");
  assert.equal(
    await streamChat({ url: `http://${address}:8000`, apiKey: apiKeys.default, model: chat.model }),
    undefined,
  );
  assert.deepEqual(await stack.list("statefulsets"), []);
  assert.doesNotMatch(await stack.pulumi("stack", "export"), new RegExp(`${apiKeys.default}|PRIVATE KEY`));
  await stack.pulumi("preview", "--expect-no-changes", "--diff");

  const tandem = (...args) => succeed([join(fromTarball, "node_modules/.bin/tandem"), ...args], { cwd: stack.folder });
  assert.match(await tandem("status"), /^chat +serving/m);
  assert.match(await tandem("check", "--namespace", chat.namespace), /chat: answers every question/);
  assert.notEqual((await tandem("chat", "Hello")).trim(), "");
  assert.match(await tandem("logs"), /^\[chat-frontend/m);
  assert.equal(JSON.parse(await tandem("bench", "--requests=2", "--json")).failed, 0);
  assert.match(await tandem("diff", "Pulumi.yaml.yaml", "Pulumi.yaml.yaml"), /own program/);
  assert.match(
    await stack.pulumi("preview", "--config", "model=a/b"),
    /Changed since the last up:\s+graphs.chat.model: \S+ → a\/b/,
  );
  await stack.pulumi("config", "set", "model", model.id);

  await stack.kubectl("delete", "service", chat.service);
  assert.match(await stack.pulumi("preview"), /kubernetes:core\/v1:Service chat (update|create|replace)/);
  await stack.destroy();
});

test("the Python SDK has types that catch a mistake, and its example previews", async () => {
  const python = await addPython();
  const stack = await exampleStack("python");
  const options = {
    cwd: stack.folder,
    env: { PULUMI_PYTHON_CMD: join(python, "python3"), PYTHONPATH: "site", MYPYPATH: "sdk/python" },
  };
  await succeed(["pulumi", "package", "gen-sdk", installed(), "--language=python"], options);
  const program = readFileSync(join(stack.folder, "__main__.py"), "utf8");
  writeFileSync(join(stack.folder, "wrong.py"), program.replace("replicas=2", 'replicas="two"'));
  const { stdout } = await attempt(
    [join(python, "mypy"), "--follow-imports=silent", "__main__.py", "wrong.py"],
    options,
  );
  assert.match(stdout, /^wrong.py:\d+: error: Argument "replicas".*\nFound 1 error/);
  await succeed(
    [join(python, "pip"), "install", "--no-deps", "--no-build-isolation", "--target=site", "sdk/python"],
    options,
  );
  appendFileSync(join(stack.folder, "Pulumi.yaml"), `packages:\n  tandem: ${JSON.stringify(installed())}\n`);
  assert.ok(typesIn(await succeed(stack.command("preview", "--json"), options)).includes(job));
});
