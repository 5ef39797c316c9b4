// The endpoint of release f139e97, for the test of an upgrade from it. Only Debian's experimental suite has that HAProxy,
// which runs on the libraries and the loader of unstable.
import { debianPackages } from "./tools/debian.ts";

export const haproxyImage = "docker.io/library/haproxy:3.4.6-alpine";

const libraries = ["libc6", "libgcc-s1", "libstdc++6", "libcrypt1", "libssl3t64", "libzstd1", "zlib1g"];
const own = ["libjemalloc2", "libopentracing-c-wrapper0t64", "libopentracing1", "liblua5.4-0", "libpcre2-8-0"];

/** The root under which it is unpacked. */
export const haproxyRoot = (): Promise<string> =>
  debianPackages("haproxy-3.4", ["haproxy/experimental", ...libraries, ...own], {
    suites: ["unstable", "experimental"],
  });

export function haproxyCommand(root: string): string[] {
  const folder = `${root}/usr/lib/x86_64-linux-gnu`;
  return [`${folder}/ld-linux-x86-64.so.2`, "--library-path", folder, `${root}/usr/sbin/haproxy`];
}
