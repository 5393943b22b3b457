/** What kubeadm is told of the API server, the controller manager, the scheduler and etcd. */
import { argumentList, NODE_FILES, onNode } from '../../shared/join/kubeadm.ts';
import { CIPHER_SUITES } from '../../shared/join/kubelet-defaults.ts';
import { CONTROL_PLANE_GROUP } from '../../shared/names.ts';
import { etcdQuota, QUOTA_ARGUMENT } from '../../shared/spec/etcd-quota.ts';
import type { Arguments } from '../../shared/spec/node-fields.ts';
import { nodeSettingsOf } from '../../shared/spec/nodes.ts';
import type { Document, Spec } from '../../shared/spec/spec.ts';

/** In the certificate folder, which the API server's pod mounts already. */
export const ENCRYPTION_FILE = 'pki/encryption.json';

const LOG_FOLDER = '/var/log/kubernetes';

export function components(spec: Spec, etcdVersion: string): Document {
  const { apiServer, controllerManager, scheduler, etcd } = spec.components;
  const { featureGates = {} } = nodeSettingsOf(spec, { role: 'control-plane', group: CONTROL_PLANE_GROUP });
  const pairs = Object.entries(featureGates).map(([gate, isOn]) => `${gate}=${isOn}`);
  const gates = { 'feature-gates': pairs.join() || null };
  const settings = onNode(NODE_FILES.apiServer);
  return {
    apiServer: {
      certSANs: apiServer?.extraSans,
      extraArgs: podArguments({ ...apiServerArguments(spec), ...gates }),
      extraVolumes: [
        { name: 'muster-settings', hostPath: settings, mountPath: settings, readOnly: true, pathType: 'Directory' },
        { name: 'muster-logs', hostPath: LOG_FOLDER, mountPath: LOG_FOLDER, pathType: 'DirectoryOrCreate' },
      ],
    },
    controllerManager: { extraArgs: podArguments({ profiling: false, ...controllerManager?.extraArgs, ...gates }) },
    scheduler: { extraArgs: podArguments({ profiling: false, ...scheduler?.extraArgs, ...gates }) },
    etcd: {
      local: {
        imageTag: `${etcdVersion}-0`,
        extraArgs: podArguments({ ...etcd?.extraArgs, [QUOTA_ARGUMENT]: etcdQuota(spec) }),
      },
    },
  };
}

function apiServerArguments(spec: Spec): Arguments {
  const { extraArgs = {} } = spec.components.apiServer ?? {};
  const plugins = ['NodeRestriction', extraArgs['enable-admission-plugins'] ?? []].flat().join().split(',');
  return {
    'audit-log-path': `${LOG_FOLDER}/audit.log`,
    'audit-log-maxsize': 100,
    'audit-log-maxbackup': 10,
    'audit-log-maxage': 30,
    profiling: false,
    'tls-cipher-suites': CIPHER_SUITES.join(),
    // Once its address has left the `kubernetes` Service, it serves on until the nodes' proxies have followed.
    'shutdown-delay-duration': '5s',
    'shutdown-watch-termination-grace-period': '15s',
    ...extraArgs,
    ...oidcArguments(spec),
    'audit-policy-file': onNode(NODE_FILES.auditPolicy),
    'enable-admission-plugins': [...new Set(plugins.filter(Boolean))].join(),
    'encryption-provider-config': `/etc/kubernetes/${ENCRYPTION_FILE}`,
    'kubelet-certificate-authority': '/etc/kubernetes/pki/ca.crt',
    'service-account-issuer': spec.serviceAccountIssuer,
  };
}

function oidcArguments({ components: { apiServer } }: Spec): Arguments {
  if (!apiServer?.oidc) return {};
  const { oidc } = apiServer;
  return {
    'oidc-issuer-url': oidc.issuerUrl,
    'oidc-client-id': oidc.clientId,
    'oidc-username-claim': oidc.usernameClaim ?? null,
    'oidc-username-prefix': oidc.usernamePrefix ?? 'oidc:',
    'oidc-groups-claim': oidc.groupsClaim ?? null,
    'oidc-groups-prefix': oidc.groupsPrefix ?? 'oidc:',
    'oidc-required-claim': Object.entries(oidc.requiredClaims ?? {}).map(([claim, value]) => `${claim}=${value}`),
    'oidc-ca-file': oidc.certificateAuthority ? onNode(NODE_FILES.oidcAuthority) : null,
  };
}

/** The kubelet expands `$(NAME)` in a pod's command, and reads `$$` as one dollar sign. */
function podArguments(named: Arguments): Document[] {
  return argumentList(named).map(({ name, value }) => ({ name, value: value.replaceAll('$', () => '$$') }));
}
