// Command lines as people get them right and wrong, made from the flags that the real parsers list.
import * as fc from "fast-check";
import type { Flag } from "../../plan/args/table.ts";

const valuesOf: Record<Flag["kind"], string[]> = {
  text: ["a", "a b", "a=b", "/a.b", "-1"],
  integer: ["1", "8", "+1", "1_6", " 1", "-1", "1.0", "1k"],
  number: ["0.5", "1", "5e-1", ".5", "-0.5", "-1e3", "inf", "0,5"],
  size: ["1024", "8k", "8K", "1.5k", "1.5K", "8Ki", "auto"],
  length: ["1024", "8K", "auto", "AUTO", "-1", "8kb"],
  json: ["{}", " { } ", '{"a": 80m}', '{"a": NaN}', "{'a': 1}", "[]", "null", "3"],
  exit: ["a"],
};
const odd = ["", "None", "true", "-", "-x", "--"];

const spelling = (name: string) =>
  fc.oneof(
    { weight: 6, arbitrary: fc.constant(name) },
    fc.constant(name.replace(/(?<=\w)-/g, "_")),
    fc.integer({ min: 1, max: 9 }).map((cut) => name.slice(0, Math.max(3, name.length - cut))),
    fc.constantFrom(`${name}x`, name.slice(1), name.toUpperCase(), name.replace("--", "--no-")),
  );

function mention({ names, values, kind, choices }: Flag): fc.Arbitrary<readonly string[]> {
  const listed = kind === "json" ? [] : choices;
  const value = fc.oneof(
    { weight: 5, arbitrary: fc.constantFrom(...(listed.length > 0 ? listed : valuesOf[kind])) },
    fc.constantFrom(...odd, ...valuesOf[kind]),
  );
  const key = fc.constantFrom("a", "a.b_c", "a+", ...choices.slice(0, 4));
  return fc.tuple(fc.constantFrom(...names).chain(spelling), value, value, key).chain(([name, first, second, key]) => {
    const usual = values === "0" ? [[name]] : [[name, first], [`${name}=${first}`]];
    const dotted = kind === "json" ? [[`${name}.${key}`, first], [`${name}.${key}=${first}`], [`${name}.${key}`]] : [];
    return fc.oneof(
      { weight: 5, arbitrary: fc.constantFrom(...usual, ...dotted) },
      fc.constantFrom([name], [name, first], [name, first, second], [name + first], [`${name}=${first}`], [first]),
    );
  });
}

/** Flags of a rare form get as many turns as the hundreds of plain ones. */
export function seededArgs(flags: Flag[], count: number, seed: number): Promise<string[][]> {
  const formOf = ({ style, values, kind, names, choices }: Flag) =>
    [style, values, kind, choices.length > 0, names.some((name) => !name.startsWith("--"))].join();
  const forms = [...new Set(flags.map(formOf))].map((form) => flags.filter((flag) => formOf(flag) === form));
  const anyFlag = fc.oneof(fc.constantFrom(...flags), ...forms.map((alike) => fc.constantFrom(...alike)));
  const args = fc.array(anyFlag.chain(mention), { minLength: 1, maxLength: 2 }).map((mentions) => mentions.flat());
  return fc.sample(args, { seed, numRuns: count, plugins: [fc.unbiased()] });
}
