// examples/aws-bootstrap on moto, which does check the grammar of a policy.
import assert from "node:assert/strict";
import { globSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { fileURLToPath } from "node:url";
import { startAws } from "../../../dev/sandbox/aws/index.ts";
import { checkout } from "../../../dev/sandbox/tools/cache.ts";
import { deployPolicy, type Policy, readPolicy } from "../../../plan/eks/policies.ts";
import { faultsOf, matches } from "../calls.ts";
import { aws, EksStack, nameOf } from "../eks-stack.ts";

const account = await startAws();
after(() => account.stop());
const stack = await EksStack.from("staging", { extends: undefined });
const program = readFileSync(join(checkout, "examples/aws-bootstrap/index.ts"), "utf8");
rmSync(join(stack.folder, "index.ts"));
writeFileSync(join(stack.folder, "index.ts"), program.replace(/"pulumi-tandem(.*)"/g, '"./components$1/index.ts"'));
// The provider asks for a bucket's tags at a host named after the account, so moto must be its proxy too.
const config = [
  `aws:httpProxy=${process.env.AWS_ENDPOINT_URL}`,
  "aws:region=us-west-2",
  "aws:s3UsePathStyle=true",
  "project=tandem",
  "repository=acme@1/llm@2",
];
await stack.pulumi("config", "set-all", ...config.map((each) => `--plaintext=${each}`));
await stack.up();
const { backends, roles, secretsProviders } = await stack.outputs();
const resources = await stack.resources();
const outputsOf = (type: string, name: string) =>
  resources.find((each) => each.type.endsWith(`:${type}`) && nameOf(each) === `github-${name}`)?.outputs ?? {};

const may = (role: string, action: string, arn: string) =>
  (JSON.parse(outputsOf("RolePolicy", role).policy as string) as Policy).Statement.some(
    ({ Action, Resource }) => Action.includes(action) && Resource.some((pattern) => matches(pattern, arn)),
  );
const whoMay = (action: string, arn: string) =>
  ["preview", "test", "staging", "production"].filter((role) => may(role, action, arn));

test("each role trusts its own environments, and only that of previews cannot deploy", async () => {
  assert.deepEqual(faultsOf(await account.calls()), []);
  assert.equal(roles.reap, roles.test);
  for (const [name, policy, ...also] of [
    ["preview", "read"],
    ["test", "deploy", "reap"],
    ["production", "deploy"],
  ]) {
    const { Role } = await aws("iam", "get-role", `--role-name=${roles[name].replace(/.*\//, "")}`);
    assert.deepEqual(
      [Role.AssumeRolePolicyDocument.Statement[0].Condition.StringEquals["token.actions.githubusercontent.com:sub"]]
        .flat()
        .sort(),
      [...also, name].map((each) => `repo:acme@1/llm@2:environment:${each}`),
    );
    assert.equal(outputsOf("RolePolicyAttachment", name).policyArn, outputsOf("Policy", policy).arn);
  }
  for (const [name, policy] of Object.entries({ read: readPolicy(), deploy: deployPolicy() })) {
    assert.equal(JSON.parse(outputsOf("Policy", name).policy as string).Statement.length, policy.Statement.length);
    assert.ok(JSON.stringify(policy).length <= 6144, "IAM's limit");
  }
});

test("only a stack's own role writes the files that Pulumi keeps of it, and test stacks cannot read them", () => {
  const folder = `arn:aws:s3:::${/^s3:\/\/(.*)\?region=us-west-2$/.exec(backends.live)?.[1]}`;
  // The file backend has the layout of S3's.
  const files = globSync(".pulumi/*/tandem/**/*.json", { cwd: fileURLToPath(process.env.PULUMI_BACKEND_URL ?? "") });
  assert.ok(
    ["stacks", "history", "backups"].every((kind) => files.some((file) => file.includes(kind))),
    files.join(),
  );
  for (const file of files) {
    assert.deepEqual(whoMay("s3:PutObject", `${folder}/${file}`), ["staging"], file);
    assert.equal(may("test", "s3:GetObject", `${folder}/${file}`), false);
  }
  const { arn, keyId } = outputsOf("Key", "production");
  assert.equal(secretsProviders.production, `awskms://${keyId}?region=us-west-2`);
  assert.deepEqual(whoMay("kms:Decrypt", arn as string), ["preview", "production"]);
  const stagingKey = outputsOf("Key", "staging").arn as string;
  assert.deepEqual(whoMay("kms:Decrypt", stagingKey), ["preview", "staging", "production"]);
  assert.deepEqual(whoMay("kms:Encrypt", stagingKey), ["staging"]);
});

test("a repository with a wildcard is refused", async () => {
  await stack.pulumi("config", "set", "repository", "acme/*");
  assert.match(await stack.refusal(), /repository \[type\]\s+Write OWNER@OWNER_ID/);
});
