import type * as iam from 'aws-cdk-lib/aws-iam';
import { Construct } from 'constructs';
import { AddonDeclarations } from './addons/declarations.ts';
import { HelmChart } from './addons/helm-chart.ts';
import { KubernetesManifest } from './addons/manifest.ts';
import { ServiceAccount } from './addons/service-account.ts';
import { ClusterMetrics } from './monitoring/metrics.ts';
import type { HelmChartOptions, ServiceAccountOptions } from './props.ts';

/** What a cluster offers, whether this app makes it or imports it. */
export abstract class ClusterBase extends ClusterMetrics {
  /** IAM's record of the cluster's OIDC issuer. */
  abstract readonly openIdConnectProvider: iam.IOpenIdConnectProvider;

  /** Add-ons are applied in the order in which they are added, upgraded when they change and removed when dropped. */
  addHelmChart(id: string, options: HelmChartOptions): HelmChart {
    const addons = AddonDeclarations.of(this);
    return new HelmChart(addons.scope, addons.idFor(id), { ...options, cluster: this });
  }

  /** Kubernetes objects, for server-side apply. Any value may be a token. */
  addManifest(id: string, ...objects: object[]): KubernetesManifest {
    const addons = AddonDeclarations.of(this);
    return new KubernetesManifest(addons.scope, addons.idFor(id), { manifest: objects.flat(), cluster: this });
  }

  /** A service account with an IAM role that only its pods can assume. */
  addServiceAccount<R extends iam.IRole = iam.Role>(
    id: string,
    options: ServiceAccountOptions<R> = {},
  ): ServiceAccount<R> {
    const addons = AddonDeclarations.of(this);
    const scope = new Construct(addons.scope, addons.idFor(id));
    return new ServiceAccount(scope, 'Account', { ...options, name: options.name ?? scope.node.id, cluster: this });
  }
}
