// `tandem reap` on a real file backend. The stacks run a small program that takes Tandem's config.
import assert from "node:assert/strict";
import { existsSync, mkdirSync, mkdtempSync, renameSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { before, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { stringify } from "yaml";
import { currentSandbox } from "../../dev/sandbox/state.ts";
import { checkout } from "../../dev/sandbox/tools/cache.ts";
import { attempt, eventually, start, succeed } from "../support/live-stack.ts";

const program = `
import { existsSync, writeFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import * as pulumi from "@pulumi/pulumi";
const { GUARD, FAIL, HOLD } = process.env;
export default async () => {
  await new Promise((resolve) => new pulumi.ComponentResource("test:index:Part", "part", {}, { protect: Boolean(GUARD) }).urn.apply(resolve));
  if (FAIL) throw new pulumi.RunError("This up fails.");
  if (HOLD) writeFileSync(HOLD, "");
  for (let tries = 0; HOLD && existsSync(HOLD) && tries < 3000; tries++) await sleep(100);
};
`;

const root = mkdtempSync(join(currentSandbox(), "reap-"));
process.env.PULUMI_BACKEND_URL = `file://${root}`;

function createProject(name: string): string {
  const folder = join(root, name);
  mkdirSync(folder);
  symlinkSync(join(checkout, "node_modules"), join(folder, "node_modules"));
  const runtime = { name: "nodejs", options: { typescript: false } };
  writeFileSync(join(folder, "Pulumi.yaml"), stringify({ name, runtime, main: "index.mjs" }));
  writeFileSync(join(folder, "package.json"), '{ "type": "module" }');
  writeFileSync(join(folder, "index.mjs"), program);
  return folder;
}
const [ours, theirs] = [createProject("tandem"), createProject("other")];

const upCommand = (stack: string, config: string[] = []) => [
  ...["pulumi", "up", "--yes", "--skip-preview", `--stack=${stack}`],
  ...config.map((each) => `--config=tandem:${each}`),
];

async function create(stack: string, config: string[], env: Record<string, string> = {}, cwd = ours) {
  await succeed(["pulumi", "stack", "init", stack], { cwd });
  const { code, output } = await attempt(upCommand(stack, config), { cwd, env });
  assert.ok(env.FAIL ? output.includes("This up fails.") : code === 0, output);
}

const reap = (...flags: string[]) =>
  attempt(["node", join(checkout, "cli/tandem.js"), "reap", ...flags], { cwd: ours });

async function standing(): Promise<string[]> {
  const stacks = JSON.parse(await succeed(["pulumi", "stack", "ls", "--all", "--json"], { cwd: ours })) as {
    name: string;
    resourceCount?: number;
  }[];
  return stacks.flatMap(({ name, resourceCount }) => (resourceCount ? [name] : [])).sort();
}

before(async () => {
  await Promise.all([
    create("a-locked", ["ttl=1s"]),
    create("b-broken", ["ttl=1s"]),
    create("expired", ["ttl=1s"]),
    create("failed", ["ttl=1s"], { FAIL: "1" }),
    create("renewed", ["ttl=1s"]).then(() =>
      attempt(upCommand("renewed", ["ttl=8h"]), { cwd: ours, env: { FAIL: "1" } }),
    ),
    create("lasting", []),
    create("protected", ["ttl=1s", "protect=true"]),
    create("guarded", ["ttl=1s"], { GUARD: "1" }),
    create("foreign", ["ttl=1s"], {}, theirs),
    succeed(["pulumi", "stack", "init", "empty"], { cwd: ours }),
  ]);
  // As on a scheduled runner, which has only the backend.
  for (const stack of ["expired", "protected"]) rmSync(join(ours, `Pulumi.${stack}.yaml`));
  // Pulumi cannot destroy a stack whose file it cannot read.
  writeFileSync(join(ours, "Pulumi.b-broken.yaml"), "config: [");
  await sleep(2000);
});

test("reap lists what has expired, and destroys nothing unasked", async () => {
  const before = await standing();
  await succeed(["pulumi", "stack", "select", "lasting"], { cwd: ours });
  const { stdout } = await reap();
  assert.equal(await succeed(["pulumi", "stack", "--show-name"], { cwd: ours }), "lasting\n");
  const lines = stdout.replace(/ \d{4}-.* UTC/g, "").split("\n");
  assert.deepEqual(lines.slice(0, -2), [
    "a-locked: expired",
    "b-broken: expired",
    "empty: kept, no up in its history",
    "expired: expired",
    "failed: expired",
    "guarded: kept, protected",
    "lasting: kept, no ttl",
    "protected: kept, protected",
    "renewed: kept, live until",
  ]);
  assert.deepEqual(await standing(), before);
});

test("reap --yes destroys the expired stacks, past one that is locked and one that fails", async () => {
  const hold = join(root, "hold");
  const running = start(upCommand("a-locked"), { cwd: ours, env: { HOLD: hold } });
  await eventually("the update that holds the lock", () => existsSync(hold));
  const { code, output } = await reap("--yes").finally(() => rmSync(hold));
  assert.equal((await running.done).code, 0);

  assert.equal(code, 1, output);
  assert.match(output, /^a-locked: locked, and not touched.*pulumi cancel --stack a-locked$/m);
  assert.match(output, /^b-broken: not destroyed\n {2}\S/m);
  assert.match(output, /may still bill: a-locked, b-broken\.$/m);
  const kept = ["a-locked", "b-broken", "guarded", "lasting", "organization/other/foreign", "protected", "renewed"];
  assert.deepEqual(await standing(), kept);
});

test("reap --now takes one stack whatever its ttl, and never a protected one", async () => {
  const before = await standing();
  for (const stack of ["protected", "guarded"]) {
    const { code, output } = await reap("--yes", "--now", stack);
    assert.deepEqual([code, output.split("\n")[0]], [1, `${stack}: kept, protected`]);
  }
  assert.equal((await reap("--yes", "--now", "lasting")).code, 0);
  assert.deepEqual(
    await standing(),
    before.filter((stack) => stack !== "lasting"),
  );
});

test("a stack whose first up was killed is reported, and expires by its file once it is unlocked", async () => {
  const cwd = createProject("killed");
  const reapHere = () => attempt(["node", join(checkout, "cli/tandem.js"), "reap", "--yes"], { cwd });
  await succeed(["pulumi", "stack", "init", "pr"], { cwd });
  const [hold, file] = [join(root, "hold-first"), join(cwd, "Pulumi.pr.yaml")];
  const { child, done } = start(upCommand("pr", ["ttl=1s"]), { cwd, env: { HOLD: hold }, detached: true });
  await eventually("the first up", () => existsSync(hold));
  process.kill(-child.pid!, "SIGKILL");
  rmSync(hold);
  await done;

  // As on a scheduled runner.
  renameSync(file, hold);
  const { code, output } = await reapHere();
  assert.equal(code, 1, output);
  assert.match(output, /^pr: kept, but its first up has not ended.*pulumi cancel --stack pr/m);
  renameSync(hold, file);
  await succeed(["pulumi", "cancel", "--yes", "--stack=pr"], { cwd });
  assert.match((await reapHere()).output, /^pr: destroyed$/m);
});
