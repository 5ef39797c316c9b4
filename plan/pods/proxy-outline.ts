import { images } from "../../catalog/images.ts";
import type { GraphShape } from "../types/graphs.ts";
import type { PodTemplate } from "../types/pods.ts";
import type { StackShape } from "../types/stack.ts";
import { restrictedPod } from "./base.ts";
import { changePod } from "./patch.ts";

/** The proxy's pod as far as the plan knows it: the defaults that it starts from, with the user's changes. */
export const proxyOutline = (stack: StackShape, { settings }: GraphShape): PodTemplate =>
  changePod(restrictedPod(stack, { labels: {}, main: { image: images.nginx } }), settings.proxy);
