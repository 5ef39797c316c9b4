// IPv4 ranges, as the schema has already checked their spelling.
import { Address4 } from "ip-address/dist/ipv4.js";

export const prefixOf = (cidr: string): number => new Address4(cidr).subnetMask;

const addressAt = (cidr: string, offset: number) =>
  Address4.fromBigInt(new Address4(cidr).startAddress().bigInt() + BigInt(offset)).correctForm();

/** EKS gives CoreDNS the tenth address of the Services' range. */
export const dnsAddress = (services: string): string => addressAt(services, 10);

/** The range as AWS spells it, by its first address. */
export const canonical = (cidr: string): string => `${addressAt(cidr, 0)}/${prefixOf(cidr)}`;

export const contains = (outer: string, inner: string): boolean => new Address4(inner).isInSubnet(new Address4(outer));

/** Two ranges are either apart, or one holds the other. */
export const overlap = (a: string, b: string): boolean => contains(a, b) || contains(b, a);

/** The letters of the zones that a VPC has room for. No region has more. */
export const zoneLetters = "abcdefgh";

/**
 * A sixteenth of the VPC, chosen by the zone's letter alone, so that no other zone can renumber it. In 10.0.0.0/16,
 * zone b has the private subnet 10.0.16.0/20 and the public subnet 10.0.144.0/20.
 */
export function subnetCidr(vpc: string, zone: string, kind: "private" | "public"): string {
  const slot = zoneLetters.indexOf(zone.slice(-1)) + (kind === "public" ? zoneLetters.length : 0);
  const prefix = prefixOf(vpc) + 4;
  return `${addressAt(vpc, slot * 2 ** (32 - prefix))}/${prefix}`;
}
