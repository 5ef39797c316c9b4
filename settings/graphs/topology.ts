import * as z from "zod";

export const roleNames = ["encode", "prefill", "decode", "worker"] as const;
export type RoleName = (typeof roleNames)[number];

const letters: Record<RoleName, string> = { encode: "E", prefill: "P", decode: "D", worker: "A" };
const replicas = "[1-9]\\d{0,2}";
const topologyPattern = new RegExp(`^((${replicas}E)?(${replicas}P${replicas}D|${replicas}A)|(0E)?(0P0D|0A))$`);

/** `1E2P2D` as replicas per role, in the order that a request visits them. */
export function parseTopology(topology: string): [RoleName, number][] {
  return roleNames.flatMap((role) => {
    const found = new RegExp(`(\\d+)${letters[role]}`).exec(topology);
    return found ? [[role, Number(found[1])]] : [];
  });
}

export const formatTopology = (counts: Partial<Record<RoleName, number>>): string =>
  roleNames.map((role) => (counts[role] ? `${counts[role]}${letters[role]}` : "")).join("");

const topologyHelp =
  "This is not a topology. Count the workers of each role: 1P1D, 2P4D, 1E2P2D, or 2A for two aggregated workers. Prefill and decode come together, at least one of each; 0P0D or 0A parks the graph.";
export const topologySchema = z
  .preprocess(
    (value) => (typeof value === "string" ? value.toUpperCase().replace(/(?<=\D)\s+|\s+(?=\D)/g, "") : value),
    z.string(topologyHelp).regex(topologyPattern, topologyHelp),
  )
  .meta({ pattern: undefined, examples: ["1P1D", "2P2D", "1E2P2D", "2A"] });
