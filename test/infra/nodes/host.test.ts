/** The steps of `prepare` that the lab's machines cannot take, since they share their host's kernel and have etcd. */
import { execFileSync, spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';

/** The only real programs within a script's reach. */
const REAL = [
  'bash',
  'cp',
  'grep',
  'gzip',
  'install',
  'mkdir',
  'readlink',
  'rm',
  'sed',
  'sha256sum',
  'sort',
  'stat',
  'tail',
  'tar',
  'timeout',
  'wc',
];
const PATHS = execFileSync('bash', ['-c', `type -P ${REAL.join(' ')}`], { encoding: 'utf8' }).split('\n');
const SCRIPTS = [
  'packages.sh',
  'host.sh',
  'host-ports.sh',
  'programs.sh',
  'reserve.sh',
  'devices.sh',
  'volumes.sh',
].map((name) => new URL(`../../../infra/node/${name}`, import.meta.url));

/** A folder that stands for a machine's root. Its programs note that they were called, and then run their body. */
function aMachine(files, programs = {}) {
  const root = mkdtempSync(join(tmpdir(), 'muster-'));
  onTestFinished(() => rmSync(root, { recursive: true }));
  const read = (path) => readFileSync(join(root, path), 'utf8');
  function write(path, content) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), content, { mode: 0o755 });
  }
  for (const [path, content] of Object.entries({ calls: '', 'usr/local/bin/.keep': '', ...files }))
    write(path, content);
  for (const [name, body] of Object.entries({ systemctl: '', ...programs })) {
    write(`bin/${name}`, `#!${PATHS[0]}\necho "${name} $*" >>${root}/calls\n${body}\n`);
  }
  for (const [index, name] of REAL.entries()) symlinkSync(PATHS[index], join(root, 'bin', name));

  function run(step) {
    const script = SCRIPTS.map((file) => readFileSync(file, 'utf8'))
      .join('\n')
      .replace(/(?<=[ <>"])\/(etc\/|proc\/|sys\/|usr\/|dev\/(disk|\{))/g, `${root}$&`);
    const env = {
      PATH: join(root, 'bin'),
      STATE: root,
      SETTINGS: join(root, 'etc/muster'),
      KUBERNETES_VERSION: '1.34.3',
      ARTIFACT_MIRROR: 'mirror',
      ETCD_VERSION: '3.6.5',
      ETCD_MIRROR: 'mirror',
      ECR_PROVIDER: 'mirror',
    };
    const whole = `set -euo pipefail\nrefuse() { echo "$*"; exit 1; }\n${script}\n${step}`;
    const { status, stdout, stderr } = spawnSync(PATHS[0], ['--norc', '-c', whole], {
      cwd: root,
      env,
      encoding: 'utf8',
    });
    return { status, output: stdout + stderr, calls: read('calls').split('\n').slice(0, -1) };
  }
  return { root, read, write, run, has: (path) => existsSync(join(root, path)) };
}

describe('apt', () => {
  it("stays in the script's process group, which is what the deadline stops", () => {
    const group = 'read -r _ _ _ _ group _ </proc/self/stat; echo "$group"';

    const [script, apt] = aMachine({}, { 'apt-get': group }).run(`${group}; apt_get 0 update`).output.split('\n');

    expect([script, apt]).toEqual([expect.stringMatching(/^\d+$/), script]);
  });
});

describe('the host', () => {
  const SWAPPING = { 'proc/swaps': 'Filename\n/swap.img\n', 'etc/fstab': 'a / ext4 rw\n/swap.img none swap sw\n' };

  it('gets its modules and sysctls, now and at every boot, also from a kernel with no bridge filter', () => {
    const machine = aMachine({ 'proc/filesystems': 'ext4\n' }, { modprobe: '[[ $* == overlay ]]', sysctl: '' });

    const { status, calls } = machine.run('set_up_kernel');

    expect(status).toBe(0);
    expect(calls.filter((call) => !call.startsWith('sysctl -n'))).toEqual([
      'modprobe overlay',
      'modprobe -q br_netfilter',
      expect.stringMatching(/^sysctl .*90-muster.conf$/),
    ]);
    expect(machine.read('etc/modules-load.d/muster.conf')).toBe('overlay\nbr_netfilter\n');
    expect(machine.read('etc/sysctl.d/90-muster.conf')).toContain('net.ipv4.ip_forward = 1\n');
  });

  it('gets higher limits for inotify, and keeps one that is higher still', () => {
    const sysctl = 'case $2 in *instances) echo 128 ;; *watches) echo 1048576 ;; esac';
    const machine = aMachine({ 'proc/filesystems': 'overlay\n' }, { modprobe: '', sysctl });

    expect(machine.run('set_up_kernel').status).toBe(0);
    expect(machine.read('etc/sysctl.d/90-muster.conf')).toContain(
      'fs.inotify.max_user_instances = 8192\nfs.inotify.max_user_watches = 1048576\n',
    );
  });

  it('gives containerd, and so every pod, a high limit of open files before it restarts', () => {
    const machine = aMachine({ 'etc/muster/containerd/config.toml': '' });

    const { calls } = machine.run('set_up_containerd');

    expect(machine.read('etc/systemd/system/containerd.service.d/10-muster.conf')).toContain('LimitNOFILE=1048576\n');
    expect([calls[0], calls.at(-1)]).toEqual(['systemctl daemon-reload', 'systemctl restart containerd']);
  });

  it('loses its swap for good', () => {
    const machine = aMachine(SWAPPING, { swapoff: '' });

    expect(machine.run('turn_swap_off')).toMatchObject({
      status: 0,
      calls: ['swapoff -a', 'systemctl mask --quiet swap.target'],
    });
    expect(machine.read('etc/fstab')).toBe('a / ext4 rw\n#/swap.img none swap sw\n');
  });

  it('keeps its swap where the kubelet is set to bear it', () => {
    const machine = aMachine({ ...SWAPPING, 'etc/muster/keep-swap': '' }, { swapoff: '' });

    expect(machine.run('turn_swap_off')).toMatchObject({ status: 0, calls: [] });
  });

  it.each([
    ['ufw', 'yes', ['ufw disable']],
    ['ufw', 'no', []],
    ['firewalld', 'no', ['systemctl disable --quiet --now firewalld']],
  ])('with %s, and ENABLED=%s for ufw, ends with no firewall', (program, enabled, calls) => {
    const machine = aMachine({ 'etc/ufw/ufw.conf': `ENABLED=${enabled}\n` }, { [program]: '' });

    expect(machine.run('turn_firewall_off')).toMatchObject({ status: 0, calls });
  });

  it("gets AppArmor's parser and service where the kernel has it", () => {
    const programs = { containerd: '', iptables: '', curl: '', 'apt-get': '' };
    const kernel = { 'sys/kernel/security/apparmor/profiles': '' };
    const machine = aMachine(kernel, { ...programs, systemctl: '[[ $1 != is-active ]]' });

    const { status, calls } = machine.run('install_packages; turn_apparmor_on');

    expect(status).toBe(0);
    expect(calls).toContainEqual(expect.stringMatching(/apt-get .* install apparmor$/));
    expect(calls.at(-1)).toBe('systemctl enable --quiet --now apparmor');
  });
});

describe('the container runtime', () => {
  const UBUNTU = { 'etc/cloud/build.info': 'build_name: server\nserial: 20261215.1\n' };

  function installation(files, apt = '') {
    const { status, output, calls } = aMachine(files, { iptables: '', curl: '', 'apt-get': apt }).run(
      'install_packages',
    );
    expect(status).toBe(0);
    expect(calls.at(-1)).toMatch(/(?<! -d) install containerd$/);
    return { output, snapshot: /APT::Snapshot=(\S+)/.exec(calls.at(-1))?.[1] };
  }

  it('is that of the day on which the image was built', () => {
    expect(installation(UBUNTU).snapshot).toBe('20261215T000000Z');
  });

  it.each(['update', '-d install'])("is the newest when the snapshot's %s fails, and the output says so", (step) => {
    expect(installation(UBUNTU, `[[ $* != *Snapshot*" ${step}"* ]]`)).toEqual({
      output: expect.stringContaining('20261215T000000Z cannot be had'),
      snapshot: undefined,
    });
  });

  it.each([
    ['github.com/containerd/containerd 1.7.28 ', 'needs containerd 2.0, and this image gives 1.7: set a newer'],
    ['github.com/containerd/containerd/v2 2.0.5~ds1 2.0.5~ds1-1', undefined],
    ['github.com/containerd/containerd/v2 v2.10.1 207ad711', undefined],
  ])('is refused only if Kubernetes needs a newer one than %s', (version, refusal) => {
    const machine = aMachine({ 'etc/muster/least-containerd': '2.0' }, { containerd: `echo containerd '${version}'` });

    expect(machine.run('check_containerd')).toMatchObject(
      refusal ? { status: 1, output: expect.stringContaining(refusal) } : { status: 0 },
    );
  });

  it('is the newest on an image that gives no day', () => {
    expect(installation({})).toEqual({ output: 'installing containerd\n', snapshot: undefined });
  });
});

describe('what is reserved', () => {
  it.each([
    [1, 2, 110, '60m', '343Mi'],
    [2, 8, 110, '70m', '607Mi'],
    [4, 16, 20, '80m', '475Mi'],
    [96, 768, 110, '310m', '1465Mi'],
  ])('of %d cores and %d GiB, for up to %d pods, is %s and %s', (cores, gibibytes, pods, cpu, memory) => {
    const machine = aMachine({
      'proc/cpuinfo': 'processor\t: 0\nmodel name\t: a processor\n\n'.repeat(cores),
      'proc/meminfo': `MemTotal:   ${gibibytes * 2 ** 20} kB\nMemFree:  1 kB\n`,
      'etc/muster/reserve-for-pods': `${pods}`,
      'etc/muster/patches/.keep': '',
    });

    expect(machine.run('reserve_resources').status).toBe(0);
    expect(JSON.parse(machine.read('etc/muster/patches/kubeletconfiguration-reserved+merge.json'))).toEqual({
      kubeReserved: { cpu, memory, 'ephemeral-storage': '1Gi' },
    });
  });
});

describe('an Arm machine', () => {
  const RELEASE = 'etcd-v3.6.5-linux-arm64';
  const PROGRAMS = {
    uname: 'echo aarch64',
    // biome-ignore lint/suspicious/noTemplateCurlyInString: expansions of the shell's
    curl: 'if [[ $* == *" -o "* ]]; then set -- "${@: -3}"; cp "$1" "$3"; else grep "" "${@: -1}"; fi',
  };
  const sumOf = (content) => createHash('sha256').update(content).digest('hex');

  const OF_ETCD = ['etcd', 'etcdctl', 'etcdutl'];

  function withEtcdRelease(sum) {
    const machine = aMachine(
      Object.fromEntries(OF_ETCD.map((name) => [`${RELEASE}/${name}`, `${name} for Arm`])),
      PROGRAMS,
    );
    const archive = execFileSync('tar', ['-czf', '-', RELEASE], { cwd: machine.root });
    const sums = [`${sumOf('')}  etcd-v3.6.5-linux-amd64.tar.gz`, `${sum ?? sumOf(archive)}  ${RELEASE}.tar.gz`];
    machine.write(`mirror/v3.6.5/${RELEASE}.tar.gz`, archive);
    machine.write('mirror/v3.6.5/SHA256SUMS', sums.join('\n'));
    return machine;
  }

  it("takes etcd's programs from its own release", () => {
    const machine = withEtcdRelease();

    expect(machine.run('set_up_etcd').status).toBe(0);
    for (const name of OF_ETCD) expect(machine.read(`usr/local/bin/${name}`)).toBe(`${name} for Arm`);
  });

  it('takes nothing from a release that fails its checksum', () => {
    const machine = withEtcdRelease(sumOf('another'));

    expect(machine.run('set_up_etcd')).toMatchObject({ status: 1, output: expect.stringContaining('checksum') });
    expect(machine.has('usr/local/bin/etcdutl')).toBe(false);
  });

  it('downloads its own ECR credential provider', () => {
    const path = 'mirror/linux/arm64/ecr-credential-provider-linux-arm64';
    const machine = aMachine({ [path]: 'provider', [`${path}.sha256`]: sumOf('provider') }, PROGRAMS);

    expect(machine.run('set_up_ecr_provider').status).toBe(0);
    expect(machine.read('usr/local/bin/ecr-credential-provider')).toBe('provider');
  });
});

describe("a pod's hostPort", () => {
  const CHAINED = 'etc/cni/net.d/cilium/portmap.conf';

  function setUp(files) {
    const machine = aMachine(files);
    machine.write('etc/muster/host-ports', join(machine.root, 'opt/cni/bin'));
    expect(machine.run('set_up_host_ports').status).toBe(0);
    return machine;
  }

  it.each([
    [{ 'usr/lib/cni/portmap': 'packaged' }, 'packaged'],
    [{ 'usr/lib/cni/portmap': 'packaged', 'opt/cni/bin/portmap': 'own' }, 'own'],
  ])('goes to portmap, which a machine with %j has beside the plugin of Cilium', (files, plugin) => {
    const machine = setUp(files);

    expect(machine.read('opt/cni/bin/portmap')).toBe(plugin);
    expect(JSON.parse(machine.read(CHAINED))).toEqual({ type: 'portmap', capabilities: { portMappings: true } });
  });

  it('is left alone on a machine without portmap, where no pod could start with it in the chain', () => {
    expect(setUp({}).has(CHAINED)).toBe(false);
  });

  it.each([
    ['exit 0', true],
    ['exit 100', false],
  ])('has its package installed with containerd, when apt-cache answers "%s": %s', (answer, isInstalled) => {
    const machine = aMachine({ 'etc/muster/host-ports': '' }, { 'apt-get': '', 'apt-cache': answer });

    const { status, calls } = machine.run('install_packages');

    expect([status, calls.at(-1).includes('containernetworking-plugins')]).toEqual([0, isInstalled]);
  });
});

describe('a further volume', () => {
  const NITRO = 'dev/disk/by-id/nvme-Amazon_Elastic_Block_Store_vol0abc';
  const UNIT = 'etc/systemd/system/data.mount';

  function withVolume(device, programs = {}) {
    const machine = aMachine(
      { [device]: '', 'etc/systemd/system/.keep': '' },
      {
        blkid: '[[ -s $2 ]] || exit 2',
        'mkfs.ext4': 'for device; do :; done; echo ext4 >"$device"',
        'systemd-escape': 'echo data.mount',
        systemctl: `[[ $1 != restart ]] || sed -n 's/^What=//p' ${UNIT} >mounted`,
        findmnt: '[[ -e mounted ]] && echo "$(<mounted)"',
        chown: '',
        chmod: '',
        journalctl: '',
        ...programs,
      },
    );
    machine.write('etc/muster/mounts', `/dev/sdf ${machine.root}/data\n`);
    return { ...machine, mount: () => machine.run('VOLUME_IDS=vol-0abc mount_volumes') };
  }

  it.each([NITRO, 'dev/xvdf'])('is found as %s, formatted once, and needed by containerd and the kubelet', (device) => {
    const { root, read, mount } = withVolume(device);
    expect(mount().status).toBe(0);
    rmSync(join(root, 'mounted'));
    const { status, calls } = mount();

    expect([status, read('mounted')]).toEqual([0, `${root}/${device}\n`]);
    expect(calls.filter((call) => call.startsWith('mkfs'))).toHaveLength(1);
    for (const service of ['containerd', 'kubelet']) {
      expect(read(`etc/systemd/system/${service}.service.d/10-muster-sdf.conf`)).toContain(
        `RequiresMountsFor=${root}/data`,
      );
    }
  });

  it.each([
    [{ 'mkfs.ext4': 'exit 1' }, 'could not be formatted'],
    [{ systemctl: '[[ $1 != restart ]]' }, 'could not be mounted'],
  ])('ends the attempt with %j', (programs, message) => {
    expect(withVolume(NITRO, programs).mount()).toMatchObject({ status: 1, output: expect.stringContaining(message) });
  });
});
