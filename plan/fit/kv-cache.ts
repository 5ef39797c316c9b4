import type { Architecture } from "../model/architecture.ts";
import { sum } from "../model/block.ts";
import { roundUp } from "./weights.ts";

export interface KvCache {
  /** Bytes on one card for a token in every layer, which is how vLLM counts its cache in tokens. */
  tokenBytes: number;
  /** Bytes on one card for one sequence of this length. */
  sequenceBytes(length: number): number;
  /** The same once its prompt is read, when a window needs no room for a batch. Each step reads all of it. */
  answeringBytes(length: number): number;
}

interface Layout {
  cards: number;
  valueBytes: number;
  /** The tokens of one batch, where layers with a window free what lies behind it. Absent where all layers keep all. */
  freesBehind?: number;
}

// Recurrent states are kept in 32 bits.
const stateBytes = 4;

export function kvCacheOf({ layers }: Architecture, { cards, valueBytes, freesBehind }: Layout): KvCache {
  const blocks = layers.flat();
  const caches = blocks.flatMap(({ cache }) =>
    cache ? [{ ...cache, bytes: (cache.values * valueBytes) / Math.min(cards, cache.shards) }] : [],
  );
  const windowed = freesBehind === undefined ? [] : caches.filter(({ window }) => window);
  const kinds = [windowed, caches.filter((each) => !windowed.includes(each))].filter(({ length }) => length > 0);
  // vLLM puts layers of one kind into groups as large as the rarer kind, and pads the last group.
  const group = Math.min(...kinds.map(({ length }) => length));
  const pools = kinds.map((kind) => ({
    bytes: (sum(kind.map(({ bytes }) => bytes)) * roundUp(kind.length, group)) / kind.length,
    reach: kind === windowed ? (kind[0]?.window ?? 0) : Infinity,
  }));
  const state = (sum(blocks.map((block) => block.state ?? 0)) * stateBytes) / cards;
  const held = (length: number, beyond = 0) =>
    state + sum(pools.map(({ bytes, reach }) => bytes * Math.min(length, reach + beyond)));
  return {
    tokenBytes: sum(pools.map(({ bytes }) => bytes)),
    sequenceBytes: (length) => held(length, freesBehind),
    answeringBytes: (length) => held(length),
  };
}
