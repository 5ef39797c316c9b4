import type { ExposeSettings } from "../../settings/graphs/expose.ts";
import type { Settings } from "../../settings/stack/schema.ts";

/** A way into the stack from outside the cluster. */
export interface Exposure {
  expose: ExposeSettings;
  /** The path of that setting. */
  path: string;
  /** What it leads to, in words. */
  owner: string;
}

export const exposuresOf = ({ graphs, endpoint }: Settings): Exposure[] =>
  [
    ...Object.entries(graphs).map(([name, { expose }]) => ({
      expose,
      path: `graphs.${name}.expose`,
      owner: `Graph ${name}`,
    })),
    { expose: endpoint?.expose, path: "endpoint.expose", owner: "The endpoint" },
  ].filter((each): each is Exposure => each.expose !== undefined);
