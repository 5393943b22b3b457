/** The add-ons that a cluster has unless they are switched off. */
import { z } from 'zod';
import { chartSource } from './addons.ts';
import { document, matching } from './fields.ts';
import { merge } from './merge.ts';
import { addonRequests } from './resource-requests.ts';
import type { ChartSpec, Document } from './spec.ts';
import { companionsOf } from './versions.ts';

const overrides = {
  repository: chartSource.repository.optional(),
  version: chartSource.version.optional(),
  values: document.optional(),
};

const autoscalerArguments = z.record(
  matching(/^[a-z][a-z0-9-]*$/, 'name a flag without its dashes, like scale-down-unneeded-time'),
  z.union([z.string(), z.number(), z.boolean()], 'write text, a number, true or false'),
);

const SWITCH = 'use true, false or a mapping with any of repository, version and values';
const switchable = z.union([z.boolean(), z.strictObject(overrides)], SWITCH);

export const defaultAddons = z.strictObject({
  clusterAutoscaler: z
    .union(
      [z.boolean(), z.strictObject({ ...overrides, arguments: autoscalerArguments.optional() })],
      `${SWITCH}, and arguments like { scale-down-unneeded-time: 5m }`,
    )
    .optional(),
  ebsCsiDriver: switchable.optional(),
  metricsServer: switchable.optional(),
  loadBalancerController: switchable.optional(),
});

type Choices = z.output<typeof defaultAddons>;
export type DefaultAddon = keyof Choices;

export interface AutoscalerSpec {
  readonly isEnabled: boolean;
  /** Flags without their dashes. */
  readonly arguments: Readonly<Record<string, string>>;
}

export interface DefaultAddonsSpec {
  readonly autoscaler: AutoscalerSpec;
  /** Those that are on. The construct puts its own values beneath these. */
  readonly defaultAddons: Readonly<Partial<Record<DefaultAddon, ChartSpec>>>;
}

/**
 * No chart's `kubeVersion` excludes a minor that Muster accepts, and each renders for them all: see "What was checked"
 * in docs/addons.md.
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

export function resolveDefaultAddons(kubernetesVersion: string, choices: Choices = {}): DefaultAddonsSpec {
  const { clusterAutoscaler = true } = choices;
  const chosen = Object.entries((typeof clusterAutoscaler === 'object' && clusterAutoscaler.arguments) || {});
  const pinned: Partial<Record<DefaultAddon, Document>> = {
    clusterAutoscaler: { image: { tag: `v${companionsOf(kubernetesVersion).autoscaler}` } },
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
