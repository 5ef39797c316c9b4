import { type Finding, refusal } from "./finding.ts";

/** What `tandem init` writes where only the user knows the value. */
export const placeholder = "FILL_IN";

export function placeholdersIn(value: unknown, keys: string[] = []): Finding[] {
  if (value === placeholder)
    return [
      refusal("placeholder", keys.join("."), `This is still ${placeholder}. Write what the comment above it asks for.`),
    ];
  if (typeof value !== "object" || value === null) return [];
  return Object.entries(value).flatMap(([key, inner]) => placeholdersIn(inner, [...keys, key]));
}
