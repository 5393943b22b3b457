/** IAM's verdicts where a resource has a policy of its own. */
import { type AccessRequest, combine, type Decision } from '../cloud/iam/policies.ts';
import type { Services } from './services.ts';

/** Either the role's policies or the resource's must allow it, and neither may deny it. */
export function isRoleAllowed(services: Services, roleArn: string, access: AccessRequest): boolean {
  return combine([services.cloud.iam.verdict(roleArn, access), ...ofResources(services, roleArn, access)]) === 'allow';
}

/** A service, such as `events.amazonaws.com`, has no policy of its own. */
export function isServiceAllowed(services: Services, service: string, access: AccessRequest): boolean {
  return combine(ofResources(services, service, access)) === 'allow';
}

function ofResources({ resourcePolicies }: Services, principal: string, access: AccessRequest): Decision[] {
  return [...resourcePolicies.values()].map((policy) => policy(access, principal));
}
