// Every sandbox has a network of its own, so all use the same addresses. init.sh and second-node.sh set them up.
export const nodeName = "node1";
export const nodeAddress = "10.244.0.1";
export const podRange = "10.244.0.0/24";
export const secondNode = { name: "node2", address: "10.244.1.1", podRange: "10.244.1.0/24" };
export const clusterRange = "10.244.0.0/16";
export const serviceRange = "10.96.0.0/16";
export const apiServiceAddress = "10.96.0.1";
export const hubPort = 8090;
export const hubUrl = `http://${nodeAddress}:${hubPort}`;
export const pythonIndexPort = 8091;
export const pythonIndexUrl = `http://${nodeAddress}:${pythonIndexPort}/simple`;
