import assert from "node:assert/strict";
import { copyFileSync, cpSync } from "node:fs";
import { join, relative } from "node:path";
import { test } from "node:test";
import { checkout } from "../../../dev/sandbox/tools/cache.ts";
import { install, root } from "../../support/installed.ts";
import { LiveStack, succeed } from "../../support/live-stack.ts";
import { streamChat } from "../../support/load.ts";

async function initAndServe(cwd, name, ...chosen) {
  await succeed(["npx", "--no", "tandem", "init", ...chosen, "--stack", name], { cwd });
  assert.match(await succeed(["npx", "--no", "tandem", "plan", `Pulumi.${name}.yaml`], { cwd }), /No errors/);
  await succeed(["pulumi", "stack", "init", name], { cwd });
  const stack = new LiveStack(name, cwd);
  await stack.up();
  assert.equal(await streamChat(await stack.endpoint("chat")), undefined);
  await stack.destroy();
}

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
