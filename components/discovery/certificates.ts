// etcd's certificates, derived from one stored seed. Ed25519 signs without randomness, so every run gives the same
// bytes, and the state needs to hold only the seed.
import "reflect-metadata";
import { createPrivateKey, createPublicKey, hkdfSync, type KeyObject } from "node:crypto";
import * as x509 from "@peculiar/x509";

// What RFC 8410 puts before the 32 bytes of an Ed25519 key.
const pkcs8Prefix = Buffer.from("302e020100300506032b657004220420", "hex");

function keyFor(seed: string, holder: string): KeyObject {
  const secret = Buffer.from(hkdfSync("sha256", seed, "tandem etcd", holder, 32));
  return createPrivateKey({ key: Buffer.concat([pkcs8Prefix, secret]), format: "der", type: "pkcs8" });
}

const named = (name: string) => new x509.Name([{ CN: [{ utf8String: name }] }]);

async function issue(
  seed: string,
  holder: string,
  serialNumber: string,
  extensions: x509.Extension[],
): Promise<string> {
  const certificate = await x509.X509CertificateGenerator.create({
    serialNumber,
    issuer: named("authority"),
    subject: named(holder),
    notBefore: new Date("2020-01-01T00:00:00Z"),
    // RFC 5280's date for "does not expire". Replacing the seed is what rotates them.
    notAfter: new Date("9999-12-31T23:59:59Z"),
    publicKey: createPublicKey(keyFor(seed, holder)).export({ format: "der", type: "spki" }),
    signingKey: keyFor(seed, "authority").toCryptoKey("Ed25519", false, ["sign"]) as CryptoKey,
    extensions,
  });
  return `${certificate.toString("pem")}\n`;
}

/** The contents of a Kubernetes TLS Secret. */
export type TlsFiles = Record<"ca.crt" | "tls.crt" | "tls.key", string>;

/** For the members at `hosts`, which are each other's clients too; or, with no hosts, for a client. */
export async function tlsFiles(seed: string, hosts?: string[]): Promise<TlsFiles> {
  const holder = hosts ? "member" : "client";
  const { serverAuth, clientAuth } = x509.ExtendedKeyUsage;
  return {
    "ca.crt": await issue(seed, "authority", "01", [
      new x509.BasicConstraintsExtension(true, undefined, true),
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.keyCertSign, true),
    ]),
    "tls.crt": await (hosts
      ? issue(seed, holder, "02", [
          new x509.ExtendedKeyUsageExtension([serverAuth, clientAuth]),
          new x509.SubjectAlternativeNameExtension(hosts.map((value) => ({ type: "dns" as const, value }))),
        ])
      : issue(seed, holder, "03", [new x509.ExtendedKeyUsageExtension([clientAuth])])),
    "tls.key": keyFor(seed, holder).export({ format: "pem", type: "pkcs8" }).toString(),
  };
}
