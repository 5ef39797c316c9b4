import { families } from "../../../catalog/families.ts";
import { error, warning } from "../../../settings/finding.ts";
import { suggestion } from "../../../settings/nearest.ts";
import { firm, graphRule, poolRule, stackRule } from "../rule.ts";

export const poolRules = [
  firm(
    poolRule(
      "pool-nodes",
      "A pool does not say which nodes are its own, or says it in two ways.",
      function* ({ settings, placement, cardsPerNode }, path, { namespace }) {
        const { nodes, borrow, selector } = settings;
        if (borrow && Array.isArray(nodes))
          yield error(
            `${path}.nodes`,
            "A borrowed pool's owner labels its nodes. Remove nodes, or make it their count.",
          );
        else if (borrow && !borrow.from && !selector)
          yield error(
            `${path}.borrow`,
            "This does not say whose pool it is. Set borrow.from to the owning stack's namespace, or set selector.",
          );
        else if (borrow?.from === namespace)
          yield error(
            `${path}.borrow.from`,
            "This is the stack's own namespace. Name the owner's, and give this stack another.",
          );
        else if (cardsPerNode > 0 && !placement.nodeSelector) {
          yield error(
            `${path}.nodes`,
            "This does not say which nodes hold the cards. List their names, as in nodes: [gaudi-01], or set selector.",
          );
        }
        if (borrow && cardsPerNode === 0)
          yield error(`${path}.borrow`, "A CPU pool has no cards to borrow. Remove borrow, and set selector.");
      },
    ),
  ),
  firm(
    stackRule("shared-node", "A node is named in two pools.", function* ({ pools }) {
      const owners = new Map<string, string>();
      for (const { name, nodesToLabel } of pools) {
        for (const node of nodesToLabel) {
          if (owners.has(node))
            yield error(
              `pools.${name}.nodes`,
              `Node ${node} is already in pool ${owners.get(node)}. Remove it from one, or choose one pool's nodes by selector.`,
            );
          owners.set(node, name);
        }
      }
    }),
  ),
  firm(
    poolRule("dra", "A pool asks for DRA where its cards have no driver.", function* ({ settings, accelerator }, path) {
      if (settings.allocation === "dra" && !families[accelerator.family].deviceClass) {
        yield error(`${path}.allocation`, `${accelerator.title} has no DRA driver. Remove allocation.`);
      }
    }),
  ),
  poolRule(
    "plugin-image",
    "An image is given for a plugin that the pool does not install.",
    function* ({ settings, plugins }, path) {
      const names = plugins.map(({ name }) => name);
      for (const name of Object.keys(settings.pluginImages).filter(
        (each) => names.length > 0 && !names.includes(each),
      )) {
        yield error(`${path}.pluginImages.${name}`, `This pool installs no plugin ${name}. ${suggestion(name, names)}`);
      }
    },
  ),
  graphRule("no-nodes", "A graph's pool has no nodes yet, so the graph is skipped.", function* ({ roles, path }) {
    const empty = roles.find(({ pool }) => pool.nodeCount === 0)?.pool;
    if (!empty) return;
    const first = empty.settings.hybrid ? "Join your servers with the script in the stack's outputs, then set" : "Set";
    yield warning(
      path,
      `Pool ${empty.name} has no nodes, so this graph is skipped and not verified. ${first} pools.${empty.name}.nodes and run up again.`,
    );
  }),
];
