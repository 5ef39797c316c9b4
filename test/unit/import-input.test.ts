import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { test } from "node:test";
import { parse, stringify } from "yaml";
import { writeFiles } from "../support/planned.ts";

const mainContainer = {
  image: "mine:1.4.2",
  command: ["python3", "-m", "dynamo.mocker"],
  args: ["--model-path", "Qwen/Qwen3-0.6B"],
};
const manifest = stringify({
  kind: "DynamoGraphDeployment",
  metadata: { name: "chat" },
  spec: { services: { Worker: { extraPodSpec: { mainContainer } } } },
});
const env = { ...process.env, FILE: writeFiles({ "chat.yaml": manifest }) };
const tandem = "node cli/tandem.js import -";
const shell = (script: string) => spawnSync("sh", ["-c", script], { input: manifest, env, encoding: "utf8" });

const needsPython = { skip: spawnSync("python3", ["--version"]).status !== 0 && "python3 is not installed" };
const onTerminal = `
import os, subprocess, sys
keyboard, terminal = os.openpty()
os.write(keyboard, sys.stdin.buffer.read() + b"\\x04")
sys.exit(subprocess.call(sys.argv[1:], stdin=terminal))`;
const withoutBlocking = "import os, sys; os.set_blocking(0, False); os.execvp(sys.argv[1], sys.argv[1:])";

const inputs = {
  "a socket": tandem,
  "a file": `${tandem} < "$FILE"`,
  "a pipe whose writer pauses, as kubectl does": `(head -n 2 "$FILE"; sleep 1; tail -n +3 "$FILE") | ${tandem}`,
  "a socket that does not block": `python3 -c '${withoutBlocking}' ${tandem}`,
  "a terminal": `python3 -c '${onTerminal}' ${tandem}`,
};
for (const [kind, script] of Object.entries(inputs)) {
  test(`import reads standard input that is ${kind}`, script.includes("python3") ? needsPython : {}, () => {
    const { status, stdout, stderr } = shell(script);
    assert.equal(status, 0, stderr);
    assert.equal(parse(stdout).graphs.chat.model, "Qwen/Qwen3-0.6B");
  });
}

test("standard input that is empty or endless is refused", () => {
  assert.match(shell(`${tandem} < /dev/null`).stderr, /^error: There is no DynamoGraphDeployment in standard input/);
  assert.match(shell(`yes | ${tandem}`).stderr, /^error: standard input is larger than 1 MiB/);
});
