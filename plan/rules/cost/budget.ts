import { error, warning } from "../../../settings/finding.ts";
import { hoursPerMonth } from "../../cost/index.ts";
import { dollars } from "../../words.ts";
import { stackRule } from "../rule.ts";

const periods = [
  ["hourlyUsd", 1, "an hour"],
  ["monthlyUsd", hoursPerMonth, "a month"],
] as const;
// Sums of prices are not exact in binary, and a stack may cost exactly its budget.
const rounding = 1e-6;

export const costRules = [
  stackRule("budget", "The stack would cost more than its budget.", function* ({ settings: { budget }, cost }) {
    const [largest] = cost.lines.toSorted((a, b) => (b.hourlyUsd ?? 0) - (a.hourlyUsd ?? 0));
    for (const [key, hours, period] of periods) {
      const most = budget?.[key];
      if (most === undefined || !largest || cost.hourlyUsd * hours <= most + rounding) continue;
      yield error(
        `budget.${key}`,
        `This stack costs ${dollars(cost.hourlyUsd * hours)} ${period}, and its budget is ${dollars(most)}. The largest line is ${dollars((largest.hourlyUsd ?? 0) * hours)} (${largest.item}).\nUse fewer nodes, or raise budget.${key}.`,
      );
    }
  }),
  stackRule(
    "unpriced",
    "The stack has a budget, and something whose price is not known.",
    function* ({ settings, cost }) {
      for (const { item, hourlyUsd, pricePath } of settings.budget ? cost.lines : []) {
        if (hourlyUsd !== undefined) continue;
        yield warning(
          pricePath ?? "budget",
          `The budget leaves out a line that has no price (${item}).${pricePath ? ` Set ${pricePath}.` : ""}`,
        );
      }
    },
  ),
];
