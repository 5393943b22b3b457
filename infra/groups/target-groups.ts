import { CustomResource, Duration, Stack } from 'aws-cdk-lib';
import * as iam from 'aws-cdk-lib/aws-iam';
import { Construct } from 'constructs';
import { TARGET_GROUP_RESOURCE, type TargetGroupProperties } from '../../shared/api/custom-resources.ts';
import { contentHash } from '../../shared/core/documents.ts';
import type { Grant } from '../cdk/nag.ts';
import { acknowledge } from '../cdk/nag.ts';
import type { MusterFunction } from '../lambda/function.ts';
import { allow } from '../permissions.ts';

interface TargetGroupsProps {
  readonly cluster: string;
  readonly admin: MusterFunction;
  readonly reconcile: iam.IRole;
  readonly leave: iam.IRole;
}

/** Lets Muster register workers with target groups, which are not attached to their Auto Scaling group. */
export class TargetGroups extends Construct {
  readonly #props: TargetGroupsProps;
  #registering?: iam.Policy;

  constructor(scope: Construct, id: string, props: TargetGroupsProps) {
    super(scope, id);
    this.#props = props;
  }

  /** The group must depend on the result, so that its nodes can be deregistered until the last has gone. */
  add(group: string, arn: string): Construct {
    const { cluster, admin, leave, reconcile } = this.#props;
    // Named after its ARN, so that one which is dropped is deleted, with its policy still there.
    const id = `${group}-${contentHash(Stack.of(this).resolve(arn))}`;
    const added = this.node.tryFindChild(id);
    if (added) return added;
    this.#registering ??= this.#policy('Registering', reconcile, [
      allow('*', 'elasticloadbalancing:DescribeTargetHealth'),
      // Elastic Load Balancing asks these of whoever registers a target.
      allow('*', 'ec2:DescribeInternetGateways', 'ec2:DescribeSubnets', 'ec2:DescribeVpcs'),
    ]);
    this.#registering.addStatements(new iam.PolicyStatement(allow(arn, 'elasticloadbalancing:RegisterTargets')));

    const deregistering = this.#policy(`${id}-Deregistering`, leave, [
      allow(arn, 'elasticloadbalancing:DeregisterTargets'),
      allow('*', 'autoscaling:DescribeAutoScalingGroups'),
    ]);
    deregistering.attachToRole(admin.role);
    const properties: TargetGroupProperties = { Cluster: cluster, Group: group, TargetGroupArn: arn };
    const resource = new CustomResource(this, id, {
      serviceToken: admin.function.functionArn,
      serviceTimeout: Duration.minutes(10),
      resourceType: TARGET_GROUP_RESOURCE,
      properties,
    });
    resource.node.addDependency(deregistering, this.#registering);
    return resource;
  }

  #policy(id: string, role: iam.IRole, grants: readonly Grant[]): iam.Policy {
    const statements = grants.map((grant) => new iam.PolicyStatement(grant));
    const policy = new iam.Policy(this, id, { roles: [role], statements });
    acknowledge(policy, { IAM5: 'Describe calls take no resource.' });
    return policy;
  }
}
