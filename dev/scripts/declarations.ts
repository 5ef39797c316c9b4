// Takes zod out of the package's declarations. Its own do not check under the tsconfig.json of `pulumi new typescript`.
// The schemas are no part of the package's interface, and the types that derive from them are written out.
import { globSync, readFileSync, writeFileSync } from "node:fs";
import ts from "typescript";

const mentionsZod = (text: string) => /\bz\.[a-zA-Z]|"zod[^"]*"/.test(text);
const declarations = globSync("dist/**/*.d.ts").filter((file) => mentionsZod(readFileSync(file, "utf8")));
const program = ts.createProgram(declarations, { module: ts.ModuleKind.NodeNext, strict: true, types: [] });
const checker = program.getTypeChecker();
const inFull = ts.TypeFormatFlags.NoTruncation | ts.TypeFormatFlags.InTypeAlias;

function withoutZod(statement: ts.Statement): string {
  if (!mentionsZod(statement.getText())) return statement.getFullText();
  if (!ts.isTypeAliasDeclaration(statement)) return "";
  const type = checker.typeToString(checker.getTypeAtLocation(statement.name), statement, inFull);
  return `\nexport type ${statement.name.text} = ${type};`;
}

for (const file of declarations) {
  const { statements } = program.getSourceFile(file) as ts.SourceFile;
  writeFileSync(file, `${statements.map(withoutZod).join("")}\nexport {};\n`);
}
