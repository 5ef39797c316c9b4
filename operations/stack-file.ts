import { execFileSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { pulumiStackOf } from "../settings/layer.ts";
import { UserError } from "../settings/user-error.ts";

function selectedStack(): string | undefined {
  try {
    const name = execFileSync("pulumi", ["stack", "--show-name", "--non-interactive"], {
      encoding: "utf8",
      stdio: "pipe",
      timeout: 30_000,
    });
    return name.trim().split("/").at(-1);
  } catch {
    return undefined;
  }
}

const stackFiles = () => readdirSync(".").filter((name) => pulumiStackOf(name));

/** The working folder's only stack, or the one that Pulumi has selected. */
export function findStackFile(): string | undefined {
  const files = stackFiles();
  if (files.length < 2) return files[0];
  const selected = selectedStack();
  return files.find((file) => pulumiStackOf(file) === selected);
}

export function requireStackFile(given: string | undefined): string {
  const file = given ?? findStackFile();
  if (file !== undefined) return file;
  const files = stackFiles();
  throw new UserError(
    files.length > 0
      ? `Which stack? Run pulumi stack select, or name one of: ${files.join(", ")}.`
      : "This folder has no Pulumi.<stack>.yaml. Run the command in the stack's project, or name its file.",
  );
}
