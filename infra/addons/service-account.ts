import { RemovalPolicies, RemovalPolicy } from 'aws-cdk-lib';
import type * as iam from 'aws-cdk-lib/aws-iam';
import type { Construct } from 'constructs';
import { z } from 'zod';
import { addonNameOf, serviceAccountKeys } from '../../shared/spec/schema/addons.ts';
import { withLookupFallback, withoutLookups } from '../cdk/lookups.ts';
import { extractTokens } from '../cdk/tokens.ts';
import type { ClusterReference, ServiceAccountOptions } from '../props.ts';
import { accountContent, accountOf } from './contents.ts';
import { AddonDeclarations } from './declarations.ts';
import { environmentOf, PodRole } from './pod-role.ts';
import { validateAddon } from './validate.ts';

export interface ServiceAccountProps<R extends iam.IRole = iam.IRole> extends ServiceAccountOptions<R> {
  readonly cluster: ClusterReference;
}

const schema = z
  .strictObject(serviceAccountKeys)
  .pick({ name: true, namespace: true, annotations: true, labels: true });

/** A service account with an IAM role that only its pods can assume. */
export class ServiceAccount<R extends iam.IRole = iam.Role> extends PodRole<R> implements iam.IPrincipal {
  /** As `muster status` and `dependsOn` name it. */
  readonly addonName: string;
  readonly grantPrincipal: iam.IPrincipal = this.role;
  readonly assumeRoleAction: string = this.role.assumeRoleAction;
  readonly policyFragment: iam.PrincipalPolicyFragment = this.role.policyFragment;
  readonly principalAccount?: string = this.role.principalAccount;

  constructor(scope: Construct, id: string, { cluster, role, ...given }: ServiceAccountProps<R>) {
    const addons = AddonDeclarations.of(cluster);
    const named = { ...given, name: given.name ?? addonNameOf(id) };
    const checked = (): typeof given => {
      validateAddon(named.name, schema, named);
      return named;
    };
    const options = withLookupFallback(scope, named, checked, () => withoutLookups(named));
    super(scope, id, addons.oidcIssuer, accountOf(named.name, options), role);
    this.addonName = addons.nameOf(this);
    addons.declare(this, {
      ...options,
      content: extractTokens(accountContent(named.name, options, environmentOf(this))),
    });
    if (options.removalPolicy === RemovalPolicy.RETAIN && !role) RemovalPolicies.of(this.role).retain();
  }

  addToPrincipalPolicy(statement: iam.PolicyStatement): iam.AddToPrincipalPolicyResult {
    return this.role.addToPrincipalPolicy(statement);
  }
}
