import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { cachedTool } from "./cache.ts";
import { requireProgram, run, runOnline, SandboxError } from "./process.ts";

const debianKeys = "/usr/share/keyrings/debian-archive-keyring.gpg";

interface Choices {
  withLibraries?: boolean;
  /** Debian's suites to take them from, instead of the machine's own sources. */
  suites?: string[];
}

async function debianMirror(): Promise<string> {
  const known = await run(["apt-get", "indextargets", "--no-release-info", "--format", "$(REPO_URI)"]);
  const mirror = process.env.TANDEM_DEBIAN_MIRROR || /^\S+:\/\/[^/]+\/debian\/$/m.exec(known)?.[0];
  if (mirror) return mirror;
  throw new SandboxError(
    "apt knows no mirror of Debian. Install debian-archive-keyring, and set TANDEM_DEBIAN_MIRROR to one.",
  );
}

/** Unpacks the distribution's packages once, without installing them, and returns the root that they lie under. */
export function debianPackages(
  name: string,
  packages: string[],
  { withLibraries = false, suites }: Choices = {},
): Promise<string> {
  return cachedTool(name, [packages, withLibraries, readFileSync("/etc/os-release", "utf8")], async (root) => {
    requireProgram("apt-get", "Run it on Debian or Ubuntu, or in a privileged container of either.");
    // An index of our own, so that the machine's stays as it is.
    const work = join(root, "apt");
    mkdirSync(join(work, "lists/partial"), { recursive: true });
    const settings = [`Dir::State::Lists=${work}/lists`, `Dir::Cache=${work}`, "Acquire::Languages=none"];
    if (suites) {
      const mirror = await debianMirror();
      const sources = suites.map((suite) => `deb [signed-by=${debianKeys}] ${mirror} ${suite} main\n`);
      writeFileSync(join(work, "sources.list"), sources.join(""));
      settings.push(
        `Dir::Etc::SourceList=${work}/sources.list`,
        "Dir::Etc::SourceParts=-",
        "Dir::State::Status=/dev/null",
      );
    }
    const apt = (...args: string[]) =>
      runOnline(["apt-get", ...settings.flatMap((setting) => ["-o", setting]), ...args], { cwd: work });

    // An unrelated source may be broken. If one that we need is, the download says so.
    await apt("update").catch(() => {});
    const missing = withLibraries ? await apt("install", "--simulate", "--no-install-recommends", ...packages) : "";
    await apt("download", ...packages, ...(missing.match(/(?<=^Inst )lib\S+/gm) ?? []));
    for (const file of readdirSync(work).filter((file) => file.endsWith(".deb"))) {
      await run(["dpkg-deb", "--extract", join(work, file), root]);
    }
    rmSync(work, { recursive: true });
  });
}
