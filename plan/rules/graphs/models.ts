import { error } from "../../../settings/finding.ts";
import { cacheFolder, filesFolder, homeFolder } from "../../engines/launch.ts";
import { isUnder } from "../../names.ts";
import { dynamoFolder } from "../../pods/dynamo-wheels.ts";
import { addsDynamo } from "../../pods/member.ts";
import { isVllmWorker } from "../../types/engines.ts";
import { firm, graphRule, roleRule, stackRule } from "../rule.ts";

const ownFolders = [homeFolder, cacheFolder.local, cacheFolder.shared, filesFolder, "/dev/shm"];

export const modelRules = [
  graphRule(
    "model-path",
    "A local path lies under no mount, so the pod would not have it.",
    function* ({ settings, path, roles, workloads }) {
      // A `pod` patch can add mounts, or put anything in their place.
      const patched = workloads
        .flatMap(({ template }) => template.spec.containers[0]?.volumeMounts ?? [])
        .flatMap((mount) => (typeof mount?.mountPath === "string" ? [mount.mountPath] : []));
      const mounts = patched.filter((each) => !ownFolders.includes(each));
      const paths = [
        [`${path}.model`, settings.model],
        ...Object.entries(settings.lora).map(([name, at]) => [`${path}.lora.${name}`, at]),
        ...Object.entries(settings.swapModels).map(([name, at]) => [`${path}.swapModels.${name}`, at]),
        ...roles.map((role) => [role.pathOf("calibrationFile"), role.settings.calibrationFile]),
      ];
      for (const [place = path, local] of paths) {
        if (local?.startsWith("/") && !mounts.some((folder) => isUnder(local, folder))) {
          yield error(
            place,
            `${local} lies under none of the graph's mounts, so the pod would not have it. Add its folder to mounts; if the image holds it, set allow: [model-path].`,
          );
        }
      }
    },
  ),
  firm(
    graphRule("mount-path", "A mount would hide one of Tandem's own folders.", function* (graph) {
      const { settings, path } = graph;
      const needed = addsDynamo(graph) ? [...ownFolders, dynamoFolder] : ownFolders;
      const hides = (folder: string) => needed.some((own) => isUnder(own, folder));
      for (const folder of Object.keys(settings.mounts).filter(hides)) {
        yield error(
          `${path}.mounts.${folder}`,
          `This would hide a folder that the pod needs (${needed.join(", ")}). Mount it elsewhere, as in /models.`,
        );
      }
    }),
  ),
  graphRule(
    "lora-source",
    "The engine cannot fetch an adapter from where it is said to be.",
    function* ({ settings, path, engine }) {
      for (const [name, at] of Object.entries(settings.lora).filter(([, each]) => !each.startsWith("/"))) {
        const address = at.includes("://");
        if (isVllmWorker(engine) && !address) {
          yield error(
            `${path}.lora.${name}`,
            "Dynamo loads adapters from a path or an s3:// address. Write one of those.",
          );
        } else if (engine.runsVllm && !engine.dynamo && address) {
          yield error(
            `${path}.lora.${name}`,
            "vLLM loads adapters from a path or a Hugging Face id. Write one of those.",
          );
        }
      }
    },
  ),
  roleRule(
    "root-folder",
    "A cache or home is under /root, which a non-root image cannot read.",
    function* ({ settings, pathOf }, graph) {
      const remedy = "Remove it: Tandem gives each pod a writable home, and cache keeps models.";
      for (const [name, value] of Object.entries(settings.env ?? {})) {
        if (/HOME$|CACHE/.test(name) && isUnder(value, "/root"))
          yield error(`${pathOf("env", name)}.${name}`, `Only root can read /root. ${remedy}`);
      }
      for (const folder of Object.keys(graph.settings.mounts).filter((each) => isUnder(each, "/root"))) {
        yield error(`${graph.path}.mounts.${folder}`, `Only root can read /root. ${remedy}`);
      }
    },
  ),
  firm(
    stackRule(
      "http-proxy",
      "The corporate proxy has two addresses, or a `caFile` holds no certificate.",
      function* ({ settings: { httpProxy }, authorities }) {
        if (httpProxy?.url && httpProxy.urlSecret)
          yield error("httpProxy.url", "The proxy has two addresses. Remove url or urlSecret.");
        for (const [key, text] of Object.entries(authorities)) {
          if (text === undefined || (text.includes("-----BEGIN CERTIFICATE-----") && !text.includes("PRIVATE KEY")))
            continue;
          yield error(
            `${key}.caFile`,
            "This file must hold PEM certificates and no private key. Export the authority's certificate as PEM.",
          );
        }
      },
    ),
  ),
];
