import { Command, Option } from "commander";
import { requirementOf, type Wheel } from "../catalog/worker-images.ts";
import { requireStackFile } from "../operations/stack-file.ts";
import { planStack } from "../plan/index.ts";
import { dnsLabel } from "../plan/names.ts";
import { shellLine } from "../plan/shell.ts";
import { imagePulls, modelPulls, wheelsOfGraph } from "../plan/stack/pulls.ts";
import type { Plan } from "../plan/types/stack.ts";
import { formatFinding, printable } from "../settings/finding.ts";
import { loadFile, type Spec } from "../settings/load.ts";
import { placeOf } from "../settings/weights.ts";
import { fileHelp } from "./arguments.ts";

interface Inventory {
  /** `target` is the name that the pods ask for. */
  images: { source: string; target: string }[];
  wheels: Wheel[];
  models: { model: string; revision?: string }[];
}

const distinct = <Item>(items: Item[]): Item[] => [
  ...new Map(items.map((each) => [JSON.stringify(each), each])).values(),
];

function inventoryOf(spec: Spec, plan: Plan): Inventory {
  const registry = { ...spec.settings.registry, mirror: undefined };
  const sources = imagePulls(planStack({ ...spec, settings: { ...spec.settings, registry } }));
  const images = imagePulls(plan).map(({ name }, index) => ({ source: sources[index]?.name ?? name, target: name }));
  return {
    images: distinct(images),
    wheels: distinct(plan.graphs.flatMap(wheelsOfGraph)),
    models: distinct(plan.graphs.flatMap(modelPulls).map(({ name, revision }) => ({ model: name, revision }))),
  };
}

const section = (title: string, lines: string[]) => (lines.length > 0 ? [`# ${title}`, ...lines, ""] : []);
const folderOf = (image: string) => `images/${dnsLabel(image)}`;
// skopeo takes a tag or a digest, and not both.
const withoutTag = (image: string) => image.replace(/:[^/:@]+@/, "@");

/** `dir:` keeps an image's manifest as it is, and so its digest. */
function copyCommands({ images, wheels, models }: Inventory): Record<"fetch" | "load", string[]> {
  const copy = ["skopeo", "copy", "--all", "--preserve-digests"];
  const mirrored = images.filter(({ source, target }) => source !== target);
  const download = [
    "pip",
    "download",
    "--no-deps",
    "--require-hashes",
    "--python-version=3.12",
    "--platform=manylinux_2_28_x86_64",
  ];
  const fromHub = models.filter(({ model }) => placeOf(model) === "hub");
  const fetchWheel = (wheel: Wheel) =>
    `${shellLine("echo", requirementOf(wheel))} | ${shellLine(...download, "--dest=wheels", "--requirement=/dev/stdin")}`;
  return {
    fetch: [
      ...section("Images", [
        ...(mirrored.length > 0 ? ["mkdir -p images"] : []),
        ...mirrored.map(({ source }) =>
          shellLine(...copy, `docker://${withoutTag(source)}`, `dir:${folderOf(source)}`),
        ),
      ]),
      ...section("Wheels, for registry.pythonIndex", wheels.map(fetchWheel)),
      ...section(
        "Models, for a store, a share or a mirror of the Hub",
        fromHub.map(({ model, revision = "main" }) =>
          shellLine("hf", "download", model, `--revision=${revision}`, `--local-dir=weights/${model}`),
        ),
      ),
    ],
    load: section(
      "Images",
      mirrored.map(({ source, target }) =>
        shellLine(...copy, `dir:${folderOf(source)}`, `docker://${withoutTag(target)}`),
      ),
    ),
  };
}

function formatInventory(inventory: Inventory, hasMirror: boolean): string[] {
  const { images, wheels, models } = inventory;
  const list = (title: string, items: string[]) =>
    items.length > 0 ? [title, ...items.map((each) => `  ${each}`), ""] : [];
  const { fetch, load } = copyCommands(inventory);
  return [
    ...list(
      "Images",
      images.map(({ source, target }) => (source === target ? source : `${source} → ${target}`)),
    ),
    ...list(
      "Wheels",
      wheels.map(({ name, version }) => `${name} ${version}`),
    ),
    ...list(
      "Models",
      models.map(({ model, revision }) => (revision ? `${model} at ${revision}` : model)),
    ),
    ...list("On a connected machine (--script fetch)", fetch.filter(Boolean)),
    ...list("Inside the site, from the same folder (--script load)", load.filter(Boolean)),
    ...(hasMirror ? [] : ["Set registry.mirror to get the commands that copy the images."]),
  ];
}

/** The list is how a user mends what `offline` refuses, and a site's secrets are set only inside it. */
const isMendedLater = (rule: string) => rule.startsWith("offline-") || rule === "missing-secret";

export const command = new Command("images")
  .description("list the images, wheels and models that a stack pulls, with the commands that copy them")
  .argument("[file]", fileHelp)
  .option("--json", "print the list as JSON")
  .addOption(
    new Option("--script <half>", "print only the commands, for a shell").choices(["fetch", "load"]).conflicts("json"),
  )
  .action((file: string | undefined, { json, script }: { json?: boolean; script?: "fetch" | "load" }) => {
    const spec = loadFile(requireStackFile(file));
    const plan = planStack(spec);
    const errors = plan.findings.filter(({ level, rule }) => level === "error" && !isMendedLater(rule));
    for (const finding of errors) console.error(formatFinding(finding));
    if (errors.length > 0) return void (process.exitCode = 1);
    const inventory = inventoryOf(spec, plan);
    if (json) return console.log(JSON.stringify(inventory, null, 2));
    const hasMirror = spec.settings.registry.mirror !== undefined;
    const lines = script ? ["set -e", ...copyCommands(inventory)[script]] : formatInventory(inventory, hasMirror);
    console.log(printable(lines.join("\n").trimEnd()));
  });
