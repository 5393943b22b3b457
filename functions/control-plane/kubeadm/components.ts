/** kubeadm's settings for the API server, the controller manager, the scheduler and etcd. */
import type { Document } from '../../../shared/core/documents.ts';
import { CONTROL_PLANE_GROUP } from '../../../shared/core/names.ts';
import { QUOTA_ARGUMENT } from '../../../shared/spec/defaults.ts';
import { etcdQuota } from '../../../shared/spec/etcd-quota.ts';
import { componentArguments, LOG_FOLDER } from '../../../shared/spec/node-files/component-arguments.ts';
import { argumentList, NODE_FILES, onNode } from '../../../shared/spec/node-files/format.ts';
import { nodeSettingsOf } from '../../../shared/spec/nodes.ts';
import type { Arguments } from '../../../shared/spec/schema/node-fields.ts';
import type { Spec } from '../../../shared/spec/spec.ts';

/** In the certificate folder, which the API server's pod mounts already. */
export const ENCRYPTION_FILE = 'pki/encryption.json';

export function componentConfig(spec: Spec, etcdVersion: string): Document {
  const { apiServer, etcd } = spec.components;
  const named = componentArguments(spec);
  const { featureGates = {} } = nodeSettingsOf(spec, { role: 'control-plane', group: CONTROL_PLANE_GROUP });
  const pairs = Object.entries(featureGates).map(([gate, isOn]) => `${gate}=${isOn}`);
  const gates = { 'feature-gates': pairs.join() || null };
  const settings = onNode(NODE_FILES.apiServer);
  return {
    apiServer: {
      certSANs: apiServer?.extraSans,
      extraArgs: podArguments({ ...named.apiServer, ...fixedApiServerArguments(spec), ...gates }),
      extraVolumes: [
        { name: 'muster-settings', hostPath: settings, mountPath: settings, readOnly: true, pathType: 'Directory' },
        { name: 'muster-logs', hostPath: LOG_FOLDER, mountPath: LOG_FOLDER, pathType: 'DirectoryOrCreate' },
      ],
    },
    controllerManager: { extraArgs: podArguments({ ...named.controllerManager, ...gates }) },
    scheduler: { extraArgs: podArguments({ ...named.scheduler, ...gates }) },
    etcd: {
      local: {
        imageTag: `${etcdVersion}-0`,
        extraArgs: podArguments({ ...etcd?.extraArgs, [QUOTA_ARGUMENT]: etcdQuota(spec) }),
      },
    },
  };
}

function fixedApiServerArguments(spec: Spec): Arguments {
  return {
    'encryption-provider-config': `/etc/kubernetes/${ENCRYPTION_FILE}`,
    'kubelet-certificate-authority': '/etc/kubernetes/pki/ca.crt',
    'service-account-issuer': spec.serviceAccountIssuer,
  };
}

/** The kubelet expands `$(NAME)` in a pod's command, and reads `$$` as one dollar sign. */
function podArguments(named: Arguments): Document[] {
  return argumentList(named).map(({ name, value }) => ({ name, value: value.replaceAll('$', () => '$$') }));
}
