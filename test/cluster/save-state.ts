// Saves the state that a release leaves, for stacks.test.ts to hold later code to:
// npm run sandbox -- run --no-keda -- node test/cluster/save-state.ts COMMIT
import { LiveStack } from "../support/live-stack.ts";
import { teamsStack, upWithRelease } from "../support/releases.ts";

const [commit] = process.argv.slice(2);
const stack = await LiveStack.create("teams", teamsStack);
await upWithRelease(stack, commit);
await stack.saveState(`test/fixtures/teams.${commit}.state.json`);
