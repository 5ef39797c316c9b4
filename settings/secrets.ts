import { type Finding, refusal } from "./finding.ts";
import { isTree, type Tree } from "./merge.ts";

export const howToSetSecret = (name: string): string => `pulumi config set --secret --path tandem:secrets.${name}`;

/** A value as Pulumi writes it once encrypted. A graph or a variable may be called `secure` too. */
export const isEncrypted = (value: unknown): boolean =>
  isTree(value) && Object.keys(value).length === 1 && typeof value.secure === "string";

/** Whether a variable of this name usually holds a secret. */
export const isSecretName = (name: string): boolean => /(^|_)(TOKEN|PASSWORD|SECRET|API_KEY|ACCESS_KEY)$/.test(name);

export const secretsNotAMap = `This must be a map of names to secrets. Run: ${howToSetSecret("NAME")}`;

// Hugging Face tokens, URLs with a password, private keys and kubeconfigs.
const looksSecret = /\bhf_[A-Za-z0-9]{20,}|:\/\/[^\s/:@]+:[^\s/@]+@|PRIVATE KEY-----|\bclient-key-data\b/;

/**
 * Takes misplaced secrets out of `values`, so that no later message can quote one, and returns a finding for each.
 * Pulumi decrypts a `secure:` value nested in structured config and hands it over as plain text.
 */
export function removeSecrets(values: Tree, keptSecret: string[] = []): Finding[] {
  const findings: Finding[] = [];
  const remedy = `Store it with ${howToSetSecret("NAME")}, and name it in huggingFace.token, s3, cluster.kubeconfig or secretEnv.`;
  const message = `A secret here would reach logs and previews as plain text. ${remedy}`;

  function visit(parent: Tree | unknown[], parentKeys: string[]): void {
    for (const [key, value] of Object.entries(parent)) {
      const keys = [...parentKeys, key];
      const path = keys.join(".");
      if (keptSecret.includes(path)) continue;
      const isSecret = typeof value === "string" ? looksSecret.test(value) : isEncrypted(value);
      if (isSecret || path === "secrets") {
        findings.push(refusal("misplaced-secret", path, message));
        // An item is emptied, not removed, so that the later items keep their paths.
        if (Array.isArray(parent)) parent[Number(key)] = "";
        else delete parent[key];
      } else if (isTree(value) || Array.isArray(value)) {
        visit(value, keys);
      }
    }
  }
  visit(values, []);
  return findings;
}
