/** What each kind of add-on puts in the cluster. */
import type { Manifest } from '../../shared/clients/kubernetes/types.ts';
import type { AddonsSettings } from '../../shared/spec/schema/addons.ts';
import { withoutLists } from '../../shared/spec/schema/lists.ts';
import { DEFAULT_NAMESPACE } from '../../shared/store/addon-objects.ts';
import type { AddonContent } from '../../shared/store/packed.ts';
import type { HelmChartOptions, ServiceAccountOptions } from '../props.ts';

/** The content of an add-on in `cluster.yaml`, without what only the deploy knows. */
export function contentOf(
  name: string,
  { helmChart, manifest, serviceAccount = {} }: AddonsSettings[string],
): AddonContent {
  if (helmChart) return chartContent(name, helmChart);
  return manifest ? manifestContent(manifest) : accountContent(accountOf(name, serviceAccount), {});
}

export function manifestContent(objects: readonly object[]): AddonContent {
  return { objects: withoutLists(objects) as Manifest[] };
}

export function chartContent(name: string, options: HelmChartOptions): AddonContent {
  const { repository, chart, version, release = name, namespace = DEFAULT_NAMESPACE, values = {} } = options;
  return { chart: { release, namespace, repository, chart, version, values } };
}

export function accountOf(addon: string, options: ServiceAccountOptions): Required<ServiceAccountOptions> {
  const { name = addon, namespace = DEFAULT_NAMESPACE } = options;
  return { name, namespace };
}

export function accountContent(
  { name, namespace }: Required<ServiceAccountOptions>,
  environment: Readonly<Record<string, string>>,
): AddonContent {
  // For those who run Amazon's pod identity webhook.
  const annotations = { 'eks.amazonaws.com/role-arn': environment.AWS_ROLE_ARN };
  const metadata = { name, namespace, annotations };
  return {
    namespace,
    objects: [
      { apiVersion: 'v1', kind: 'ServiceAccount', metadata },
      { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: `${name}-aws`, namespace }, data: environment },
    ],
  };
}
