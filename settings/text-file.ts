import { readFileSync, statSync } from "node:fs";
import { legacyHookDecode } from "@exodus/bytes/encoding-lite.js";
import { UserError } from "./user-error.ts";

const MiB = 2 ** 20;
const usualLimit = MiB;

/** A file that cannot be used, with the remedy in its message. */
export class FileError extends UserError {}

function checkSize(bytes: number, file: string, largestBytes: number): void {
  if (bytes <= largestBytes) return;
  throw new FileError(
    `${file} is larger than ${largestBytes / MiB} MiB. Check that it is the right file, or split it.`,
  );
}

function readBytes(file: string, largestBytes: number): Uint8Array {
  try {
    const stat = statSync(file);
    if (stat.isDirectory()) throw new FileError(`${file} is a folder. Name a file.`);
    if (stat.isCharacterDevice()) throw new FileError(`${file} is a device. Name a file.`);
    checkSize(stat.size, file, largestBytes);
    // A socket cannot be opened by name. A pipe must be, as Node's own descriptor does not wait for a slow writer.
    const isSocketInput = file === "/dev/stdin" && stat.isSocket();
    return readFileSync(isSocketInput ? 0 : file);
  } catch (error) {
    if (error instanceof FileError) throw error;
    const { code } = error as NodeJS.ErrnoException;
    if (code === "ENOENT") throw new FileError(`${file} does not exist. Check the path.`);
    throw new FileError(`${file} cannot be read (${code}). Check the path and its permissions.`);
  }
}

/** Reads a file as people save it: UTF-8, or UTF-16 with its byte-order mark, and any line ends. */
export function readTextFile(file: string, largestBytes = usualLimit): string {
  return textOf(readBytes(file, largestBytes), file, largestBytes);
}

/** Reads until the writer is done, or has written too much. */
export async function readTextStream(stream: AsyncIterable<Uint8Array>, name: string): Promise<string> {
  const chunks = [];
  let size = 0;
  for await (const chunk of stream) {
    chunks.push(chunk);
    size += chunk.length;
    if (size > usualLimit) break;
  }
  return textOf(Buffer.concat(chunks), name, usualLimit);
}

function textOf(bytes: Uint8Array, file: string, largestBytes: number): string {
  checkSize(bytes.length, file, largestBytes);
  return legacyHookDecode(bytes, "utf-8").replace(/\r\n?/g, "\n");
}
