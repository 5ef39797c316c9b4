// What a prompt counts for when its client leaves before the engine has said.

const bytesPerToken = 4;
const promptMembers = ["messages", "prompt", "input", "system", "instructions", "tools", "query", "documents"];
// A picture or a sound in base64 takes far fewer tokens than text of its length.
const mediaMembers = new Set(["url", "image_url", "data", "file_data"]);

export function estimateTokens(request: ReadonlyMap<string, unknown>): number {
  let bytes = 0;
  // A loop, as a body may nest deeper than the call stack.
  const containers: object[] = [promptMembers.map((name) => request.get(name))];
  const visit = (value: unknown) => {
    if (typeof value === "string") bytes += Buffer.byteLength(value);
    // A prompt may be given as token ids.
    else if (typeof value === "number") bytes += bytesPerToken;
    else if (typeof value === "object" && value !== null) containers.push(value);
  };
  for (let container = containers.pop(); container; container = containers.pop()) {
    if (Array.isArray(container)) container.forEach(visit);
    else for (const [name, value] of Object.entries(container)) if (!mediaMembers.has(name)) visit(value);
  }
  return Math.ceil(bytes / bytesPerToken);
}
