export { HelmChart, type HelmChartProps } from './addons/helm-chart.ts';
export { KubernetesManifest, type KubernetesManifestProps } from './addons/manifest.ts';
export { ServiceAccount, type ServiceAccountProps } from './addons/service-account.ts';
export { KubeadmCluster } from './cluster.ts';
export type { ClusterBase as IKubeadmCluster } from './cluster-base.ts';
export { NodeGroup } from './groups/node-group.ts';
export type { PermissionSet } from './lambda/access.ts';
export type * from './props.ts';
