import { existsSync } from "node:fs";
import { fileURLToPath } from "node:url";

/** Public files that are other people's, and so lie beside the repository. */
export const sharedData = fileURLToPath(new URL("../../../shared/data/", import.meta.url));
const lack = `needs public manifests, model configs and measurements in ${sharedData}: see docs/verification.md`;
export const needsSharedData = { skip: !existsSync(sharedData) && lack };
