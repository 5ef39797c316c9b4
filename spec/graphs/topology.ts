export const roleNames = ["encode", "prefill", "decode", "worker"] as const;
export type RoleName = (typeof roleNames)[number];

const letters: Record<RoleName, string> = { encode: "E", prefill: "P", decode: "D", worker: "A" };
const replicas = "[1-9]\\d{0,2}";
export const topologyPattern = new RegExp(`^(${replicas}E)?(${replicas}P${replicas}D|${replicas}A)$`);

/** `1E2P2D` as replicas per role, in the order that a request visits them. */
export function parseTopology(topology: string): [RoleName, number][] {
  return roleNames.flatMap((role) => {
    const found = new RegExp(`(\\d+)${letters[role]}`).exec(topology);
    return found ? [[role, Number(found[1])]] : [];
  });
}

export const formatTopology = (counts: Partial<Record<RoleName, number>>): string =>
  roleNames.map((role) => (counts[role] ? `${counts[role]}${letters[role]}` : "")).join("");
