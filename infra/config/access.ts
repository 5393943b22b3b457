/** The grants of `cluster.yaml`, as the construct takes them. */
import { Stack } from 'aws-cdk-lib';
import * as iam from 'aws-cdk-lib/aws-iam';
import type { KubeadmCluster } from '../cluster.ts';
import type { Config } from './schema.ts';

export function declareAccess(cluster: KubeadmCluster, access: Config['access'] = []): void {
  for (const { role = '', permissionSet, ...options } of access) {
    const grantee = permissionSet ? { permissionSet } : iam.Role.fromRoleArn(Stack.of(cluster), `Role ${role}`, role);
    cluster.grantAccess(grantee, options);
  }
}
