// Saves the state that a release leaves, for previews.test.ts to hold later code to:
// npm run sandbox -- run --no-keda -- node test/eks/save-state.ts COMMIT
import { startAws } from "../../dev/sandbox/aws/index.ts";
import { advertiseCards } from "../../dev/sandbox/cards.ts";
import { upWithRelease } from "../support/releases.ts";
import { savedStack } from "./saved-stack.ts";

const [commit] = process.argv.slice(2);
const account = await startAws();
try {
  await advertiseCards("habana.ai/gaudi", 8);
  const stack = await savedStack();
  await upWithRelease(stack, commit);
  await stack.saveState(`test/fixtures/aws-dl1.${commit}.state.json`);
} finally {
  account.stop();
}
