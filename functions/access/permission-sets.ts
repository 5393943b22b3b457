/** Recognises the sessions of IAM Identity Center. */
import { GetRoleCommand, IAMClient } from '@aws-sdk/client-iam';
import { IDENTITY_CENTER_PATH } from '../../shared/api/access.ts';
import { type Aws, senderFor } from '../../shared/clients/aws/aws.ts';
import { isErrorNamed } from '../../shared/core/errors.ts';
import { roleKey } from '../../shared/core/names.ts';

/** The ARN, with its path, of this account's role of that name. */
export type FindRole = (name: string) => Promise<string | undefined>;

const SESSION = /:assumed-role\/(?<role>AWSReservedSSO_(?<permissionSet>[^/]+)_[0-9a-f]{16})\//;

/** A session's ARN lacks its role's path, and a name proves nothing, so IAM is asked for the path. */
export async function permissionSetOf(
  session: string,
  granted: readonly string[],
  findRole: FindRole,
): Promise<string | undefined> {
  const { role = '', permissionSet = '' } = SESSION.exec(session)?.groups ?? {};
  if (!granted.includes(permissionSet)) return undefined;
  const arn = (await findRole(role)) ?? '';
  const path = arn.slice(arn.indexOf('/'));
  // The keys differ for a session of another account.
  return path.startsWith(IDENTITY_CENTER_PATH) && roleKey(arn) === roleKey(session) ? permissionSet : undefined;
}

export function connectRoles(aws: Aws): FindRole {
  return async (RoleName) => {
    try {
      return (await senderFor(aws, IAMClient)(new GetRoleCommand({ RoleName }))).Role?.Arn;
    } catch (error) {
      // The function may read no role outside Identity Center's path.
      if (isErrorNamed(error, 'AccessDenied', 'NoSuchEntityException')) return undefined;
      throw error;
    }
  };
}
