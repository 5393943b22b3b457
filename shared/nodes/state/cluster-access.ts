import type { Aws } from '../../clients/aws/aws.ts';
import { connectSecret, type Secret } from '../../clients/aws/secrets.ts';
import { connectKubernetes } from '../../clients/kubernetes/client.ts';
import type { Kubernetes } from '../../clients/kubernetes/types.ts';
import type { IdentitySource } from '../../clients/mutual-tls.ts';
import type { Runtime } from '../../controller/lambda/runtime.ts';
import { apiServer } from '../../core/names.ts';

export interface ClusterAccess {
  readonly authorities: Secret;
  readonly identity: IdentitySource;
  /** The API at the load balancer's name, or at one control-plane node's address. */
  kubernetes(host: string): Kubernetes;
}

export function connectCluster(aws: Aws, { environment, keyring }: Runtime): ClusterAccess {
  const authorities = connectSecret(aws, environment('MUSTER_AUTHORITIES_SECRET'));
  const identity = keyring(authorities, 'kubernetes');
  return { authorities, identity, kubernetes: (host) => connectKubernetes(apiServer(host), identity, aws.withTimeout) };
}
