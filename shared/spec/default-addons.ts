/** The charts and values of the add-ons that a cluster has unless they are switched off. */
import type { Document } from '../core/documents.ts';
import { merge } from '../core/documents.ts';
import { addonRequests } from './resource-requests.ts';
import type { DefaultAddon, DefaultAddonSettings } from './schema/default-addons.ts';
import type { ChartSpec, ResolvedSettings } from './spec.ts';
import { componentVersionsOf } from './versions/versions.ts';

/**
 * No chart's `kubeVersion` excludes a minor that Muster accepts, and each renders for them all: see
 * docs/reference/add-ons.md.
 */
const DEFAULT_CHARTS: Readonly<Record<DefaultAddon, Pick<ChartSpec, 'repository' | 'chart' | 'version'>>> = {
  clusterAutoscaler: {
    repository: 'https://kubernetes.github.io/autoscaler',
    chart: 'cluster-autoscaler',
    version: '9.59.0',
  },
  ebsCsiDriver: {
    repository: 'https://kubernetes-sigs.github.io/aws-ebs-csi-driver',
    chart: 'aws-ebs-csi-driver',
    version: '2.63.1',
  },
  metricsServer: {
    repository: 'https://kubernetes-sigs.github.io/metrics-server',
    chart: 'metrics-server',
    version: '3.13.1',
  },
  loadBalancerController: {
    repository: 'https://aws.github.io/eks-charts',
    chart: 'aws-load-balancer-controller',
    version: '3.5.0',
  },
};

const AUTOSCALER_ARGUMENTS = {
  expander: 'least-waste',
  // Otherwise one pod of CoreDNS or metrics-server would keep an idle node for ever.
  'skip-nodes-with-system-pods': 'false',
};

type DefaultAddonsSpec = Pick<ResolvedSettings, 'autoscaler' | 'defaultAddons'>;

export function resolveDefaultAddons(kubernetesVersion: string, choices: DefaultAddonSettings = {}): DefaultAddonsSpec {
  const { clusterAutoscaler = true } = choices;
  const chosen = Object.entries((typeof clusterAutoscaler === 'object' && clusterAutoscaler.arguments) || {});
  const pinned: Partial<Record<DefaultAddon, Document>> = {
    clusterAutoscaler: { image: { tag: `v${componentVersionsOf(kubernetesVersion).autoscaler}` } },
  };
  const charts = (Object.keys(DEFAULT_CHARTS) as DefaultAddon[]).flatMap((key): [DefaultAddon, ChartSpec][] => {
    const choice = choices[key] ?? true;
    if (choice === false) return [];
    const { chart, ...usual } = DEFAULT_CHARTS[key];
    const { repository = usual.repository, version = usual.version, values = {} } = choice === true ? {} : choice;
    const source = { repository, chart, version };
    const defaults = { ...pinned[key], ...addonRequests(key, values) };
    return [[key, { release: chart, namespace: 'kube-system', ...source, values: merge(defaults, values) }]];
  });
  return {
    autoscaler: {
      isEnabled: clusterAutoscaler !== false,
      arguments: {
        ...AUTOSCALER_ARGUMENTS,
        ...Object.fromEntries(chosen.map(([flag, value]) => [flag, String(value)])),
      },
    },
    defaultAddons: Object.fromEntries(charts),
  };
}
