// KEDA's two pods, after config/manager and config/metrics-server of github.com/kedacore/keda.
import { images } from "../../catalog/images.ts";
import { envList } from "../env.ts";
import { mirrored } from "../names.ts";
import type { Container, PodTemplate } from "../types/pods.ts";
import type { StackShape } from "../types/stack.ts";
import { type Folder, reserve, restrictedPod, scratch } from "./base.ts";
import { changePod } from "./patch.ts";

export const kedaNames = { operator: "keda-operator", metrics: "keda-metrics-apiserver" } as const;
export const kedaPorts = { operator: 9666, metrics: 6443 } as const;

export function kedaPods(stack: StackShape): Record<keyof typeof kedaNames, PodTemplate> {
  const { mirror } = stack.settings.registry;
  // The operator makes this Secret, and starts before it exists.
  const certificates = (optional: boolean): Folder => ({
    volume: { name: "certificates", secret: { secretName: "kedaorg-certs", optional } },
    path: "/certs",
    readOnly: true,
  });
  const pod = (app: string, folders: Folder[], main: Omit<Container, "name">) =>
    changePod(
      stack,
      restrictedPod(stack, {
        labels: { app },
        folders,
        main: {
          env: envList({ POD_NAMESPACE: { field: "metadata.namespace" }, WATCH_NAMESPACE: "" }),
          resources: reserve("100m", "100Mi", "1000Mi"),
          ...main,
        },
        spec: { serviceAccountName: kedaNames.operator, automountServiceAccountToken: true },
      }),
    );
  const probes = (port: number, scheme: string) => ({
    readinessProbe: { httpGet: { path: "/readyz", port, scheme }, periodSeconds: 2, timeoutSeconds: 5 },
    livenessProbe: {
      httpGet: { path: "/healthz", port, scheme },
      initialDelaySeconds: 25,
      timeoutSeconds: 5,
      failureThreshold: 6,
    },
  });
  return {
    operator: pod(kedaNames.operator, [certificates(true)], {
      image: mirrored(images.keda, mirror),
      command: ["/keda", "--leader-elect", "--enable-cert-rotation=true", "--enable-webhook-patching=false"],
      ...probes(8081, "HTTP"),
    }),
    metrics: pod(kedaNames.metrics, [certificates(false), scratch("tmp", "/tmp")], {
      image: mirrored(images.kedaMetrics, mirror),
      command: ["/keda-adapter", `--secure-port=${kedaPorts.metrics}`, "--cert-dir=/certs"],
      args: [
        ...["client-ca-file=/certs/ca.crt", "tls-cert-file=/certs/tls.crt", "tls-private-key-file=/certs/tls.key"],
        `metrics-service-address=${kedaNames.operator}.${stack.settings.autoscaler.namespace}.svc:${kedaPorts.operator}`,
      ].map((flag) => `--${flag}`),
      ...probes(kedaPorts.metrics, "HTTPS"),
    }),
  };
}
