import { ArnFormat, Stack, Token } from 'aws-cdk-lib';
import type * as iam from 'aws-cdk-lib/aws-iam';
import type { Construct } from 'constructs';
import { providerFunctionName } from '../shared/api/addon-resources.ts';
import { name } from '../shared/spec/schema/fields.ts';
import { AddonDeclarations, type Service } from './addons/declarations.ts';
import type { OidcIssuer } from './addons/pod-role.ts';
import { ClusterBase } from './cluster-base.ts';
import type { ClusterAttributes } from './props.ts';

/** A cluster of another app, in the same account and region. */
export class ImportedCluster extends ClusterBase {
  readonly clusterName: string;
  readonly #provider?: iam.IOpenIdConnectProvider;

  constructor(scope: Construct, id: string, { clusterName, openIdConnectProvider }: ClusterAttributes) {
    super(scope, id);
    // The ids of the add-ons' resources are made from it.
    const remedy = Token.isUnresolved(clusterName)
      ? 'write it out'
      : name.safeParse(clusterName).error?.issues[0]?.message;
    if (remedy) throw new Error(`clusterName is ${JSON.stringify(clusterName)}; ${remedy}`);
    this.clusterName = clusterName;
    this.#provider = openIdConnectProvider;
    new ImportedAddons(this);
  }

  get openIdConnectProvider(): iam.IOpenIdConnectProvider {
    if (this.#provider) return this.#provider;
    throw new Error(
      `a role for pods needs the OIDC provider of ${this.clusterName}: give fromClusterAttributes its openIdConnectProvider`,
    );
  }
}

class ImportedAddons extends AddonDeclarations {
  protected readonly ownStack = undefined;
  readonly #cluster: ClusterBase;

  constructor(cluster: ClusterBase) {
    super(cluster);
    this.#cluster = cluster;
  }

  get oidcIssuer(): OidcIssuer {
    const { openIdConnectProviderArn, openIdConnectProviderIssuer } = this.#cluster.openIdConnectProvider;
    return { providerArn: openIdConnectProviderArn, host: openIdConnectProviderIssuer };
  }

  protected serviceFor(): Service {
    const resourceName = providerFunctionName(this.#cluster.clusterName);
    const arn = { service: 'lambda', resource: 'function', resourceName, arnFormat: ArnFormat.COLON_RESOURCE_NAME };
    return { serviceToken: Stack.of(this).formatArn(arn), after: [] };
  }
}
