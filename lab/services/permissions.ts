/** IAM's decisions for a resource that has a policy of its own. */
import type { Caller } from '../cloud/iam/iam.ts';
import { type AccessRequest, combine, type Decision } from '../cloud/iam/policies.ts';
import type { Services } from './services.ts';

/** Either the role's policies or the resource's must allow it, and neither may deny it. */
export function isRoleAllowed(services: Services, roleArn: string, access: AccessRequest): boolean {
  return combine([services.cloud.iam.verdict(roleArn, access), ...ofResources(services, roleArn, access)]) === 'allow';
}

/** The message with which IAM denies the call, if it does. Only a function's denial is a bug, and so is logged. */
export function denialOf(services: Services, caller: Caller, access: AccessRequest): string | undefined {
  if (!caller.roleArn || isRoleAllowed(services, caller.roleArn, access)) return undefined;
  const message = `${caller.name} is not authorized to perform: ${access.action} on resource: ${access.resource}`;
  if (!caller.session) services.journal.write('iam', message);
  return message;
}

/** A service, such as `events.amazonaws.com`, has no policy of its own. */
export function isServiceAllowed(services: Services, service: string, access: AccessRequest): boolean {
  return combine(ofResources(services, service, access)) === 'allow';
}

function ofResources({ resourcePolicies }: Services, principal: string, access: AccessRequest): Decision[] {
  return [...resourcePolicies.values()].map((policy) => policy(access, principal));
}
