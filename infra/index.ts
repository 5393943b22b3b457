export type { ServiceAccount } from './addons/service-account.ts';
export { KubeadmCluster } from './cluster.ts';
export type * from './props.ts';
