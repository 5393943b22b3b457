import { Validations } from 'aws-cdk-lib';
import * as iam from 'aws-cdk-lib/aws-iam';
import type { IConstruct } from 'constructs';

/** Records why an AWS Solutions rule does not apply, for those who run cdk-nag on their app. */
export function acknowledge(scope: IConstruct, reasons: Readonly<Record<string, string>>): void {
  for (const [rule, reason] of Object.entries(reasons)) {
    Validations.of(scope).acknowledge({ id: `AwsSolutions-${rule}`, reason });
  }
}

/** For a role to which an app may add: its statements go in the default policy, where cdk-nag still sees them. */
export function attachOwnPolicy(scope: IConstruct, role: iam.IRole, grants: readonly Grant[], why: string): void {
  const statements = grants.map((grant) => new iam.PolicyStatement(grant));
  const policy = new iam.Policy(scope, 'Policy', { roles: [role], statements });
  // A role's policies share a size limit, so a default policy that is shrinking goes first.
  policy.node.addDependency(role);
  acknowledge(policy, { IAM5: why });
}

export type Grant = iam.PolicyStatementProps;
