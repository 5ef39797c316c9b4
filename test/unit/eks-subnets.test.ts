// Node's own BlockList is the judge of what a range holds.
import assert from "node:assert/strict";
import { BlockList } from "node:net";
import { test } from "node:test";
import * as fc from "fast-check";
import { canonical, contains, dnsAddress, overlap, prefixOf, subnetCidr, zoneLetters } from "../../plan/eks/cidr.ts";

const seeded = { seed: 5, numRuns: 200 };
const ranges = (min: number, max: number, address = fc.ipV4()) =>
  fc.tuple(address, fc.integer({ min, max })).map(([start, prefix]) => `${start}/${prefix}`);
// Few distinct bytes, so that ranges often meet.
const nearby = fc
  .array(fc.constantFrom(0, 10, 128, 255), { minLength: 4, maxLength: 4 })
  .map((bytes) => bytes.join("."));
const addressOf = (cidr: string) => cidr.split("/")[0] ?? "";

function holds(cidr: string, address: string): boolean {
  const list = new BlockList();
  list.addSubnet(addressOf(cidr), prefixOf(cidr));
  return list.check(address);
}

test("ranges overlap exactly where one holds the other's address", async () => {
  const property = fc.property(ranges(0, 32, nearby), ranges(0, 32, nearby), (a, b) => {
    assert.equal(overlap(a, b), holds(a, addressOf(b)) || holds(b, addressOf(a)));
    assert.equal(contains(a, b), holds(a, addressOf(b)) && prefixOf(a) <= prefixOf(b));
  });
  await fc.assert(property, seeded);
});

test("a range's canonical spelling is the same range, with no host bit set", async () => {
  const property = fc.property(ranges(0, 32), (cidr) => {
    const start = addressOf(canonical(cidr));
    const bits = start.split(".").map((byte) => Number(byte).toString(2).padStart(8, "0"));
    assert.ok(holds(cidr, start));
    assert.doesNotMatch(bits.join("").slice(prefixOf(cidr)), /1/);
  });
  await fc.assert(property, seeded);
});

test("the subnets of every zone lie within the VPC, apart, and are ones that AWS takes", async () => {
  const property = fc.property(ranges(16, 20).map(canonical), (vpc) => {
    const subnets = [...zoneLetters].flatMap((letter) =>
      (["private", "public"] as const).map((kind) => subnetCidr(vpc, `us-west-2${letter}`, kind)),
    );
    for (const subnet of subnets) {
      assert.ok(holds(vpc, addressOf(subnet)) && subnet === canonical(subnet) && prefixOf(subnet) <= 24, subnet);
      assert.deepEqual(
        subnets.filter((other) => overlap(subnet, other)),
        [subnet],
      );
    }
  });
  await fc.assert(property, seeded);
});

test("subnets and DNS keep the addresses that running stacks have", () => {
  assert.equal(subnetCidr("10.0.0.0/16", "us-west-2c", "private"), "10.0.32.0/20");
  assert.equal(subnetCidr("192.168.16.0/20", "eu-central-1a", "public"), "192.168.24.0/24");
  assert.equal(dnsAddress("172.20.0.0/16"), "172.20.0.10");
});
