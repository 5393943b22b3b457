/** The roles of nodes. Muster trusts none of them: it knows a machine by its tags, and seals secrets to its own key. */
import { Stack } from 'aws-cdk-lib';
import * as iam from 'aws-cdk-lib/aws-iam';
import { Construct, type IDependable } from 'constructs';
import { contentHash } from '../../shared/core/documents.ts';
import { acknowledge, attachOwnPolicy } from '../cdk/nag.ts';
import { NODE_GRANT } from '../permissions.ts';

const WHY_ANY_RESOURCE = "The SSM agent's message channels take no resource.";

/** The role of a kind of node, and the profile that carries it. */
export class NodeIdentity extends Construct {
  readonly role: iam.IRole;
  readonly profileArn: string;

  /** Groups depend on `needs` through the profile, since a list of them on each would fill the template. */
  constructor(scope: Construct, id: string, needs: readonly IDependable[], given?: iam.IRole) {
    super(scope, id);
    this.role = given ?? this.#newRole();
    const profile = new iam.CfnInstanceProfile(this, 'Profile', { roles: [this.role.roleName] });
    profile.node.addDependency(...needs);
    this.profileArn = profile.attrArn;
  }

  #newRole(): iam.Role {
    const role = new iam.Role(this, 'Role', { assumedBy: new iam.ServicePrincipal('ec2.amazonaws.com') });
    attachOwnPolicy(this, role, [NODE_GRANT], WHY_ANY_RESOURCE);
    return role;
  }
}

/** Gives a user's role what a node needs, once for all groups that have it. CDK leaves an immutable role as it is. */
export function nodePolicyOf(scope: Construct, cluster: string, role: iam.IRole): IDependable {
  const id = `NodePolicy-${contentHash(role.node.path).slice(0, 8)}`;
  const existing = scope.node.tryFindChild(id);
  if (existing) return existing;
  const policy = new iam.Policy(scope, id, {
    // Other clusters may use the role too, and each removes its own policy.
    policyName: `muster-${cluster}-${Stack.of(scope).region}-${id}`,
    statements: [new iam.PolicyStatement(NODE_GRANT)],
  });
  role.attachInlinePolicy(policy);
  acknowledge(policy, { IAM5: WHY_ANY_RESOURCE });
  policy.node.addValidation({ validate: () => trustErrors(role) });
  return policy;
}

/** An imported role does not show whom it trusts. */
function trustErrors(role: iam.IRole): string[] {
  if (!(role instanceof iam.Role)) return [];
  const trust = JSON.stringify(Stack.of(role).resolve(role.assumeRolePolicy));
  if (trust.includes('"ec2.')) return [];
  return [`EC2 cannot assume the nodeRole ${role.node.path}: add the ServicePrincipal ec2.amazonaws.com to assumedBy`];
}
