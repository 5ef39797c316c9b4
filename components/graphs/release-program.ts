// The files of release/, which the Job runs on a stock Node image: TypeScript in a checkout, JavaScript in the package.
import { readdirSync, readFileSync } from "node:fs";
import { extname } from "node:path";

const extension = extname(import.meta.filename);

export const releaseEntry = `main${extension}`;

export const roundEntry = `round-main${extension}`;

export const endpointCheckEntry = `check-endpoint${extension}`;

export function releaseFiles(): Record<string, string> {
  const folder = new URL("../../release/", import.meta.url);
  const names = readdirSync(folder).filter((name) => name.endsWith(extension) && !name.endsWith(".d.ts"));
  const sources = names.map((name) => [name, readFileSync(new URL(name, folder), "utf8").replaceAll("\r\n", "\n")]);
  return { ...Object.fromEntries(sources), "package.json": '{ "type": "module" }' };
}
