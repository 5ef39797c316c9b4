import { createHash } from "node:crypto";
import { copyFileSync, mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { run } from "../tools/process.ts";

/** A container image. `links`, `files` and `copies` are keyed by their path in it. */
export interface Image {
  name: string;
  env: Record<string, string>;
  user?: string;
  entrypoint?: string[];
  workingDir?: string;
  stopSignal?: string;
  links: Record<string, string>;
  files?: Record<string, string>;
  copies?: Record<string, string>;
  /** Folders that only root may enter. */
  rootOnly?: string[];
}

function writeRoot(root: string, { links, files = {}, copies = {}, rootOnly = [] }: Image): void {
  const place = (path: string) => {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    return join(root, path);
  };
  mkdirSync(place("/tmp"));
  for (const path of rootOnly) mkdirSync(place(path), { mode: 0o700 });
  for (const [path, text] of Object.entries(files)) writeFileSync(place(path), text, { mode: 0o755 });
  for (const [path, source] of Object.entries(copies)) copyFileSync(source, place(path));
  for (const [path, target] of Object.entries(links)) symlinkSync(target, place(path));
}

/** Packs an image as `docker save` would, in the sandbox's folder, and loads it into containerd. */
export async function importImage(image: Image, state = ".", ctr = ["ctr", "--namespace=k8s.io"]): Promise<void> {
  const work = mkdtempSync(resolve(state, "image-"));
  writeRoot(join(work, "root"), image);
  await run(["chmod", "1777", "root/tmp"], { cwd: work });
  await run(["tar", "-C", "root", "-cf", "layer.tar", "."], { cwd: work });
  const layer = readFileSync(join(work, "layer.tar"));

  const config = {
    architecture: "amd64",
    os: "linux",
    config: {
      Env: Object.entries(image.env).map(([name, value]) => `${name}=${value}`),
      User: image.user,
      Entrypoint: image.entrypoint,
      WorkingDir: image.workingDir,
      StopSignal: image.stopSignal,
    },
    rootfs: { type: "layers", diff_ids: [`sha256:${createHash("sha256").update(layer).digest("hex")}`] },
  };
  const manifest = [{ Config: "config.json", RepoTags: [image.name], Layers: ["layer.tar"] }];
  writeFileSync(join(work, "config.json"), JSON.stringify(config));
  writeFileSync(join(work, "manifest.json"), JSON.stringify(manifest));
  await run(["tar", "-cf", "image.tar", "config.json", "manifest.json", "layer.tar"], { cwd: work });
  await run([...ctr, "images", "import", join(work, "image.tar")]);
  rmSync(work, { recursive: true });
}
