// What a real backend cannot be made to do on demand. test/eks/reap.test.ts has the rest.
import assert from "node:assert/strict";
import { test } from "node:test";
import { openBackend } from "../../operations/reap/backend.ts";
import { awsCli } from "../../operations/reap/leftovers.ts";
import { reap } from "../../operations/reap/reaper.ts";

const hour = 3_600_000;
const update = (endHour: number, config: object = { "tandem:ttl": { value: "8h" } }, kind = "update") => ({
  kind,
  result: "succeeded",
  startTime: new Date(0),
  endTime: new Date(endHour * hour),
  config,
});
const provider = {
  urn: "urn:pulumi:pr::tandem::pulumi:providers:aws::tandem",
  type: "pulumi:providers:aws",
  inputs: { region: "us-west-2", profile: "lab", defaultTags: '{"tags":{"tandem:stack":"tandem/pr"}}' },
};

/** Reaps one stack at hour 10. Each destroy fails with the next of `failures`. */
async function reaped({
  history = [update(1)],
  resources = [provider],
  failures = [] as string[],
  left = [] as string[],
  meanwhile = () => {},
  tags = {} as Record<string, string>,
}) {
  const said: string[] = [];
  const calls: string[] = [];
  let destroys = 0;
  const troubled = await reap({
    backend: {
      stacks: async () => ["pr"],
      history: async () => history,
      resources: async () => resources,
      tags: async () => tags,
      setTag: async (_, key, value) => void (value ? (tags[key] = value) : delete tags[key]),
      async destroy() {
        destroys++;
        if (failures.length > 0) throw new Error(failures.shift());
      },
    },
    async aws(...args) {
      calls.push(args.join(" "));
      return JSON.stringify({ ResourceTagMappingList: left.map((ResourceARN) => ({ ResourceARN })) });
    },
    connect: () => Promise.reject(new Error("There is no cluster.")),
    now: () => 10 * hour,
    wait: async () => meanwhile(),
    say: (line) => said.push(line),
    project: "tandem",
    yes: true,
  });
  return { troubled, said, last: said.at(-1), destroys, calls };
}
const busy = "DependencyViolation: The subnet has dependencies and cannot be deleted.";

test("reap tries again while something is only slow, and not for ever", async () => {
  assert.partialDeepStrictEqual(await reaped({ failures: [busy, busy] }), {
    troubled: [],
    destroys: 3,
    last: "pr: destroyed",
  });
  assert.partialDeepStrictEqual(await reaped({ failures: Array(9).fill(busy) }), { troubled: ["pr"], destroys: 4 });
  assert.partialDeepStrictEqual(await reaped({ failures: ["AccessDenied"] }), { troubled: ["pr"], destroys: 1 });
});

test("an up between two attempts spares the stack", async () => {
  const history = [update(1)];
  const result = await reaped({ history, failures: [busy], meanwhile: () => void history.unshift(update(10)) });
  assert.partialDeepStrictEqual(result, { destroys: 1, last: "pr: kept, live until 1970-01-01 18:00 UTC" });
});

test("only an up moves the clock", async () => {
  const later = ["refresh", "destroy"].map((kind) => update(9, undefined, kind));
  assert.equal((await reaped({ history: [...later, update(2)] })).destroys, 1);
  assert.equal((await reaped({ history: [update(2.01), update(1)] })).destroys, 0);
});

test("in any doubt, a stack is kept", async () => {
  const ttl = { "tandem:ttl": { value: "1h" } };
  const doubts = [
    { history: [update(1, { "tandem:ttl": { value: "8" } })] },
    { history: [update(1, { "tandem:ttl": { secret: true } })] },
    { history: [update(1, {}), update(0, ttl)] },
    { history: [update(1, { ...ttl, "tandem:protect": { secret: true } })] },
    { history: [update(1, { ...ttl, "tandem:protect": { value: "Yes" } })] },
    { history: [update(2, { "tandem:protect": { value: "true" } }, "refresh"), update(1)] },
    { history: [{ ...update(1), result: "in-progress" }] },
    { history: [{ ...update(1), endTime: new Date("unknown") }] },
    { resources: [{ ...provider, urn: provider.urn.replace("::tandem::", "::other::") }] },
  ];
  for (const doubt of doubts) assert.equal((await reaped(doubt)).destroys, 0, JSON.stringify(doubt));
});

test("a leftover needs a person, unless it is of a kind that AWS lists after it has ended", async () => {
  const arn = "arn:aws:ec2:us-west-2:111122223333";
  const { troubled, last, calls } = await reaped({ left: [`${arn}:instance/i-1`] });
  assert.deepEqual([troubled, last], [[], `pr: left in AWS: ${arn}:instance/i-1 (it may have just ended)`]);
  assert.match(calls.at(-1) ?? "", /"Values":\["tandem\/pr"\].* --region=us-west-2 --profile=lab/);
  assert.deepEqual((await reaped({ left: [`${arn}:volume/vol-1`] })).troubled, ["pr"]);
});

test("a leftover is named on every run until it is gone, and then AWS is asked no more", async () => {
  const [tags, left] = [{}, ["arn:aws:ec2:us-west-2:111122223333:volume/vol-1"]];
  for (const resources of [[provider], [], []]) {
    const { troubled, last, calls } = await reaped({ tags, left, resources });
    assert.deepEqual([troubled, last], [["pr"], `pr: left in AWS: ${left[0]}`]);
    assert.match(calls[0] ?? "", /tandem\/pr.* --region=us-west-2 --profile=lab/);
  }
  assert.deepEqual((await reaped({ tags, resources: [] })).troubled, []);
  assert.deepEqual((await reaped({ tags, resources: [] })).calls, []);
});

test("a destroy that fails names what Pulumi does not know, which may be what holds it", async () => {
  const left = ["subnet/subnet-1", "network-interface/eni-1"].map((id) => `arn:aws:ec2:us-west-2:111122223333:${id}`);
  const subnet = { ...provider, type: "aws:ec2/subnet:Subnet", id: "subnet-1" };
  const { said } = await reaped({ resources: [provider, subnet], failures: Array(4).fill(busy), left });
  assert.deepEqual(
    said.filter((line) => line.includes("left in AWS")),
    [`pr: left in AWS: ${left[1]}`],
  );
});

test("a stack with resources and no history needs a person, unless it is protected", async () => {
  const { troubled, last, destroys } = await reaped({ history: [] });
  assert.deepEqual([troubled, destroys], [["pr"], 0]);
  assert.match(last ?? "", /pulumi cancel --stack pr/);
  for (const resources of [[], [{ ...provider, protect: true }]])
    assert.deepEqual((await reaped({ history: [], resources })).troubled, []);
});

test("a missing program is told by name", async () => {
  process.env.PATH = import.meta.dirname;
  await assert.rejects(openBackend("."), /needs pulumi\. Install it/);
  await assert.rejects(awsCli(), /needs aws\. Install it/);
});
