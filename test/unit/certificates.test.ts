import assert from "node:assert/strict";
import { createPrivateKey, X509Certificate } from "node:crypto";
import { test } from "node:test";
import { tlsFiles } from "../../components/discovery/certificates.ts";
import { digest } from "../../plan/names.ts";

const hosts = [0, 1, 2].map((index) => `etcd-${index}.${"long-name-".repeat(5)}x.namespace.svc`);
const [member, client, stranger] = await Promise.all([tlsFiles("seed", hosts), tlsFiles("seed"), tlsFiles("other")]);
const certificateOf = (files, name = "tls.crt") => new X509Certificate(files[name]);

test("one seed gives the bytes that it gave in the first release, so no Secret in a cluster changes", () => {
  assert.deepEqual([digest(member), digest(client)], ["216b45fd", "8e3caf57"]);
});

test("members and clients are signed by their own seed's authority, and by no other", () => {
  const [own, other] = [client, stranger].map((files) => certificateOf(files, "ca.crt").publicKey);
  for (const files of [member, client]) {
    const certificate = certificateOf(files);
    assert.deepEqual([certificate.verify(own), certificate.verify(other), certificate.ca], [true, false, false]);
    assert.ok(certificate.checkPrivateKey(createPrivateKey(files["tls.key"])));
  }
});

test("a client's certificate cannot pose as a member", () => {
  const [ofMember, ofClient] = [member, client].map((files) => certificateOf(files));
  assert.deepEqual(
    hosts.map((host) => ofMember.checkHost(host)),
    hosts,
  );
  assert.equal(ofClient.checkHost(hosts[0]), undefined);
  assert.deepEqual([ofClient.subject, ofClient.keyUsage], ["CN=client", ["1.3.6.1.5.5.7.3.2"]]);
});
