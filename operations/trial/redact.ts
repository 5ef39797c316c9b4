// Takes what would name a site out of a text that is to be published.
import { isIP } from "node:net";
import { isPublicHost } from "../../catalog/images.ts";

// What may be an address, and is not the start of a longer version such as a kernel's.
const addressLike = /\b\d+(\.\d+){3}\b(?![.-]\w)|\b[0-9a-f]+:[0-9a-f]*:[0-9a-f:]*[0-9a-f]\b/gi;
const inUrl = /(?<=:\/\/)[^\s/"'`]+/g;
const inImage = /(?<![\w./-])[a-z0-9-]+(\.[a-z0-9-]+)+(?=(:\d+)?\/)/g;
const tokens = /\b(hf_|sk-|Bearer )[\w.-]{8,}/g;

/** `names` maps what is known to be private, such as a node's name, to what stands for it. */
export function redact(text: string, names: Map<string, string>): string {
  const hideHost = (host: string) => (isPublicHost(host) || /\.svc(:\d+)?$/.test(host) ? host : "HOST");
  let redacted = text.replace(tokens, "SECRET").replace(inUrl, hideHost).replace(inImage, hideHost);
  // The longest first, as one name may hold another.
  for (const [name, standIn] of [...names].sort(([a], [b]) => b.length - a.length)) {
    const escaped = name.replace(/[^\w]/g, "\\$&");
    if (name.length > 1) redacted = redacted.replace(new RegExp(`(?<![a-z0-9])${escaped}(?![a-z0-9])`, "gi"), standIn);
  }
  return redacted.replace(addressLike, (found) => (isIP(found) ? "ADDRESS" : found));
}
