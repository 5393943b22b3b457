import { execFileSync } from 'node:child_process';
import { exportJWK, generateKeyPair, SignJWT } from 'jose';
import { expect, it } from 'vitest';
import { parse } from 'yaml';
import { GATEWAY_ADDRESS } from '../../../../lab/machines/fabric.ts';
import { REGISTRY_PORT } from '../../../../lab/machines/registry.ts';
import { CIPHER_SUITES } from '../../../../shared/spec/node-files/kubelet-defaults.ts';
import { eventually } from '../../support/lab.ts';
import { prepareOutputs } from '../../support/workers.ts';

const HOSTILE = `'; touch /owned; "$(id)" $$ \`id\` \\ {{ ssm:x }} {{resolve:ssm:x}} \${HOME} é 🙂 \u2028`;
const HOSTILE_LINES = `${HOSTILE}\t\n---\nkind: x\n`;
const ISSUER = 'https://127.0.0.1:8443';

const SELF_SIGNED =
  '-x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=issuer -addext subjectAltName=IP:127.0.0.1';
const issuerPem = execFileSync('openssl', ['req', ...SELF_SIGNED.split(' '), '-keyout', '-'], {
  encoding: 'utf8',
  stdio: 'pipe',
});

// The machine loses its binaries to a mirror of its own, where the kubelet is damaged for the first attempt.
const SERVE_BINARIES = `
release=/mirror/release/$(cat /version 2>/dev/null || kubeadm version -o short | tee /version)/bin/linux/amd64
if [[ -d $release ]]; then
  ls /usr/local/bin >/installed-by-first-attempt
  truncate --size -1 $release/kubelet
else
  mkdir -p $release && cd $release
  mv /usr/local/bin/kube* .
  for program in kubeadm kubelet; do sha256sum $program >$program.sha256; done
  echo >>kubelet
  busybox httpd -f -p 127.0.0.1:8080 -h /mirror &
  until curl -sfo /dev/null http://127.0.0.1:8080/\${release#/mirror/}/kubelet.sha256; do sleep 0.1; done
fi`;

// Its containerd goes back into a package, in the snapshot of a repository whose newer package cannot be installed.
const UNINSTALL_CONTAINERD = `
[[ ! -e /repository ]] || exit 0
snapshot=/snapshots/20261215T000000Z
echo 'serial: 20261215' >/etc/cloud/build.info
mkdir -p /repository $snapshot /package/DEBIAN && cd $snapshot
dpkg --listfiles containerd | tar --create --no-recursion --files-from - 2>/dev/null | tar --extract --directory /package
dpkg --status containerd | grep -E '^(Package|Version|Architecture|Maintainer|Description):' | tee Packages >/package/DEBIAN/control
for script in postinst prerm postrm; do cp /var/lib/dpkg/info/containerd.$script /package/DEBIAN/$script; done
dpkg-deb -Znone --build /package containerd.deb
printf 'Filename: containerd.deb\\nSize: %s\\nSHA256: %s\\n' $(stat -c %s containerd.deb) $(sha256sum <containerd.deb | cut -c -64) >>Packages
sed 's/^Version:.*/Version: 99/' Packages >/repository/Packages
for folder in $snapshot /repository; do
  cd $folder
  printf 'Origin: Lab\\nDate: %s\\nSnapshots: file:/snapshots/@SNAPSHOTID@/\\nSHA256:\\n %s %s Packages\\n' "$(date -Ru)" $(sha256sum <Packages | cut -c -64) $(stat -c %s Packages) >Release
done
echo 'deb [trusted=yes] file:/repository ./' >/etc/apt/sources.list
systemctl stop containerd
dpkg --remove containerd >/dev/null`;

const note = (stage) => `echo "${stage} $MUSTER_INSTANCE_ID $(ls /etc/kubernetes | grep -cx kubelet.conf)" >>/stages`;

/** For a cluster with one control-plane node. */
export const NODE_SETTINGS = {
  imageRegistry: 'images.example',
  registryMirrors: { 'images.example': [`http://${GATEWAY_ADDRESS}:${REGISTRY_PORT}`] },
  featureGates: { ContextualLogging: false },
  kubelet: { maxPods: 50, staticPodURLHeader: { note: [HOSTILE_LINES] } },
  containerd: {
    plugins: {
      'io.containerd.grpc.v1.cri': { containerd: { runtimes: { runc: { pod_annotations: [HOSTILE_LINES] } } } },
    },
  },
  commands: {
    beforeJoin: [note('before'), `cat >/text <<'END'\n${HOSTILE_LINES}END`],
    afterJoin: [note('after')],
  },
  patches: { 'kube-scheduler': { metadata: { annotations: { note: HOSTILE_LINES } } } },
  etcd: { extraArgs: { 'snapshot-count': 12345 } },
  apiServer: {
    extraArgs: { 'service-node-port-range': '20000-20100' },
    extraSans: ['api.example.com'],
    auditPolicy: { rules: [{ level: 'Metadata', userGroups: ['oidc:staff'] }] },
    oidc: {
      issuerUrl: ISSUER,
      clientId: 'muster',
      groupsClaim: 'groups',
      requiredClaims: { note: HOSTILE.slice(0, -2) },
      certificateAuthority: issuerPem.slice(issuerPem.indexOf('-----BEGIN CERTIFICATE')),
    },
  },
  nodeGroups: {
    general: {
      minSize: 1,
      kubelet: { maxPods: 33, podPidsLimit: 4096 },
      kubeletExtraArgs: { 'system-reserved': 'cpu=100m' },
      featureGates: { ContextualLogging: true },
      patches: { kubeletconfiguration: [{ op: 'add', path: '/containerLogMaxFiles', value: 7 }] },
      artifactMirror: 'http://127.0.0.1:8080',
      commands: { beforeInstall: [SERVE_BINARIES, UNINSTALL_CONTAINERD] },
    },
  },
};

export function nodeSettings(lab, cluster) {
  const kubectl = (...args) => lab.run('kubectl', `--context=${cluster}`, ...args);
  const get = (...args) => lab.get(`--context=${cluster}`, ...args);
  const podOf = (name, id) => get('pod', '-n', 'kube-system', `${name}-${id}`);

  async function machines() {
    const { nodes } = await lab.settled(cluster);
    const [controlPlane, worker] = ['control-plane', 'general'].map(
      (name) => nodes.find(({ group }) => group === name).id,
    );
    return { controlPlane, worker };
  }

  it("reach each running kubelet, with its group's on top", async () => {
    const { controlPlane, worker } = await machines();
    const running = (id) =>
      eventually(
        async () => JSON.parse(await kubectl('get', '--raw', `/api/v1/nodes/${id}/proxy/configz`)).kubeletconfig,
      );

    expect(await running(controlPlane)).toMatchObject({
      maxPods: 50,
      containerLogMaxFiles: 5,
      featureGates: { ContextualLogging: false },
      kubeReserved: { cpu: expect.stringMatching(/^\d+m$/), memory: expect.stringMatching(/^\d+Mi$/) },
      podPidsLimit: 32_768,
      shutdownGracePeriod: '30s',
      tlsCipherSuites: CIPHER_SUITES,
    });
    expect(await running(worker)).not.toHaveProperty('kubeReserved');
    expect(await running(worker)).toMatchObject({
      podPidsLimit: 4096,
      maxPods: 33,
      containerLogMaxFiles: 7,
      featureGates: { ContextualLogging: true },
      systemReserved: { cpu: '100m' },
    });
  });

  it('start from a machine that cloud-init has booted, with containerd 2 and limits that suit pods', async () => {
    const { controlPlane } = await machines();
    const on = (script) => lab.onMachine(controlPlane, script);
    const files = '/etc/systemd/system/kubelet.service{,.d/*} /var/lib/kubelet/config.yaml';

    expect(JSON.parse(await on('cat /run/cloud-init/result.json')).v1).toEqual({
      datasource: expect.stringContaining('DataSourceNoCloud'),
      errors: [],
    });
    expect(await on('containerd --version')).toMatch(/ v?2\./);
    // The host bounds the hard limit. Without Muster's setting the soft one would be 1,024.
    const [soft, hard] = (await on("grep 'open files' /proc/$(pgrep -ox catatonit)/limits")).match(/\d+/g);
    expect(soft).toBe(hard);
    expect(Number(await on('sysctl -n fs.inotify.max_user_instances'))).toBeGreaterThanOrEqual(8192);
    expect(await on(`stat -c %a ${files}`)).toBe('600\n600\n600\n');
    expect(await on('apt-config dump Unattended-Upgrade::Package-Blacklist')).toContain('"containerd"');
    expect((await lab.try('kubectl', [`--context=${cluster}`, 'get', '--raw', '/debug/pprof/'])).stderr).toContain(
      'NotFound',
    );
  });

  it('arrive unchanged, whatever their text, and commands run on both sides of kubeadm', async () => {
    const { controlPlane, worker } = await machines();
    for (const id of [controlPlane, worker]) {
      const kubelet = await lab.onMachine(id, 'test ! -e /owned; cat /var/lib/kubelet/config.yaml');
      const containerd = await lab.onMachine(
        id,
        'journalctl --unit containerd --output cat | grep "starting cri plugin" | tail -1',
      );
      expect(parse(kubelet).staticPodURLHeader).toEqual({ note: [HOSTILE_LINES] });
      expect(containerd).toContain('touch /owned');
      expect(await lab.onMachine(id, 'cat /text')).toBe(HOSTILE_LINES);
      expect(await lab.onMachine(id, 'cat /stages')).toBe(`before ${id} 0\nafter ${id} 1\n`);
    }
    const scheduler = await eventually(() => podOf('kube-scheduler', controlPlane));
    expect(scheduler.metadata.annotations.note).toBe(HOSTILE_LINES);
  });

  it('reach the control plane, which runs from the private registry', async () => {
    const { controlPlane } = await machines();
    const served =
      'openssl s_client -connect 127.0.0.1:6443 </dev/null 2>/dev/null | openssl x509 -noout -ext subjectAltName';
    const service = await kubectl(
      'create',
      'service',
      'nodeport',
      'ranged',
      '--tcp=80',
      '--dry-run=server',
      '--node-port=20001',
    );

    expect(service).toContain('created');
    expect(await lab.onMachine(controlPlane, served)).toContain('DNS:api.example.com');
    expect(await lab.onMachine(controlPlane, 'pgrep -ax etcd')).toContain('--snapshot-count=12345');
    expect(await kubectl('get', '--raw', '/metrics')).toMatch(/feature_enabled\{name="ContextualLogging".*\} 0/);
    // A kubelet may mirror a static pod long after it has started it.
    await eventually(async () => {
      const { items } = await get('pods', '-n', 'kube-system');
      expect(items.flatMap(({ spec }) => spec.containers.map(({ image }) => image.split(':')[0]))).toEqual(
        expect.arrayContaining(
          ['kube-apiserver', 'etcd', 'kube-proxy', 'coredns/coredns'].map((name) => `images.example/${name}`),
        ),
      );
    });
    expect(await lab.onMachine(controlPlane, 'ctr --namespace k8s.io containers list')).toContain(
      'images.example/pause',
    );
  });

  it("let a person log in with an OIDC provider's token, which the audit policy records", async () => {
    const { controlPlane } = await machines();
    const { publicKey, privateKey } = await generateKeyPair('RS256');
    await lab.onMachine(
      controlPlane,
      `mkdir -p /issuer/.well-known && cd /issuer
echo '${JSON.stringify({ issuer: ISSUER, jwks_uri: `${ISSUER}/keys` })}' >.well-known/openid-configuration
echo '${JSON.stringify({ keys: [await exportJWK(publicKey)] })}' >keys
echo '${issuerPem}' >/issuer.pem
systemd-run --quiet --same-dir openssl s_server -quiet -WWW -accept 127.0.0.1:8443 -cert /issuer.pem`,
    );
    const claims = {
      iss: ISSUER,
      aud: 'muster',
      sub: 'ada',
      groups: ['staff'],
      ...NODE_SETTINGS.apiServer.oidc.requiredClaims,
    };
    const token = await new SignJWT(claims)
      .setProtectedHeader({ alg: 'RS256' })
      .setExpirationTime('1h')
      .sign(privateKey);
    const ask = `curl -fsS --cacert /etc/kubernetes/pki/ca.crt --connect-to ::127.0.0.1: -H 'Authorization: Bearer ${token}' https://kubernetes:6443/api`;

    await eventually(() => lab.onMachine(controlPlane, ask));

    await eventually(async () => {
      const log = await lab.onMachine(controlPlane, 'cat /var/log/kubernetes/audit.log');
      expect([
        ...new Set(
          log
            .trim()
            .split('\n')
            .map((line) => JSON.parse(line).user.username),
        ),
      ]).toEqual(['oidc:ada']);
    });
  });

  it('install a bare machine from mirrors, but nothing that fails its checksum', async () => {
    const { worker } = await machines();
    const prepared = await prepareOutputs(lab, worker);

    expect(
      prepared.map((output) =>
        output.match(/(?<=downloading http:\/\/127\S+\/)\w+$|^installing .*|.*checksum$|^recipient/gm),
      ),
    ).toEqual([
      ['installing containerd', 'kubeadm', 'kubelet', 'kubelet does not match its checksum'],
      ['recipient', 'kubelet'],
    ]);
    expect(await lab.onMachine(worker, 'cat /installed-by-first-attempt')).toBe('kubeadm\n');
  });
}
