/** `VLMWorker` as `vlm-worker`: a name that Kubernetes takes, and that is not among those taken, to which it is added. */
export function uniqueName(text: string, longest: number, taken: Set<string>): string {
  const words = text.replace(/(?<=[a-z\d])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])/g, "-").toLowerCase();
  const base = words.replace(/[^a-z\d]+/g, "-").replace(/^[^a-z]+/, "") || "main";
  for (let count = 1; ; count++) {
    const suffix = count === 1 ? "" : `-${count}`;
    const room = longest - suffix.length;
    // It is cut between words, where it has any.
    const name =
      `${base}-`
        .slice(0, room + 1)
        .replace(/-+[^-]*$/, "")
        .slice(0, room) + suffix;
    if (taken.size < taken.add(name).size) return name;
  }
}
