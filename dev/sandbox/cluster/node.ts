import { resolve } from "node:path";
import { nodeAddress, clusterRange, serviceRange } from "./addresses.ts";
import { configFile, daemon } from "./daemon.ts";

export function startKubelet(address: string, settings: object = {}): void {
  const config = configFile("kubelet.json", {
    apiVersion: "kubelet.config.k8s.io/v1beta1",
    kind: "KubeletConfiguration",
    containerRuntimeEndpoint: "unix:///run/containerd/containerd.sock",
    cgroupDriver: "cgroupfs",
    failSwapOn: false,
    failCgroupV1: false,
    clusterDNS: [nodeAddress],
    clusterDomain: "cluster.local",
    resolvConf: "",
    tlsCertFile: resolve("server.crt"),
    tlsPrivateKeyFile: resolve("server.key"),
    authentication: { x509: { clientCAFile: resolve("ca.crt") }, webhook: { enabled: false } },
    authorization: { mode: "AlwaysAllow" },
    volumePluginDir: "/var/lib/kubelet/volume-plugins",
    maxPods: 250,
    kubeAPIQPS: 500,
    kubeAPIBurst: 1000,
    // The kubelet learns of advertised cards only when it reports its status.
    nodeStatusUpdateFrequency: "2s",
    containerLogMaxSize: "4Mi",
    containerLogMaxFiles: 2,
    // The disk is the user's, and how full it is says nothing about the pods.
    imageGCHighThresholdPercent: 100,
    evictionHard: { "nodefs.available": "0%", "imagefs.available": "0%" },
    ...settings,
  });
  daemon("kubelet", { config, kubeconfig: "kubeconfig", "node-ip": address });
}

export function startServiceProxy(): void {
  daemon("kube-proxy", {
    kubeconfig: "kubeconfig",
    "proxy-mode": "iptables",
    "cluster-cidr": clusterRange,
    "iptables-min-sync-period": "100ms",
    // Zero leaves the machine's own settings alone.
    "conntrack-max-per-core": 0,
    "conntrack-tcp-timeout-established": 0,
    "conntrack-tcp-timeout-close-wait": 0,
  });
}

export function startNetworkPolicy(): void {
  daemon("network-policy", { kubeconfig: "kubeconfig", "service-range": serviceRange });
}

export function startDns(): void {
  const corefile = `
    cluster.local:53 {
      bind ${nodeAddress}
      kubernetes cluster.local {
        kubeconfig kubeconfig sandbox
        pods insecure
      }
    }
    .:53 {
      bind ${nodeAddress}
      log
      template ANY ANY {
        rcode NXDOMAIN
      }
    }`;
  daemon("coredns", { conf: configFile("Corefile", corefile) });
}
