/** The published images that Tandem runs without being told to. Each is its maker's own, pinned by tag. */
export const images = {
  // etcd's primary registry (github.com/etcd-io/etcd/releases). No shell; etcd and etcdctl are in /usr/local/bin.
  etcd: "gcr.io/etcd-development/etcd:v3.6.14",
  // Docker Official Image (github.com/nats-io/nats-docker).
  nats: "docker.io/library/nats:2.14.2-alpine",
  // Docker Official Image (github.com/nginx/docker-nginx), stable branch.
  nginx: "docker.io/library/nginx:1.30.8-alpine",
  // KEDA's own (github.com/kedacore/keda, Makefile).
  keda: "ghcr.io/kedacore/keda:2.20.2",
  kedaMetrics: "ghcr.io/kedacore/keda-metrics-apiserver:2.20.2",
  // Docker Official Image (github.com/nodejs/docker-node).
  node: "docker.io/library/node:24.22.0-alpine",
  // The mocker has no image of its own. Dynamo's examples/backends/mocker/deploy/disagg.yaml runs it, and the
  // frontend, from the planner's image: distroless, uid 1000, with python3 in /opt/dynamo/venv/bin.
  mocker: "nvcr.io/nvidia/ai-dynamo/dynamo-planner:1.6.1",
  // nats-io/prometheus-nats-exporter, at the version that NATS' own chart pins.
  natsExporter: "docker.io/natsio/prometheus-nats-exporter:0.20.1",
  // rclone's own (github.com/rclone/rclone, Dockerfile): Alpine, with a static /usr/local/bin/rclone.
  rclone: "docker.io/rclone/rclone:1.73.5",
} as const;

/** Whether a host is one of the public services that images, wheels and models come from. */
export const isPublicHost = (host: string): boolean =>
  /(^|\.)(docker\.io|ghcr\.io|gcr\.io|quay\.io|nvcr\.io|k8s\.io|ecr\.aws|habana\.ai|pypi\.org|huggingface\.co|hf\.co|hf-mirror\.com)$/.test(
    host,
  );
