import assert from "node:assert/strict";
import { test } from "node:test";
import { redact } from "../../operations/trial/redact.ts";

test("a report keeps versions, times and public images, and loses hosts, addresses and tokens", () => {
  const names = new Map([
    ["g3.lab.acme.com", "NODE-1"],
    ["g3", "NODE-1"],
  ]);
  const kept =
    "12:30:45 vault.habana.ai/gaudi-docker/1.24.1/x:1 kernel 5.15.167.4-generic http://chat.tandem-try.svc:8000/v1 config.json 1.24.1";
  assert.equal(redact(kept, names), kept);
  const hidden =
    "on g3.lab.acme.com (G3) at 192.168.1.20:8000, fd00:1:2::a1, 2001:db8::1, http://bob:pw@proxy.acme.com:3128/ harbor.acme.com:8443/a/b:1 hf_abcdefghijkl";
  assert.equal(
    redact(hidden, names),
    "on NODE-1 (NODE-1) at ADDRESS:8000, ADDRESS, ADDRESS, http://HOST/ HOST:8443/a/b:1 SECRET",
  );
});
