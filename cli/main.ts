import { Command } from "commander";
import { version } from "../operations/version.ts";
import { printable } from "../settings/finding.ts";
import { UserError } from "../settings/user-error.ts";

// Only the command that was asked for is loaded, so that `plan` never waits for Pulumi's SDK.
const commands: Record<string, () => Promise<{ command: Command }>> = {
  plan: () => import("./plan.ts"),
  render: () => import("./render.ts"),
  import: () => import("./import.ts"),
  diff: () => import("./diff.ts"),
  suggest: () => import("./suggest.ts"),
  pin: () => import("./pin.ts"),
  images: () => import("./images.ts"),
  init: () => import("./init.ts"),
  status: () => import("./status.ts"),
  logs: () => import("./logs.ts"),
  chat: () => import("./chat.ts"),
  usage: () => import("./usage.ts"),
  environments: () => import("./environments.ts"),
  rehearse: () => import("./rehearse.ts"),
  check: () => import("./check.ts"),
  bench: () => import("./bench.ts"),
  try: () => import("./try.ts"),
  reap: () => import("./reap.ts"),
};

const program = new Command("tandem").description(
  "Plans, imports and watches Tandem stacks. Preview, up and destroy are pulumi's.",
);
program.version(version);
const requested = Object.entries(commands).filter(([name]) => name === process.argv[2]);
// Help, and the hint for a mistyped name, need every command.
const needsAll = requested.length === 0 && !["--version", "-V"].includes(process.argv[2] ?? "");
const needed = needsAll ? Object.entries(commands) : requested;
for (const [, load] of needed) {
  const { command } = await load();
  program.addCommand(command);
}

// A reader such as `head` may leave early.
process.stdout.on("error", (error: NodeJS.ErrnoException) => process.exit(error.code === "EPIPE" ? 0 : 1));
try {
  await program.parseAsync();
} catch (error) {
  if (!(error instanceof UserError)) throw error;
  console.error(`error: ${printable(error.message)}`);
  process.exitCode = 1;
}
