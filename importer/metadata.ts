// The labels and annotations of a service's pods.
import type { z } from "zod";
import type { Tree } from "../settings/merge.ts";
import * as v from "../settings/values.ts";
import { leaveOut } from "./notes.ts";
import type { Service } from "./services.ts";

const forOperator = /^([\w.-]+\.)?(nvidia\.com|grove\.io|kai\.scheduler)\//;

export function readMetadata({ labels, annotations, note }: Service): Tree {
  const kept = (entries: Record<string, string>, value: z.ZodType) =>
    Object.fromEntries(
      Object.entries(entries).filter(([key, text]) => {
        const valid = v.labelKey.safeParse(key).success && value.safeParse(text).success;
        const why = forOperator.test(key)
          ? "only NVIDIA's operator and schedulers read it"
          : !valid && "Kubernetes would refuse it";
        if (why) leaveOut({ [key]: true }, note, why);
        return !why;
      }),
    );
  return { podLabels: kept(labels, v.labelValue), podAnnotations: kept(annotations, v.text) };
}
