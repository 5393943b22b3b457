/** The add-ons of `cluster.yaml`, as the construct takes them. */
import * as iam from 'aws-cdk-lib/aws-iam';
import type { AddonsSettings } from '../../shared/spec/schema/addons.ts';
import type { KubeadmCluster } from '../cluster.ts';

export function declareAddons(cluster: KubeadmCluster, addons: AddonsSettings = {}): void {
  for (const [id, { helmChart, manifest, serviceAccount }] of Object.entries(addons)) {
    if (helmChart) cluster.addHelmChart(id, helmChart);
    if (manifest) cluster.addManifest(id, ...manifest);
    if (!serviceAccount) continue;
    const { statements = [], managedPolicyArns = [], ...options } = serviceAccount;
    const { role } = cluster.addServiceAccount(id, options);
    for (const statement of statements) role.addToPrincipalPolicy(iam.PolicyStatement.fromJson(statement));
    for (const [index, arn] of managedPolicyArns.entries()) {
      role.addManagedPolicy(iam.ManagedPolicy.fromManagedPolicyArn(role, `Managed${index}`, arn));
    }
  }
}
