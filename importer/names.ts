/** `VLMWorker` becomes `vlm-worker`. */
function toDashedName(text: string): string {
  const words = text.replace(/(?<=[a-z\d])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])/g, "-").toLowerCase();
  return words.replace(/[^a-z\d]+/g, "-").replace(/^[^a-z]+/, "") || "main";
}

/** Cuts between words. Only a first word that is too long by itself is cut in the middle. */
function shorten(name: string, longest: number): string {
  const throughNextDash = `${name}-`.slice(0, longest + 1);
  const wholeWords = throughNextDash.replace(/-+[^-]*$/, "");
  return wholeWords.slice(0, longest);
}

/** Makes a name that Kubernetes accepts and that is not yet in `taken`, and adds it there. */
export function uniqueName(text: string, longest: number, taken: Set<string>): string {
  const base = toDashedName(text);
  let name = shorten(base, longest);
  for (let count = 2; taken.has(name); count++) {
    const suffix = `-${count}`;
    name = shorten(base, longest - suffix.length) + suffix;
  }
  taken.add(name);
  return name;
}
