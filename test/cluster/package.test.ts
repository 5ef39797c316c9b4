// Tandem as a dependency, in folders outside the checkout.
import assert from "node:assert/strict";
import { copyFileSync, cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, relative } from "node:path";
import { after, test } from "node:test";
import { sdkVersion } from "../../dev/sandbox/pulumi.ts";
import { checkout } from "../../dev/sandbox/tools/cache.ts";
import { runOnline } from "../../dev/sandbox/tools/process.ts";
import { attempt, LiveStack, succeed } from "../support/live-stack.ts";
import { streamChat } from "../support/load.ts";

const root = mkdtempSync(join(tmpdir(), "tandem-package-"));
after(() => rmSync(root, { recursive: true }));

async function install(name, type, ...packages) {
  const cwd = join(root, name);
  mkdirSync(cwd);
  // The sandbox has the providers of these versions, and cannot download others.
  const overrides = Object.fromEntries(["kubernetes", "random"].map((each) => [`@pulumi/${each}`, sdkVersion(each)]));
  writeFileSync(join(cwd, "package.json"), JSON.stringify({ private: true, type, overrides }));
  await runOnline(["npm", "install", "--prefer-offline", "--no-audit", "--no-fund", ...packages], { cwd });
  return cwd;
}

async function initAndServe(cwd, name, ...chosen) {
  await succeed(["npx", "--no", "tandem", "init", ...chosen, "--stack", name], { cwd });
  assert.match(await succeed(["npx", "--no", "tandem", "plan", `Pulumi.${name}.yaml`], { cwd }), /No errors/);
  await succeed(["pulumi", "stack", "init", name], { cwd });
  const stack = new LiveStack(name, cwd);
  await stack.up();
  assert.equal(await streamChat(await stack.endpoint("chat")), undefined);
  await stack.destroy();
}

let fromTarball;

test("the tarball holds no tests and no sandbox, and init makes a project of it that answers", async () => {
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
  await initAndServe(fromTarball, "tarball");
  const entry = 'console.log(typeof require("pulumi-tandem/eks").createEksCluster)';
  assert.equal(await succeed(["node", "--eval", entry], { cwd: fromTarball }), "function\n");

  const written = readFileSync(join(fromTarball, "stack.yaml"), "utf8");
  const { code, output } = await attempt(["npx", "--no", "tandem", "init", "xpu-2p2d"], { cwd: fromTarball });
  assert.deepEqual([code, readFileSync(join(fromTarball, "stack.yaml"), "utf8")], [1, written]);
  assert.match(output, /Nothing was written, as this folder already has Pulumi\.yaml/);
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
    skipLibCheck: true,
  };
  writeFileSync(join(cwd, "tsconfig.json"), JSON.stringify({ compilerOptions, files: ["index.ts"] }));
  writeFileSync(join(cwd, "Pulumi.yaml"), "name: own\nruntime: nodejs\n");
  writeFileSync(
    join(cwd, "index.ts"),
    `${program}\n// @ts-expect-error\nplanSettings({ graphs: { chat: { router: "none" } } });`,
  );
  await succeed([join(fromTarball, "node_modules/.bin/tsc"), "--noEmit"], { cwd });

  writeFileSync(join(cwd, "index.ts"), program);
  await succeed(["pulumi", "stack", "init", "own"], { cwd });
  const { steps } = JSON.parse(await new LiveStack("own", cwd).pulumi("preview", "--json"));
  const objects = steps.filter(({ newState }) => newState.type.startsWith("kubernetes:"));
  assert.ok(objects.some(({ newState }) => newState.type === "kubernetes:batch/v1:Job"));
  for (const { provider, urn } of objects) assert.match(provider, /::lab::/, urn);
});

test("a git URL installs too, into a package of ES modules, and init takes the user's own stack file", async () => {
  // A repository of the files as they are now, committed or not.
  const repository = join(root, "repository");
  cpSync(checkout, repository, {
    recursive: true,
    filter: (path) => !/^(\.git|node_modules|dist)$/.test(relative(checkout, path)),
  });
  const git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"];
  for (const step of ["init", "add .", "commit --message=test"])
    await succeed([...git, ...step.split(" ")], { cwd: repository });
  const cwd = await install("git", "module", `git+file://${repository}`);
  copyFileSync(join(checkout, "stacks/mocker.yaml"), join(cwd, "my stack.yaml"));
  await initAndServe(cwd, "git", "my stack.yaml");
});
