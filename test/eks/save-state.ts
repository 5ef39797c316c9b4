// Writes the state that previews.test.ts holds new code to: npm run sandbox -- run -- node test/eks/save-state.ts
import { startAws } from "../../dev/sandbox/aws/index.ts";
import { advertiseCards } from "../../dev/sandbox/cards.ts";
import { savedStack, savedState } from "./saved-stack.ts";

const account = await startAws();
await advertiseCards("habana.ai/gaudi", 8);
const stack = await savedStack();
await stack.up();
await stack.saveState(savedState);
account.stop();
