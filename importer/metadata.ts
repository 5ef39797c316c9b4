// The labels and annotations of a service's pods.
import type { z } from "zod";
import type { Tree } from "../settings/merge.ts";
import * as v from "../settings/values.ts";
import { type Note, noteLeftOut } from "./notes.ts";
import type { Service } from "./services.ts";

const forOperator = /^([\w.-]+\.)?(nvidia\.com|grove\.io|kai\.scheduler)\//;

function usableEntries(entries: Record<string, string>, valueSchema: z.ZodType, note: Note): Record<string, string> {
  const usable: Record<string, string> = {};
  for (const [key, value] of Object.entries(entries)) {
    const isValid = v.labelKey.safeParse(key).success && valueSchema.safeParse(value).success;
    if (forOperator.test(key)) noteLeftOut([key], note, "only NVIDIA's operator and schedulers read it");
    else if (!isValid) noteLeftOut([key], note, "Kubernetes would refuse it");
    else usable[key] = value;
  }
  return usable;
}

export function readMetadata({ labels, annotations, note }: Service): Tree {
  return {
    podLabels: usableEntries(labels, v.labelValue, note),
    podAnnotations: usableEntries(annotations, v.text, note),
  };
}
