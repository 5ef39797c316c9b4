// The KV cache as vLLM lays it out (v1/core/kv_cache_utils.py and kv_cache_interface.py).
//
// vLLM has one pool of equal blocks. It sorts the layers into groups of one kind, and a block holds one page of each
// layer of a group. GPT-OSS 20B has 12 layers that attend to everything and 12 with a window of 128 tokens, so two groups.
// With pages of 64 tokens, a sequence of 131,072 takes 2,048 blocks for the first group and 67 for the second.
import { families } from "../../catalog/families.ts";
import { vllmSince } from "../../catalog/vllm/releases.ts";
import type { RoleSettings } from "../../settings/graphs/role.ts";
import { switchIn, valueIn } from "../args/read.ts";
import type { Architecture } from "../model/architecture.ts";
import { type State, sum } from "../model/block.ts";
import { isAmong } from "../roles/vllm-release.ts";
import { guessedTokens } from "./batch.ts";
import { type Card, stateCachingOf } from "./card.ts";
import { roundUp } from "./weights.ts";

/** What one layer keeps on one card. */
interface CachedLayer {
  layer: number;
  /** For attention: the bytes of one token, and how far back it looks. */
  tokenBytes?: number;
  window?: number;
  /** For a recurrent layer: the bytes of one sequence. */
  stateBytes?: number;
}

export interface KvCache {
  /** Bytes on one card for a token in every layer that attends. */
  tokenBytes: number;
  /** Bytes on one card for one block of the pool. */
  blockBytes: number;
  /** The tokens of one page. For a model with recurrent layers, vLLM raises it until a page holds a layer's state. */
  blockTokens: number;
  /** Bytes on one card that vLLM sets aside for one sequence of this length. */
  sequenceBytes(length: number): number;
  /** What it really holds once its prompt is read. Each step reads all of it. */
  answeringBytes(length: number): number;
  /** The share of the cache's memory that becomes blocks. */
  pooledShare: number;
}

export interface CacheLayout {
  card: Card;
  settings: RoleSettings;
  /** Bytes for a number of the model's own type. */
  numberBytes: number;
  /** Tokens that are scheduled and not yet done, for which a window needs room too. */
  tokensInFlight: number;
}

// The types that take less than a byte also keep scales, which these leave out.
const valueSizes: [kvCacheDtype: RegExp, bytes: number][] = [
  [/^(fp8|int8)/, 1],
  [/k8v4/, 0.75],
  [/^(int4|nvfp4|turboquant)/, 0.5],
  [/float16/, 2],
];

function stateBytesOf(state: State, { settings, numberBytes }: CacheLayout): number {
  const cards = settings.tensorParallel ?? 1;
  const typed = valueIn(settings.args, "--mamba-ssm-cache-dtype") ?? "auto";
  const isWide = typed === "auto" ? state.wide : typed === "float32";
  const convolution = state.convolution / cards + state.groupConvolution * Math.ceil(state.groups / cards);
  return (state.values / cards) * (isWide ? 4 : numberBytes) + convolution * numberBytes;
}

function cachedLayersOf({ layers }: Architecture, layout: CacheLayout): CachedLayer[] {
  const { card, settings, numberBytes } = layout;
  const valueBytes = valueSizes.find(([name]) => name.test(settings.kvCacheDtype ?? ""))?.[1] ?? numberBytes;
  return layers.flatMap((blocks, layer) =>
    blocks.flatMap(({ cache, state }): CachedLayer[] => {
      if (state) return [{ layer, stateBytes: stateBytesOf(state, layout) }];
      if (!cache) return [];
      const shards = Math.min(settings.tensorParallel ?? 1, cache.shards);
      const tokenBytes = (cache.values * valueBytes) / shards + (card.gaudi ? 0 : (cache.indexBytes ?? 0));
      // vllm-gaudi gives every layer a whole cache, with a window or without.
      const keepsAll = card.gaudi || switchIn(settings.args, "--disable-hybrid-kv-cache-manager");
      return [{ layer, tokenBytes, window: keepsAll ? undefined : cache.window }];
    }),
  );
}

/** Groups are as large as the rarest kind of layer, unless the kinds are nearly equal. Layers are dealt out in turn. */
function groupsOf(cached: CachedLayer[]): CachedLayer[][] {
  if (new Set(cached.map(({ window, stateBytes }) => `${window} ${stateBytes}`)).size <= 1) return [cached];
  const kindOf = ({ tokenBytes, window, stateBytes }: CachedLayer) => `${tokenBytes} ${window} ${stateBytes}`;
  const kinds = [...new Set(cached.map(kindOf))].map((kind) => cached.filter((each) => kindOf(each) === kind));
  const counts = kinds.map(({ length }) => length);
  const size = Math.max(...counts) < 1.5 * Math.min(...counts) ? Math.max(...counts) : Math.min(...counts);
  return kinds.flatMap((kind) => {
    const length = Math.ceil(kind.length / size);
    return Array.from({ length }, (_, group) => kind.filter((_each, index) => index % length === group));
  });
}

const largest = (cached: CachedLayer[], key: "tokenBytes" | "stateBytes") =>
  Math.max(0, ...cached.map((each) => each[key] ?? 0));

/** As `_align_hybrid_block_size` in vLLM's platforms/interface.py. */
function blockTokensOf(architecture: Architecture, cached: CachedLayer[], { card, settings }: CacheLayout): number {
  const asked = settings.blockSize ?? families[card.gaudi ? "gaudi" : "xpu"].blockSize;
  const tokensInState = largest(cached, "stateBytes") / largest(cached, "tokenBytes");
  if (!(tokensInState > 0 && Number.isFinite(tokensInState))) return asked;
  const chunk = architecture.layers.flat().find(({ state }) => state)?.state?.chunk ?? 1;
  const step = stateCachingOf(architecture, card, settings) === "all" ? Math.max(asked, chunk) : asked;
  return roundUp(tokensInState, step);
}

/** Gaudi keeps states in tensors of their own beside the pool, and so shrinks the pool (v1/worker/hpu_worker.py). */
function pooledShareOf({ layers }: Architecture, { card, settings }: CacheLayout, page: number, state: number): number {
  const isMamba = layers.flat().some((block) => block.state?.kind === "mamba");
  // A gated delta net has a compact state for each sequence instead.
  const hasStateForEachBlock = isMamba || /^(0|false)$/i.test(settings.env?.VLLM_COMPACT_GDN ?? "");
  return card.gaudi && hasStateForEachBlock ? page / (page + state) : 1;
}

/** The cache of a card that holds these layers of the model. */
export function kvCacheOf(architecture: Architecture, holds: (layer: number) => boolean, layout: CacheLayout): KvCache {
  const { card, settings, tokensInFlight } = layout;
  const cached = cachedLayersOf(architecture, layout);
  const held = cached.filter(({ layer }) => holds(layer));
  const groups = groupsOf(cached);
  const blockTokens = blockTokensOf(architecture, cached, layout);
  const pageBytes = blockTokens * largest(cached, "tokenBytes") || largest(cached, "stateBytes");
  const tokenBytes = sum(held.map((each) => each.tokenBytes ?? 0));
  const layersInBlock = Math.max(...groups.map((group) => group.filter(({ layer }) => holds(layer)).length));
  const blockBytes = groups.length === 1 && tokenBytes > 0 ? blockTokens * tokenBytes : layersInBlock * pageBytes;
  const stateCaching = stateCachingOf(architecture, card, settings);
  // A recurrent layer keeps a state for each token that is guessed, to go back to.
  const guesses = guessedTokens(settings) ?? 0;

  function blocksFor([first]: CachedLayer[], length: number): number {
    if (!first) return 0;
    if (!first.tokenBytes) return { none: 1, align: 2, all: Math.ceil(length / blockTokens) }[stateCaching] + guesses;
    // Where groups share a pool, a layer with smaller tokens has more of them in a page.
    const pageTokens = groups.length === 1 ? blockTokens : Math.floor(pageBytes / first.tokenBytes);
    if (!first.window) return Math.ceil(length / pageTokens);
    // A window need not start where a block does, which takes one more.
    return Math.ceil(Math.min(length, first.window - 1 + tokensInFlight) / pageTokens) + 1;
  }

  const answeringBytesOf = ({ tokenBytes = 0, window = Infinity, stateBytes = 0 }: CachedLayer, length: number) =>
    stateBytes + tokenBytes * Math.min(length, window);
  return {
    tokenBytes,
    blockBytes,
    blockTokens,
    sequenceBytes: (length) => blockBytes * sum(groups.map((group) => blocksFor(group, length))),
    answeringBytes: (length) => sum(held.map((each) => answeringBytesOf(each, length))),
    pooledShare: pooledShareOf(architecture, layout, pageBytes, largest(cached, "stateBytes")),
  };
}

/** The blocks that this much memory gives. */
export const blocksIn = ({ blockBytes, pooledShare }: KvCache, bytes: number): number =>
  blockBytes > 0 ? Math.floor((bytes * pooledShare) / blockBytes) : 0;

/** The size that vLLM logs: how many sequences of the full length fit, times that length. */
export function loggedTokens(cache: KvCache, card: Card, bytes: number, length: number): number {
  if (cache.tokenBytes === 0) return 0;
  const pooledBytes = blocksIn(cache, bytes) * cache.blockBytes;
  if (!isAmong(card.vllm, { since: vllmSince.tokensByConcurrency })) return Math.floor(pooledBytes / cache.tokenBytes);
  return Math.floor((pooledBytes / cache.sequenceBytes(length)) * length);
}

/** The longest sequence that the cache can hold once, up to `most`. One block is never given out. */
export function longestIn(cache: KvCache, bytes: number, most: number): number {
  const usableBytes = cache.blockBytes > 0 ? (blocksIn(cache, bytes) - 1) * cache.blockBytes : bytes;
  let fitting = 0;
  for (let step = 2 ** 40; step >= 1; step /= 2) {
    if (fitting + step <= most && cache.sequenceBytes(fitting + step) <= usableBytes) fitting += step;
  }
  return fitting;
}
