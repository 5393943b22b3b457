import { Duration, Lazy, Names, Stack, Token } from 'aws-cdk-lib';
import * as iam from 'aws-cdk-lib/aws-iam';
import * as lambda from 'aws-cdk-lib/aws-lambda';
import { Construct } from 'constructs';
import { type AccessPolicy, accessFunctionName } from '../../shared/api/access.ts';
import { contentHash } from '../../shared/core/documents.ts';
import { accessOptions, accessSizeProblems, roleArn as roleArnSchema } from '../../shared/spec/schema/access.ts';
import type { ResolvedSettings } from '../../shared/spec/spec.ts';
import { InvalidSettings, problemsOfIssues } from '../../shared/spec/validation/problems.ts';
import type { Addons } from '../addons/addons.ts';
import { deployTargetOf, stsHostOf } from '../cdk/environment.ts';
import { acknowledge } from '../cdk/nag.ts';
import type { Network } from '../network/network.ts';
import { Tunnel } from '../network/tunnel.ts';
import { allow, readAuthorities } from '../permissions.ts';
import type { AccessOptions } from '../props.ts';
import type { Store } from '../store.ts';
import { MusterFunction } from './function.ts';

interface AccessProps {
  readonly cluster: string;
  readonly settings: ResolvedSettings;
  readonly addons: Addons;
  readonly network: Network;
  readonly store: Store;
  readonly viewer: lambda.IFunction;
  readonly operator: lambda.IFunction;
}

type Grants = AccessPolicy['grants'];

/** A role's ARN with no path, at its longest. */
const UNKNOWN_ARN = 'x'.repeat(102);

/** Gives people access. The function is outside the VPC, where it never goes inactive. */
export class Access extends Construct {
  readonly #props: AccessProps;
  readonly #tunnel: Tunnel;
  readonly #function: lambda.IFunction;
  #grants: Grants = [];

  constructor(scope: Construct, id: string, props: AccessProps) {
    super(scope, id);
    const { cluster, network, store } = props;
    this.#props = props;
    this.#tunnel = new Tunnel(this, 'Tunnel');
    const policy = (): AccessPolicy => ({
      apiHost: network.loadBalancer.loadBalancerDnsName,
      publicHost: network.publicApi?.host,
      stsHost: stsHostOf(this),
      tunnelDocument: this.#tunnel.documentName,
      grants: this.#grants,
    });
    this.#function = new MusterFunction(this, 'Issuer', {
      name: 'access',
      timeout: Duration.seconds(30),
      environment: {
        MUSTER_AUTHORITIES_SECRET: store.authoritiesArn,
        MUSTER_ACCESS: Lazy.string({ produce: () => JSON.stringify(policy()) }),
      },
      grants: [readAuthorities(store)],
      overrides: { functionName: accessFunctionName(cluster) },
    }).function;
  }

  grant(role: iam.IRole, options: AccessOptions): void {
    const parsed = accessOptions.safeParse(options, { reportInput: true });
    if (!parsed.success) throw new InvalidSettings(problemsOfIssues(parsed.error.issues));
    const { roleArn } = role;
    refuseBadArn(roleArn);
    refuseOtherAccount(role, deployTargetOf(this).account);
    const id = Token.isUnresolved(roleArn) ? Names.uniqueId(role) : `Role${contentHash(roleArn)}`;
    if (this.node.tryFindChild(id))
      throw new Error(`${role.node.path} has access already: list its groups in one call`);
    this.#grants = fitting([...this.#grants, { role: roleArn, groups: parsed.data.groups }]);

    const scope = new Construct(this, id);
    const { cluster, viewer, operator } = this.#props;
    const functions = { Access: this.#function, Viewer: viewer, ...(parsed.data.operator && { Operator: operator }) };
    // On the functions, so that it also works for a role that cannot be changed.
    for (const [functionId, { functionArn }] of Object.entries(functions)) {
      new lambda.CfnPermission(scope, functionId, {
        action: 'lambda:InvokeFunction',
        functionName: functionArn,
        principal: roleArn,
      });
    }
    // IAM Identity Center lets nobody else change its roles.
    if (roleArn.includes(':role/aws-reserved/')) return;
    const grants = [allow('*', 'autoscaling:DescribeAutoScalingGroups'), ...this.#tunnel.grants(cluster)];
    const policy = new iam.Policy(scope, 'Policy', {
      // The default is the same in every stack, and one cluster's would overwrite another's on a shared role.
      policyName: `muster-${cluster}-${Stack.of(this).region}`,
      statements: grants.map((grant) => new iam.PolicyStatement(grant)),
    });
    role.attachInlinePolicy(policy);
    acknowledge(policy, {
      IAM5: 'Describe calls take no resource, and instances and sessions are limited by their tags.',
    });
  }
}

/** References in it may be anything, so only the text around them is checked. */
function refuseBadArn(arn: string): void {
  const { error } = roleArnSchema.safeParse(arn, { reportInput: true });
  if (!error || (Token.isUnresolved(arn) && !arn.includes('*'))) return;
  throw new InvalidSettings(problemsOfIssues(error.issues).map((each) => ({ ...each, path: ['access'] })));
}

/** The command finds a cluster, its functions and its machines in the caller's own account. */
function refuseOtherAccount({ env }: iam.IRole, account: string | undefined): void {
  if (!account || Token.isUnresolved(env.account) || env.account === account) return;
  const message = `has a role of account ${env.account}, and the cluster is in ${account}; name a role there that it may assume`;
  throw new InvalidSettings([{ path: ['access'], message }]);
}

function fitting(grants: Grants): Grants {
  const sized = grants.map(({ role, groups }) => ({ role: Token.isUnresolved(role) ? UNKNOWN_ARN : role, groups }));
  const problems = accessSizeProblems(sized);
  if (problems.length > 0) throw new InvalidSettings(problems);
  return grants;
}
