// What the Pod Security Standards allow (kubernetes/pod-security-admission, policy/). Where releases differ, this is
// what every one since 1.30 allows, so that no cluster refuses a pod at the level that the plan names.

export const baseline = {
  capabilities: [
    ...["AUDIT_WRITE", "CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "KILL", "MKNOD", "NET_BIND_SERVICE"],
    ...["SETFCAP", "SETGID", "SETPCAP", "SETUID", "SYS_CHROOT"],
  ],
  /** Of seccomp and of AppArmor. */
  profiles: ["RuntimeDefault", "Localhost"],
  seLinuxTypes: ["container_t", "container_init_t", "container_kvm_t"],
  sysctls: [
    "kernel.shm_rmid_forced",
    ...["ip_local_port_range", "ip_local_reserved_ports", "ip_unprivileged_port_start", "ping_group_range"]
      .concat("tcp_syncookies", "tcp_fin_timeout", "tcp_keepalive_time", "tcp_keepalive_intvl", "tcp_keepalive_probes")
      .map((name) => `net.ipv4.${name}`),
  ],
};

export const restricted = {
  capabilities: ["NET_BIND_SERVICE"],
  // Every release that can mount an image by default admits that too.
  volumes: [
    "configMap",
    "csi",
    "downwardAPI",
    "emptyDir",
    "ephemeral",
    "image",
    "persistentVolumeClaim",
    "projected",
    "secret",
  ],
};
