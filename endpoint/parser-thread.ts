// The thread that parses large bodies. It answers each, in order, with the verdict and the same bytes.
import { parentPort } from "node:worker_threads";
import { parseBody } from "./requests/body.ts";

parentPort?.on("message", (bytes: ArrayBuffer) => {
  parentPort?.postMessage({ bytes, verdict: parseBody(Buffer.from(bytes)) }, [bytes]);
});
