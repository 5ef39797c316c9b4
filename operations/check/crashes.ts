// Known faults of a node or an image, by the words that they leave in a pod's log or status.

const signs: [sign: RegExp, remedy: (pool: string) => string][] = [
  // oneCCL's ze_fd_manager.cpp.
  [
    /fill_device_fds.*open failed/,
    (pool) => `oneCCL stopped at a GPU that is not the pod's. Set ${pool}.otherGpus: true.`,
  ],
  [
    /init_device_fds.*opendir failed/,
    () => "oneCCL found no /dev/dri/by-path. Run the node's GPU plugin with -bypath=all.",
  ],
  // gaudi-container-runtime's netdevices.go.
  [
    /failed creating temporary link on host/,
    (pool) =>
      `Another pod holds the external ports of its Gaudi cards. Set ${pool}.scaleOutPorts: true, and keep frontends off these nodes with support.selector.`,
  ],
  // NIXL's status when UCX finds no transport or no peer.
  [
    /NIXL_ERR_BACKEND/,
    (pool) =>
      `NIXL could not use the network. RoCE needs a Multus network in ${pool}.rdma.networks; kvTransfer: host needs none.`,
  ],
  // Dynamo's encode_utils.py.
  [
    /NotImplementedError: Model not supported/,
    () => "Dynamo's encoder does not take this model. Remove the encode role from topology, and set multimodal: true.",
  ],
  [/PermissionError.*'\/root'/, () => "Its user cannot read /root. Leave that folder out of the image's PYTHONPATH."],
];

export const remediesFor = (text: string, pool: string): string[] =>
  signs.filter(([sign]) => sign.test(text)).map(([, remedy]) => remedy(`pools.${pool}`));
