// Fits each card's efficiency to published runs: node dev/calibration/fit.ts RUNS.csv
// Prints the rows for catalog/accelerators.ts, and the error on each run when it is left out of the fit.
import { type AcceleratorName, accelerators, type Efficiency } from "../../catalog/accelerators.ts";
import { sum } from "../../plan/model/block.ts";
import { meanError, ratiosOf, readRuns, type Run } from "./runs.ts";

type Fitted = Map<AcceleratorName, Efficiency>;

// A card has few runs, so its constants are drawn weakly to these, and more strongly to those of its family.
const usual: Efficiency = { compute: 0.6, weights: 0.7, cache: 0.6, link: 0.6, layerMicroseconds: 100 };
const pull = { usual: 0.003, family: 0.01 };
// No kernel reaches a published rate.
const largestShare = 0.85;
const keys = Object.keys(usual) as (keyof Efficiency)[];

const distance = (a: Efficiency, b: Efficiency) => sum(keys.map((key) => Math.log(a[key] / b[key]) ** 2));

function loss(runs: Run[], fitted: Fitted, card: AcceleratorName, tried: Efficiency): number {
  const misses = runs.filter((run) => run.card === card).flatMap((run) => ratiosOf(run, tried));
  const kin = [...fitted].filter(([name]) => name !== card && accelerators[name].family === accelerators[card].family);
  return (
    sum(misses.map((ratio) => Math.log(ratio) ** 2)) +
    pull.usual * distance(tried, usual) +
    pull.family * sum(kin.map(([, other]) => distance(tried, other)))
  );
}

/** Tries each of a card's constants one step up and one step down. Returns `start` itself where no step helps. */
function improve(start: Efficiency, step: number, lossOf: (tried: Efficiency) => number): Efficiency {
  let best = start;
  let bestLoss = lossOf(start);
  for (const key of keys) {
    for (const factor of [step, 1 / step]) {
      const tried = { ...best, [key]: best[key] * factor };
      const isShare = key !== "layerMicroseconds";
      if (isShare && tried[key] > largestShare) continue;
      const triedLoss = lossOf(tried);
      if (triedLoss < bestLoss) {
        best = tried;
        bestLoss = triedLoss;
      }
    }
  }
  return best;
}

/** Coordinate descent: changes one constant at a time, and makes the step smaller whenever no card improves. */
function fit(runs: Run[], cards: AcceleratorName[]): Fitted {
  const fitted: Fitted = new Map(cards.map((card) => [card, usual]));
  let step = 1.2;
  while (step > 1.004) {
    let improved = false;
    for (const [card, start] of fitted) {
      const best = improve(start, step, (tried) => loss(runs, fitted, card, tried));
      fitted.set(card, best);
      if (best !== start) improved = true;
    }
    if (!improved) step = Math.sqrt(step);
  }
  return fitted;
}

const [file] = process.argv.slice(2);
if (!file) throw new Error("Name a CSV file of runs.");
const runs = readRuns(file);
const cards = [...new Set(runs.map(({ card }) => card))];
const percent = (ratios: number[]) => `${(100 * meanError(ratios)).toFixed(1)}%`;

for (const [card, efficiency] of fit(runs, cards)) {
  const family = cards.filter((each) => accelerators[each].family === accelerators[card].family);
  const own = runs.filter((run) => run.card === card);
  const heldOut = own.flatMap((run) => {
    const others = runs.filter((each) => each !== run);
    return ratiosOf(run, fit(others, family).get(card));
  });
  console.log(`${card}: { ${keys.map((key) => `${key}: ${Number(efficiency[key].toPrecision(2))}`).join(", ")} },`);
  console.log(
    `  // ${own.length} runs. Mean error ${percent(own.flatMap((run) => ratiosOf(run, efficiency)))}; held out ${percent(heldOut)}, of ratios ${heldOut.map((ratio) => ratio.toFixed(2)).join(" ")}`,
  );
}
