// Tandem's own Kubernetes client, before an API server and a proxy on loopback.
import assert from "node:assert/strict";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer as createPlainServer } from "node:http";
import { createServer } from "node:https";
import { registerHooks } from "node:module";
import { connect } from "node:net";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { after, beforeEach, test } from "node:test";
import { stringify } from "yaml";
import { tlsFiles } from "../../components/discovery/certificates.ts";
import { apiOf, openerOf } from "../../operations/kubernetes/api.ts";
import { loadKubeconfig } from "../../operations/kubernetes/kubeconfig.ts";
import { proxyOf } from "../../operations/kubernetes/proxy.ts";

const root = mkdtempSync(join(tmpdir(), "tandem-kubeconfig-"));
const [serverFiles, clientFiles] = await Promise.all([tlsFiles("seed", ["api.test"]), tlsFiles("seed")]);
const authority = btoa(serverFiles["ca.crt"]);

async function listen(server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  after(() => server.close().closeAllConnections());
  return server.address().port;
}

/** Answers with what it was sent, and refuses the token `revoked-1`. */
function echo({ headers, socket }, response) {
  response.statusCode = headers.authorization === "Bearer revoked-1" ? 401 : 200;
  response.end(JSON.stringify({ ...headers, subject: socket.getPeerCertificate?.().subject?.CN }));
}
const tls = { cert: serverFiles["tls.crt"], key: serverFiles["tls.key"], ca: serverFiles["ca.crt"] };
const upgrades = [];
const apiServer = createServer({ ...tls, requestCert: true, rejectUnauthorized: false }, echo);
apiServer.on("upgrade", ({ headers }, socket) => {
  upgrades.push(headers.authorization);
  socket.end("HTTP/1.1 403 Forbidden\r\n\r\n");
});
const apiPort = await listen(apiServer);

/** Leads every tunnel to the API server, whatever name it was asked for. */
const tunnels = [];
const proxyPort = await listen(
  createPlainServer().on("connect", ({ url, headers }, client) => {
    tunnels.push([url, headers["proxy-authorization"]]);
    const server = connect(apiPort, "127.0.0.1", () => client.write("HTTP/1.1 200 OK\r\n\r\n"));
    for (const socket of [client, server]) socket.on("error", () => {}).unref();
    client.pipe(server).pipe(client);
  }),
);

let folder;
beforeEach(() => {
  folder = mkdtempSync(join(root, "case-"));
  tunnels.length = 0;
  for (const name of Object.keys(process.env)) if (/_proxy$/i.test(name)) delete process.env[name];
});
after(() => rmSync(root, { recursive: true }));

function writeKubeconfig(user, cluster = {}) {
  const file = join(folder, "config");
  const server = `https://127.0.0.1:${apiPort}`;
  const defaults = { server, "tls-server-name": "api.test", "certificate-authority-data": authority };
  const document = {
    clusters: [{ name: "lab", cluster: { ...defaults, ...cluster } }],
    users: [{ name: "me", user }],
    contexts: [{ name: "lab", context: { cluster: "lab", user: "me" } }],
    "current-context": "lab",
  };
  writeFileSync(file, stringify(document));
  return file;
}

/** A function that sends one request, and gives what the server saw of it. */
async function client(user, cluster = {}) {
  const config = await loadKubeconfig({ kubeconfig: writeKubeconfig(user, cluster) });
  const api = apiOf(config, config.getCurrentCluster().server);
  return async () => JSON.parse(await api("GET", "/api"));
}

/** A credential plugin beside the kubeconfig. It logs what it is told, and numbers the tokens that it gives. */
function plugin(status, settings = {}) {
  const script = `#!/bin/sh
echo "$KUBERNETES_EXEC_INFO" >>"$LOG"
printf '%s\\n' "$1" | sed "s/RUN/$(wc -l <"$LOG" | tr -d ' ')/"`;
  writeFileSync(join(folder, "plugin"), script, { mode: 0o755 });
  const apiVersion = "client.authentication.k8s.io/v1";
  const args = [JSON.stringify({ apiVersion, kind: "ExecCredential", status })];
  const env = [{ name: "LOG", value: join(folder, "runs") }];
  return { exec: { apiVersion, command: "./plugin", args, env, interactiveMode: "Never", ...settings } };
}
const pluginRuns = () => readFileSync(join(folder, "runs"), "utf8").trim().split("\n");

test("a request loads nothing of @kubernetes/client-node, and no library for proxies", async () => {
  const loaded = [];
  const hooks = registerHooks({ load: (url, context, next) => (loaded.push(url), next(url, context)) });
  const seen = await (await client({ token: "plain" }))();
  hooks.deregister();
  assert.equal(seen.authorization, "Bearer plain");
  assert.deepEqual(loaded, []);
});

test("requests, streams and WebSockets go through HTTPS_PROXY, with its password", async () => {
  process.env.HTTPS_PROXY = `http://me:secret@127.0.0.1:${proxyPort}`;
  const server = "https://api.test:6443";
  const config = await loadKubeconfig({ kubeconfig: writeKubeconfig({ token: "plain" }, { server }) });
  assert.equal(JSON.parse(await apiOf(config, server)("GET", "/api")).authorization, "Bearer plain");
  assert.equal((await openerOf(config, server)("/api")).resume().statusCode, 200);
  const { exec } = await import("../../operations/kubernetes/streams.ts");
  await assert.rejects(exec(config, "namespace", "pod", ["true"]), /403/);
  assert.deepEqual(upgrades, ["Bearer plain"]);
  assert.deepEqual(tunnels, Array(3).fill(["api.test:6443", `Basic ${btoa("me:secret")}`]));
});

test("NO_PROXY and loopback go past the proxy, and proxy-url wins over both", async () => {
  process.env.https_proxy = `127.0.0.1:${proxyPort}`;
  const tunnelsFor = async (cluster) => {
    await (
      await client({}, cluster)
    )();
    return tunnels.splice(0).length;
  };
  // This address leads to loopback, and the rules do not take it for loopback.
  const server = `https://0.0.0.0:${apiPort}`;
  assert.equal(await tunnelsFor({}), 0);
  assert.equal(await tunnelsFor({ server }), 1);
  process.env.no_proxy = "corp.test, 0.0.0.0/8";
  assert.equal(await tunnelsFor({ server }), 0);
  assert.equal(await tunnelsFor({ server, "proxy-url": `http://127.0.0.1:${proxyPort}` }), 1);
});

test("NO_PROXY is read as Go reads it", () => {
  const cases = [
    ["corp.test", ["corp.test", "api.corp.test", "API.Corp.test:6443"], ["acorp.test", "corp.test.other"]],
    [".corp.test", ["api.corp.test"], ["corp.test"]],
    ["*.CORP.test", ["api.corp.test"], ["corp.test"]],
    ["corp.test:443", ["corp.test"], ["corp.test:6443"]],
    ["10.0.0.0/8,fd00::/8", ["10.1.2.3:6443", "[fd00::1]"], ["11.0.0.1", "[fe00::1]", "ten.test"]],
    ["10.0.0.1:6443,[fd00::1]:6443,fd00::2", ["10.0.0.1:6443", "[fd00::1]:6443", "[fd00::2]"], ["10.0.0.1"]],
    ["0.0.1,10.0.0.0/,10.0.0.0/99", [], ["10.0.0.1"]],
    ["*", ["api.test", "10.0.0.1"], []],
    ["", ["localhost:6443", "127.0.0.2", "[::1]"], ["api.test"]],
  ];
  for (const [NO_PROXY, direct, proxied] of cases) {
    const isDirect = (host) => !proxyOf({ server: `https://${host}` }, { HTTPS_PROXY: "proxy.test", NO_PROXY });
    assert.deepEqual([...direct, ...proxied].filter(isDirect), direct, NO_PROXY);
  }
});

test("tokenFile is read beside the kubeconfig, and again once it is rotated", async () => {
  const ask = await client({ tokenFile: "token" });
  for (const token of ["first", "second"]) {
    writeFileSync(join(folder, "token"), `${token}\n`);
    assert.equal((await ask()).authorization, `Bearer ${token}`);
  }
});

test("a plugin that names no expiry runs once, for all requests and every reading of the kubeconfig", async () => {
  const user = plugin({ token: "token-RUN" });
  const [first, second] = [await client(user), await client(user)];
  const seen = [...(await Promise.all(Array.from({ length: 50 }, first))), await second()];
  assert.deepEqual([...new Set(seen.map(({ authorization }) => authorization))], ["Bearer token-1"]);
  assert.equal(pluginRuns().length, 1);
});

test("a plugin runs again when its token has expired", async () => {
  const ask = await client(plugin({ token: "token-RUN", expirationTimestamp: "2020-01-01T00:00:00Z" }));
  assert.deepEqual([(await ask()).authorization, (await ask()).authorization], ["Bearer token-1", "Bearer token-2"]);
});

test("a plugin runs once more when the server refuses its token", async () => {
  const ask = await client(plugin({ token: "revoked-RUN" }));
  for (const seen of await Promise.all(Array.from({ length: 20 }, ask)))
    assert.equal(seen.authorization, "Bearer revoked-2");
  assert.equal(pluginRuns().length, 2);
});

test("a plugin gets KUBERNETES_EXEC_INFO, with the cluster only if it asks", async () => {
  const extensions = [{ name: "client.authentication.k8s.io/exec", extension: { audience: "lab" } }];
  for (const provideClusterInfo of [false, true])
    await (
      await client(plugin({ token: "token" }, { provideClusterInfo }), { extensions })
    )();
  const cluster = {
    server: `https://127.0.0.1:${apiPort}`,
    "tls-server-name": "api.test",
    "certificate-authority-data": authority,
    config: { audience: "lab" },
  };
  const info = { kind: "ExecCredential", apiVersion: "client.authentication.k8s.io/v1" };
  assert.deepEqual(
    pluginRuns().map((line) => JSON.parse(line)),
    [
      { ...info, spec: { interactive: false } },
      { ...info, spec: { cluster, interactive: false } },
    ],
  );
});

test("a plugin that is missing, fails or prints something else is named, and its output is not", async () => {
  const refusal = async (settings) => {
    const config = await loadKubeconfig({ kubeconfig: writeKubeconfig(plugin({}, settings)) });
    return openerOf(config, config.getCurrentCluster().server)("/api").then(assert.fail, ({ message }) => message);
  };
  assert.match(await refusal({ command: "./absent", installHint: "Ask IT." }), /absent could not be started.* Ask IT/);
  assert.match(await refusal({ command: "false" }), /plugin false failed/);
  assert.match(await refusal({ args: ["hunter2"] }), /printed no ExecCredential with a token or a certificate\.$/);
});

test("a client certificate comes from files, from data or from a plugin", async () => {
  const { "tls.crt": certificate, "tls.key": key } = clientFiles;
  writeFileSync(join(folder, "me.crt"), certificate);
  writeFileSync(join(folder, "me.key"), key);
  for (const user of [
    { "client-certificate": "me.crt", "client-key": "me.key" },
    { "client-certificate-data": btoa(certificate), "client-key-data": btoa(key) },
    plugin({ clientCertificateData: certificate, clientKeyData: key }),
  ])
    assert.equal((await (await client(user))()).subject, "client");
});

test("a password, an OIDC token and impersonation are sent", async () => {
  const basic = await (await client({ username: "me", password: "pw", as: "ann", "as-groups": ["a", "b"] }))();
  const expected = { authorization: `Basic ${btoa("me:pw")}`, "impersonate-user": "ann", "impersonate-group": "a, b" };
  assert.partialDeepStrictEqual(basic, expected);
  const token = ["{}", '{"exp":9999999999}', ""].map((part) => Buffer.from(part).toString("base64url")).join(".");
  const oidc = await (await client({ "auth-provider": { name: "oidc", config: { "id-token": token } } }))();
  assert.equal(oidc.authorization, `Bearer ${token}`);
});

test("no token goes to a server that the authority did not sign, or over plain HTTP", async () => {
  const other = btoa((await tlsFiles("other"))["ca.crt"]);
  const kubeconfig = writeKubeconfig({ token: "plain" }, { "certificate-authority-data": other });
  const config = await loadKubeconfig({ kubeconfig });
  await assert.rejects(openerOf(config, config.getCurrentCluster().server)("/api"), /certificate/);
  const server = `http://127.0.0.1:${await listen(createPlainServer(echo))}`;
  assert.equal((await (await client({ token: "plain" }, { server }))()).authorization, undefined);
});

test("of a list of files, absent and empty ones are passed over, and the first entry of a name counts", async () => {
  const [first, empty] = [join(folder, "first"), join(folder, "empty")];
  writeFileSync(first, "\uFEFFusers:\r\n- name: me\r\n  user: { token: first }\r\nclusters: null\r\n");
  writeFileSync(empty, "");
  const kubeconfig = [join(folder, "absent"), empty, first, writeKubeconfig({ token: "second" })].join(delimiter);
  const { currentContext, user } = await loadKubeconfig({ kubeconfig });
  assert.deepEqual([currentContext, user.token], ["lab", "first"]);
});

test("a broken kubeconfig is refused without being quoted", async () => {
  await assert.rejects(loadKubeconfig({ kubeconfig: "token: [hunter2\nusers: {" }), /^[^2]*is not YAML[^2]*$/);
  const kubeconfig = writeKubeconfig({ token: ["hunter2"] });
  await assert.rejects(loadKubeconfig({ kubeconfig }), /^[^2]*wrong type at users\.0\.user\.token[^2]*$/);
});
