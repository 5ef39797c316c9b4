import { nodeAddress, serviceRange } from "./addresses.ts";
import { daemon, untilSuccess } from "./daemon.ts";

export async function startControlPlane(): Promise<void> {
  // Not etcd's usual ports, so that a client with default settings never finds the cluster's own store.
  const store = "http://127.0.0.1:12379";
  daemon("etcd", {
    "data-dir": "etcd",
    "listen-client-urls": store,
    "advertise-client-urls": store,
    "listen-peer-urls": "http://127.0.0.1:12380",
    "unsafe-no-fsync": true,
    "log-level": "warn",
  });
  daemon("kube-apiserver", {
    "etcd-servers": store,
    "advertise-address": nodeAddress,
    "service-cluster-ip-range": serviceRange,
    "tls-cert-file": "server.crt",
    "tls-private-key-file": "server.key",
    "client-ca-file": "ca.crt",
    "kubelet-client-certificate": "admin.crt",
    "kubelet-client-key": "admin.key",
    "kubelet-preferred-address-types": "InternalIP",
    "service-account-key-file": "service-accounts.key",
    "service-account-signing-key-file": "service-accounts.key",
    "service-account-issuer": "https://kubernetes.default.svc",
    "authorization-mode": "RBAC",
    "allow-privileged": true,
    "proxy-client-cert-file": "aggregator.crt",
    "proxy-client-key-file": "aggregator.key",
    "requestheader-client-ca-file": "aggregator.crt",
    "requestheader-allowed-names": "aggregator",
    "requestheader-username-headers": "X-Remote-User",
    "requestheader-group-headers": "X-Remote-Group",
    "requestheader-extra-headers-prefix": "X-Remote-Extra-",
    // For small-requests.yaml.
    "feature-gates": "MutatingAdmissionPolicy=true",
    "runtime-config": "admissionregistration.k8s.io/v1beta1=true",
  });
  await untilSuccess(["kubectl", "get", "--raw=/readyz"]);

  const client = {
    kubeconfig: "kubeconfig",
    "leader-elect": false,
    "secure-port": 0,
    "kube-api-qps": 500,
    "kube-api-burst": 1000,
  };
  daemon("kube-scheduler", client);
  daemon("kube-controller-manager", {
    ...client,
    "service-account-private-key-file": "service-accounts.key",
    "root-ca-file": "ca.crt",
    "pvclaimbinder-sync-period": "2s",
    "flex-volume-plugin-dir": "/var/lib/kubelet/volume-plugins",
    // A busy machine is not a lost node.
    "node-monitor-grace-period": "10m",
  });
}
