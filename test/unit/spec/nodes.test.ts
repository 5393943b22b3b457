import { describe, expect, it } from 'vitest';
import { stringify } from 'yaml';
import { parseConfig } from '../../../infra/config/read.ts';
import { CRI_PLUGIN } from '../../../shared/spec/defaults.ts';
import { aSpec } from '../a-spec.ts';

const read = (changes) =>
  parseConfig(stringify({ apiVersion: 'muster/v1', name: 'demo', kubernetesVersion: '1.34.3', ...changes }), 'c.yaml');

const inGroup = (general) => ({ nodeGroups: { general } });
const apiArgs = (extraArgs) => ({ apiServer: { extraArgs } });
const audit = (...rules) => ({ apiServer: { auditPolicy: { rules } } });
const oidc = (more) => ({ apiServer: { oidc: { issuerUrl: 'https://id.example', clientId: 'k8s', ...more } } });
const cri = (fields) => ({ containerd: { plugins: { [CRI_PLUGIN]: fields } } });
const etcdPatch = (etcd) => ({ patches: { etcd } });
const SECRETS = { resources: [{ resources: ['secrets'] }] };

describe('node settings', () => {
  it.each([
    [{ kubelet: { serverTLSBootstrap: false } }, /kubelet.serverTLSBootstrap is false; Muster approves/],
    [inGroup({ kubelet: { providerID: 'x' } }), /general.kubelet.providerID .* matches a Node/],
    [{ kubelet: { featureGates: {} } }, /use the setting featureGates/],
    [{ kubeletExtraArgs: { 'hostname-override': 'x' } }, /hostname-override .* matches a Node/],
    [{ kubeletExtraArgs: { hostname_override: 'x' } }, /name of an argument/],
    [{ kubeletExtraArgs: { '--v': 2 } }, /without the leading dashes/],
    [{ kubeletExtraArgs: { v: '2 --provider-id=x' } }, /does not quote/],
    [{ kubeletExtraArgs: { v: ['2', '"'] } }, /does not quote/],
    [{ featureGates: { RotateKubeletServerCertificate: false } }, /no serving certificate/],
    [apiArgs({ 'etcd-servers': 'https://other' }), /its own etcd/],
    [apiArgs({ 'service-account-issuer': 'https://other' }), /fixed at creation/],
    [apiArgs({ 'authorization-mode': 'RBAC' }), /keep Node and RBAC/],
    [apiArgs({ 'authorization-mode': ['Node,RBAC', 'AlwaysAllow'] }), /without AlwaysAllow/],
    [apiArgs({ 'disable-admission-plugins': 'LimitRanger,NodeRestriction' }), /leave it on/],
    [apiArgs({ 'oidc-issuer-url': 'https://x' }), /use apiServer.oidc/],
    [apiArgs({ v: '2\n3' }), /one line/],
    [{ controllerManager: { extraArgs: { 'cluster-signing-key-file': '/x' } } }, /authorities/],
    [{ scheduler: { extraArgs: { 'leader-elect': false } } }, /two control-plane nodes/],
    [{ etcd: { extraArgs: { 'force-new-cluster': true } } }, /etcd's membership/],
    [{ etcd: { extraArgs: { 'data-dir': '/data' } } }, /a recovery finds/],
    [{ etcd: { extraArgs: { 'quota-backend-bytes': 2 ** 32 + 1 } } }, /use a number from 67108864 to 4294967296/],
    [{ etcd: { extraArgs: { 'quota-backend-bytes': '1e9' } } }, /use a number from/],
    [audit({ level: 'RequestResponse' }), /rules.0.level .* would log the contents of Secrets/],
    [audit({ level: 'Metadata', verbs: ['get'], ...SECRETS }, { level: 'Request' }), /rules.1.level/],
    [audit({ level: 'Request', resources: [{ group: '' }] }), /rules.0.level/],
    [oidc({ groupsPrefix: 'system' }), /system:masters/],
    [oidc({ usernamePrefix: '-' }), /system:masters/],
    [oidc({ certificateAuthority: '-----BEGIN PRIVATE KEY-----\nAA\n-----END PRIVATE KEY-----' }), /no key/],
    [{ apiServer: { extraSans: ['a b'] } }, /DNS name/],
    [etcdPatch({ spec: { containers: [{ name: 'etcd', command: ['etcd'] }] } }), /containers.0.command .* extraArgs/],
    [etcdPatch([{ op: 'add', path: '/spec/containers/0/command/-', value: '--name=x' }]), /0.path .* extraArgs/],
    [etcdPatch({ spec: { hostNetwork: false } }), /machine's address/],
    [{ patches: { kubeletconfiguration: { registerNode: false } } }, /matches a Node/],
    [{ patches: { kubeletconfiguration: [{ op: 'remove', path: '/rotateCertificates' }] } }, /Muster approves/],
    [inGroup(etcdPatch({})), /general.patches.etcd does not run on workers/],
    [
      cri({ registry: { configs: { x: { auth: { password: 'hunter2' } } } } }),
      /registry is \["configs"\]; .* password/,
    ],
    [{ containerd: { disabled_plugins: [CRI_PLUGIN] } }, /needs the CRI plugin/],
    [{ registryMirrors: { '../x': [] } }, /name a registry/],
    [{ imageRegistry: 'x/$(id)' }, /write a registry/],
    [
      { imageRegistry: '111122223333.dkr.ecr.us-east-1.amazonaws.com/k8s', ecrCredentialProvider: { enabled: false } },
      /is in ECR/,
    ],
    [{ commands: { beforeJoin: ['a\0b'] } }, /commands.beforeJoin.0 holds a control character/],
    [{ kubelet: { a: { 'b\u0085': 1 } } }, /holds a control character/],
    [inGroup({ commands: { afterJoin: [`echo \${Token[TOKEN.7]}`] } }), /afterJoin.0 holds a value that only a deploy/],
    [inGroup({ commands: { afterJoin: ['é'.repeat(8000)] } }), /nodeGroups.general has 160\d\d bytes/],
    [inGroup({ taints: ['a:NoSchedule'], startupTaints: ['a=b:NoSchedule'] }), /repeats the taint a:NoSchedule/],
    [{ controlPlane: { startupTaints: [] } }, /controlPlane.startupTaints is not a setting/],
  ])('are refused with a remedy (%#)', (changes, message) => {
    expect(() => read(changes)).toThrow(message);
  });

  it.each([
    apiArgs({ 'authorization-mode': 'Node,RBAC,Webhook', 'disable-admission-plugins': 'LimitRanger', v: 2 }),
    audit({ level: 'Metadata', ...SECRETS }, { level: 'RequestResponse' }),
    audit({ level: 'Request', resources: [{ group: 'apps' }, { resources: ['pods'] }] }, { level: 'None' }),
    etcdPatch({
      spec: {
        containers: [
          { name: 'etcd', env: [] },
          { name: 'sidecar', command: ['run'] },
        ],
      },
    }),
    etcdPatch([{ op: 'add', path: '/spec/containers/0/resources/limits', value: {} }]),
    { apiServer: { extraSans: ['*.example.com', '10.0.0.1', '::1'] } },
  ])('that break no promise are accepted as they are (%#)', (changes) => {
    expect(read(changes)).toMatchObject(changes);
  });
});

describe("a group's hash", () => {
  const hashes = (changes) =>
    aSpec({ ...changes, nodeGroups: { general: {}, other: {}, ...changes.nodeGroups } }).groups.map(
      ({ nodeHash }) => nodeHash,
    );

  it.each([
    [{ commands: { beforeJoin: ['true'] } }, [true, true, true]],
    [{ imageRegistry: 'images.example' }, [true, true, true]],
    [{ ecrCredentialProvider: { enabled: false } }, [true, true, true]],
    [inGroup({ kubeletExtraArgs: { v: 2 } }), [false, true, false]],
    [{ controlPlane: { featureGates: { A: true } } }, [true, false, false]],
    [apiArgs({ v: 2 }), [true, false, false]],
    [etcdPatch({ metadata: { labels: { a: 'b' } } }), [true, false, false]],
    [
      { artifactMirror: 'https://m', ecrCredentialProvider: { enabled: true, mirror: 'https://m' } },
      [false, false, false],
    ],
    [
      inGroup({ joinDeadline: '1m', startupTaints: [{ key: 'a', effect: 'NoSchedule' }], kubelet: {} }),
      [false, false, false],
    ],
  ])('after %j has changed: %j', (changes, expected) => {
    expect(hashes(changes).map((hash, index) => hash !== hashes({})[index])).toEqual(expected);
  });
});
