import { Lazy, Stack, Token } from 'aws-cdk-lib';
import * as iam from 'aws-cdk-lib/aws-iam';
import { Construct } from 'constructs';
import type { AccountName } from './contents.ts';

export const AUDIENCE = 'sts.amazonaws.com';
const TOKEN_FOLDER = '/var/run/secrets/aws';
const VOLUME = 'aws-token';

export interface OidcIssuer {
  /** Of IAM's record of it. */
  readonly providerArn: string;
  /** Its address without the scheme. */
  readonly host: string;
}

/** The IAM role of a service account's pods, and the parts of a pod that is wired to it by hand. */
export class PodRole<R extends iam.IRole = iam.Role> extends Construct {
  readonly serviceAccountName: string;
  readonly serviceAccountNamespace: string;
  readonly role: R;
  /** For a container: its role, its region and where its token is. The ConfigMap `<name>-aws` holds the same. */
  readonly env: readonly { readonly name: string; readonly value: string }[];
  /** For the pod: a token for STS alone, which the kubelet renews. */
  readonly volume: Readonly<Record<string, unknown>> = {
    name: VOLUME,
    projected: { sources: [{ serviceAccountToken: { audience: AUDIENCE, expirationSeconds: 3600, path: 'token' } }] },
  };
  readonly volumeMount: Readonly<Record<string, unknown>> = { name: VOLUME, mountPath: TOKEN_FOLDER, readOnly: true };

  constructor(scope: Construct, id: string, issuer: OidcIssuer, { name, namespace }: AccountName, given?: R) {
    super(scope, id);
    this.serviceAccountName = name;
    this.serviceAccountNamespace = namespace;
    const subject = `system:serviceaccount:${namespace}:${name}`;
    const role: iam.IRole =
      given ?? new iam.Role(this, 'Role', { assumedBy: principalOf(issuer, '<issuer>', subject) });
    if (role instanceof iam.Role) trust(role, principalOf(issuer, issuer.host, subject), !given);
    this.role = role as R;
    const { region } = Stack.of(this);
    this.env = Object.entries({
      AWS_ROLE_ARN: role.roleArn,
      AWS_WEB_IDENTITY_TOKEN_FILE: `${TOKEN_FOLDER}/token`,
      AWS_REGION: region,
      AWS_DEFAULT_REGION: region,
      AWS_STS_REGIONAL_ENDPOINTS: 'regional',
    }).map(([variable, value]) => ({ name: variable, value }));
  }
}

export function environmentOf({ env }: Pick<PodRole, 'env'>): Record<string, string> {
  return Object.fromEntries(env.map(({ name, value }) => [name, value]));
}

function principalOf({ providerArn }: OidcIssuer, host: string, subject: string): iam.WebIdentityPrincipal {
  return new iam.WebIdentityPrincipal(providerArn, {
    StringEquals: { [`${host}:aud`]: AUDIENCE, [`${host}:sub`]: subject },
  });
}

/** The statements for the service accounts of each role. */
const TRUSTED = new WeakMap<iam.Role, object[]>();

/**
 * The trust policy becomes text, because its condition keys hold the issuer's name, and a template's keys cannot be
 * references. The first statement of a new role only stands in for this one.
 */
function trust(role: iam.Role, principal: iam.WebIdentityPrincipal, isNew: boolean): void {
  const { assumeRoleAction: Action, conditions: Condition, federated: Federated } = principal;
  const statement = { Action, Condition, Effect: 'Allow', Principal: { Federated } };
  if (TRUSTED.get(role)?.push(statement)) return;
  const statements = [statement];
  TRUSTED.set(role, statements);
  const produce = (): unknown => {
    const { Version, Statement }: { Version: string; Statement: object[] } = (
      role.assumeRolePolicy as iam.PolicyDocument
    ).toJSON();
    const policy = { Version, Statement: [...statements, ...Statement.slice(isNew ? 1 : 0)] };
    const hasReferenceInKey = statements.some((each) =>
      Object.keys(each.Condition.StringEquals as object).some(Token.isUnresolved),
    );
    return hasReferenceInKey ? Stack.of(role).toJsonString(policy) : policy;
  };
  (role.node.defaultChild as iam.CfnRole).assumeRolePolicyDocument = Lazy.any({ produce });
}
