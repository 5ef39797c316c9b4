// Which family a model is of, as far as its names and its config tell.
import { type ModelFamily, modelFamilies } from "../../catalog/models/families.ts";
import type { Tree } from "../../settings/merge.ts";
import { textConfigOf } from "./config.ts";
import type { Model } from "./index.ts";

// No model's name is longer, and the patterns would be slow on one that was.
const longestName = 200;

/** The parts of an id or a path, the last first. `Llama-3_3-70B` reads as `llama-3.3-70b`. */
const partsOf = (name: string): string[] =>
  name
    .toLowerCase()
    .split(/\/|--/)
    .reverse()
    .map((part) => part.slice(0, longestName))
    .map((part) => part.replace(/(?<=\d)_(?=\d(?![\d.]*b))/g, ".").replaceAll("_", "-"));

/** The language model's keys. A multimodal model may keep the tokens that end a turn outside them. */
function languageConfigOf(config: Tree): Tree {
  const text = textConfigOf(config);
  return { model_type: config.model_type, ...text, eos_token_id: config.eos_token_id ?? text.eos_token_id };
}

/** The one family that a name shows, or else all that the config fits. None where the catalog does not know the model. */
export function familiesOf({ id, config, source }: Model, servedName = ""): ModelFamily[] {
  const language = config && languageConfigOf(config);
  const possible = modelFamilies.filter(({ owner, type, requires }) => {
    if (owner && !id.toLowerCase().startsWith(`${owner}/`)) return false;
    return !language || (type.test(String(language.model_type)) && (requires?.(language) ?? true));
  });
  const familyNamed = (part: string) => possible.find(({ name }) => name.test(part)) ?? [];

  // A folder's name may say nothing, while one above it or the served name does. A Hub id's owner never does.
  const isFolder = /^\/|:\/\//.test(id);
  const ownNames = isFolder ? [...partsOf(id), ...partsOf(servedName).slice(0, 1)] : partsOf(id).slice(0, 1);
  // A fine-tune or a quantized copy writes as the model that it was made from. But many that chat are made from a base model.
  const ancestors = [source?.baseModel, config?._name_or_path].filter((name) => typeof name === "string");
  const inherited = ancestors.flatMap(partsOf).flatMap(familyNamed);

  const [named] = [...ownNames.flatMap(familyNamed), ...inherited.filter(({ tools, reasoning }) => tools ?? reasoning)];
  if (named) return [named];
  return language ? possible.filter(({ byConfig }) => byConfig?.(language) ?? true) : [];
}
