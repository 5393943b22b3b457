/** What each kind of add-on puts in the cluster. */
import type { Manifest } from '../../shared/clients/kubernetes/types.ts';
import { contentHash } from '../../shared/core/documents.ts';
import type { AddonsSettings } from '../../shared/spec/schema/addons.ts';
import { withoutLists } from '../../shared/spec/schema/lists.ts';
import { DEFAULT_NAMESPACE } from '../../shared/store/addon-objects.ts';
import type { AddonContent } from '../../shared/store/packed.ts';
import type { HelmChartOptions, ServiceAccountOptions } from '../props.ts';
import { readChart } from './files/charts.ts';
import { readManifests } from './files/manifests.ts';

export interface AccountName {
  readonly name: string;
  readonly namespace: string;
}

type ChartOptions = Omit<HelmChartOptions, 'chartAsset' | 'dependsOn' | 'removalPolicy'>;
type AccountOptions = Pick<ServiceAccountOptions, 'name' | 'namespace' | 'annotations' | 'labels'>;

/** The content of an add-on in `cluster.yaml`, without what only the deploy knows. */
export function contentOf(name: string, addon: AddonsSettings[string]): AddonContent {
  const { helmChart, manifest, manifestFile, serviceAccount = {} } = addon;
  if (helmChart) return chartContent(name, helmChart);
  if (manifestFile) return { objects: readManifests(manifestFile) };
  return manifest ? manifestContent(manifest) : accountContent(name, serviceAccount, {});
}

export function manifestContent(objects: readonly object[]): AddonContent {
  return { objects: withoutLists(objects) as Manifest[] };
}

export function chartContent(name: string, options: ChartOptions): AddonContent {
  const { repository = '', chart = '', version = '', chartPath, skipCrds } = options;
  const { release = name, namespace = DEFAULT_NAMESPACE, values = {} } = options;
  const spec = { release, namespace, repository, chart, version, values, ...(skipCrds && { skipCrds }) };
  if (!chartPath) return { chart: spec };
  const { files, ...local } = readChart(chartPath);
  // Its files can change while its version stays, and that must upgrade the release.
  return { chart: { ...spec, ...local, repository: `file://${contentHash(files)}` }, files };
}

export function accountOf(addon: string, { name = addon, namespace = DEFAULT_NAMESPACE }: AccountOptions): AccountName {
  return { name, namespace };
}

export function accountContent(
  addon: string,
  options: AccountOptions,
  environment: Readonly<Record<string, string>>,
): AddonContent {
  const { name, namespace } = accountOf(addon, options);
  const annotations = { ...options.annotations, 'eks.amazonaws.com/role-arn': environment.AWS_ROLE_ARN };
  return {
    namespace,
    objects: [
      { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name, namespace, annotations, labels: options.labels } },
      { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: `${name}-aws`, namespace }, data: environment },
    ] as Manifest[],
  };
}
