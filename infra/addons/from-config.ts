/** The add-ons of `cluster.yaml`, as the construct takes them. */
import type { RemovalPolicy } from 'aws-cdk-lib';
import * as iam from 'aws-cdk-lib/aws-iam';
import type { AddonsSettings } from '../../shared/spec/schema/addons.ts';
import type { KubeadmCluster } from '../cluster.ts';
import type { AddonOptions } from '../props.ts';
import { AddonDeclarations } from './declarations.ts';
import { KubernetesManifest } from './manifest.ts';

export function declareAddons(cluster: KubeadmCluster, addons: AddonsSettings = {}): void {
  const declarations = AddonDeclarations.of(cluster);
  for (const [id, { helmChart, serviceAccount, dependsOn, removalPolicy, ...objects }] of Object.entries(addons)) {
    const common = { dependsOn, removalPolicy: removalPolicy as RemovalPolicy | undefined };
    if (helmChart) cluster.addHelmChart(id, { ...helmChart, ...common });
    else if (serviceAccount) declareAccount(cluster, id, { ...serviceAccount, ...common });
    else new KubernetesManifest(declarations.scope, declarations.idFor(id), { ...objects, ...common, cluster });
  }
}

function declareAccount(
  cluster: KubeadmCluster,
  id: string,
  account: NonNullable<AddonsSettings[string]['serviceAccount']> & AddonOptions,
): void {
  const { roleArn, statements = [], managedPolicyArns = [], ...options } = account;
  const given = roleArn ? iam.Role.fromRoleArn(cluster, `RoleOf-${id}`, roleArn, { mutable: false }) : undefined;
  const { role } = cluster.addServiceAccount(id, { ...options, role: given });
  for (const statement of statements) role.addToPrincipalPolicy(iam.PolicyStatement.fromJson(statement));
  for (const [index, arn] of managedPolicyArns.entries()) {
    role.addManagedPolicy(iam.ManagedPolicy.fromManagedPolicyArn(role, `Managed${index}`, arn));
  }
}
