import { existsSync } from 'node:fs';
import { type Duration, RemovalPolicy } from 'aws-cdk-lib';
import * as iam from 'aws-cdk-lib/aws-iam';
import * as lambda from 'aws-cdk-lib/aws-lambda';
import * as logs from 'aws-cdk-lib/aws-logs';
import { Construct } from 'constructs';
import type { Variable } from '../../shared/core/environment.ts';
import { bundleFolder, type FunctionName } from '../bundles.ts';
import type { Grant } from '../cdk/nag.ts';
import { acknowledge } from '../cdk/nag.ts';
import type { Network } from '../network/network.ts';
import { BASE_MEMORY } from './memory.ts';

interface MusterFunctionProps {
  readonly name: FunctionName;
  readonly timeout: Duration;
  readonly environment: Partial<Record<Variable, string>>;
  readonly grants: readonly Grant[];
  /** Absent for a function that runs outside the VPC. */
  readonly network?: Network;
  readonly overrides?: Partial<lambda.FunctionProps>;
}

/** What Lambda itself needs in order to attach a function to a VPC. */
const NETWORK_INTERFACES: Grant = {
  actions: [
    'ec2:CreateNetworkInterface',
    'ec2:DescribeNetworkInterfaces',
    'ec2:DescribeSubnets',
    'ec2:DeleteNetworkInterface',
    'ec2:AssignPrivateIpAddresses',
    'ec2:UnassignPrivateIpAddresses',
  ],
  resources: ['*'],
};

/** Only calls from a function's code carry this key, so Lambda keeps those rights and the code has none of them. */
const NOT_FOR_THE_CODE: iam.PolicyStatementProps = {
  ...NETWORK_INTERFACES,
  effect: iam.Effect.DENY,
  actions: NETWORK_INTERFACES.actions?.filter((action) => !action.startsWith('ec2:Describe')),
  conditions: { ArnLike: { 'lambda:SourceFunctionArn': 'arn:*:lambda:*:*:function:*' } },
};

/** A function with a role and a log group of its own. */
export class MusterFunction extends Construct {
  readonly function: lambda.Function;
  readonly role: iam.Role;

  constructor(scope: Construct, id: string, props: MusterFunctionProps) {
    super(scope, id);
    const { name, timeout, environment, grants, network, overrides } = props;
    if (!existsSync(bundleFolder(name))) throw new Error("Muster's functions are not bundled: run `npm run build`");

    const logGroup = new logs.LogGroup(this, 'Logs', {
      retention: logs.RetentionDays.ONE_MONTH,
      removalPolicy: RemovalPolicy.DESTROY,
    });
    this.role = new iam.Role(this, 'Role', { assumedBy: new iam.ServicePrincipal('lambda.amazonaws.com') });
    logGroup.grantWrite(this.role);
    for (const grant of network ? [...grants, NETWORK_INTERFACES, NOT_FOR_THE_CODE] : grants) {
      this.role.addToPolicy(new iam.PolicyStatement(grant));
    }

    this.function = new lambda.Function(this, 'Function', {
      description: `Muster: ${name}`,
      runtime: lambda.Runtime.NODEJS_24_X,
      code: lambda.Code.fromAsset(bundleFolder(name)),
      handler: 'index.handler',
      memorySize: BASE_MEMORY,
      timeout,
      role: this.role,
      logGroup,
      environment: environment as Record<string, string>,
      ...(network && {
        vpc: network.vpc,
        vpcSubnets: { subnets: network.subnets.subnets },
        securityGroups: [network.functions],
      }),
      ...overrides,
    });
    acknowledge(this.role, {
      IAM5: 'Describe calls and Lambda networking take no resource, groups and instances are limited by their tags, and snapshots by their prefix.',
    });
    acknowledge(this.function, {
      L1: 'The bundles are built and tested for Node.js 24, which is in long-term support.',
    });
  }
}
