// Tools that only some tests need. Each function sets its tool up the first time, and returns the program's path.
import { join } from "node:path";
import { condaPrefix } from "./tools/conda.ts";

// Debian's build is newer, but has no Kubernetes discovery.
export const prometheus = async () => join(await condaPrefix("prometheus", ["prometheus=2.34"]), "bin/prometheus");

export const gh = async () => join(await condaPrefix("gh", ["gh=2"]), "bin/gh");
export const actionlint = async () =>
  join(await condaPrefix("actionlint", ["actionlint=1.7", "shellcheck"]), "bin/actionlint");
