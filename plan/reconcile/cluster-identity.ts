/** What tells one cluster from another. Its address does not, as that may move. */
export interface ClusterIdentity {
  /** A digest of its certificate authority. Rancher and minikube give all their clusters the same. */
  authority: string;
  /** The path in its server's URL, which is where Rancher names a cluster. */
  path?: string;
  /** Of the namespace kube-system, where the user may read that. It is the same by whichever way one gets there. */
  uid?: string;
}

export function isSameCluster(first: ClusterIdentity, current: ClusterIdentity): boolean {
  if (first.uid && current.uid) return first.uid === current.uid;
  return first.authority === current.authority && (first.path ?? current.path) === current.path;
}
