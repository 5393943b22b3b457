import { Lazy, Stack } from 'aws-cdk-lib';
import * as iam from 'aws-cdk-lib/aws-iam';
import { Construct } from 'constructs';
import type { ServiceAccountOptions } from '../props.ts';
import { AUDIENCE, type Issuer } from './issuer.ts';

const TOKEN_FOLDER = '/var/run/secrets/aws';
const VOLUME = 'aws-token';

/** A service account and its IAM role. A pod that runs as it takes `env`, `volume` and `volumeMount`. */
export class ServiceAccount extends Construct implements iam.IGrantable {
  readonly serviceAccountName: string;
  readonly serviceAccountNamespace: string;
  readonly role: iam.Role;
  readonly grantPrincipal: iam.IPrincipal;
  /** For a container: its role, its region and where its token is. The ConfigMap `<name>-aws` holds the same. */
  readonly env: readonly { readonly name: string; readonly value: string }[];
  /** For the pod: a token for STS alone, which the kubelet renews. */
  readonly volume: Readonly<Record<string, unknown>> = {
    name: VOLUME,
    projected: { sources: [{ serviceAccountToken: { audience: AUDIENCE, expirationSeconds: 3600, path: 'token' } }] },
  };
  readonly volumeMount: Readonly<Record<string, unknown>> = { name: VOLUME, mountPath: TOKEN_FOLDER, readOnly: true };

  /** Use `cluster.addServiceAccount`. */
  constructor(scope: Construct, id: string, issuer: Issuer, { name, namespace }: Required<ServiceAccountOptions>) {
    super(scope, id);
    this.serviceAccountName = name;
    this.serviceAccountNamespace = namespace;
    const subject = `system:serviceaccount:${namespace}:${name}`;
    const assumedBy = new iam.WebIdentityPrincipal(issuer.providerArn, conditionsFor('<issuer>', subject));
    const role = new iam.Role(this, 'Role', { assumedBy });
    // As text, because its condition keys hold the issuer's name, and a template's keys cannot be references.
    const trust = Lazy.any({
      produce: () => trustPolicy(role.assumeRolePolicy as iam.PolicyDocument, issuer, subject),
    });
    (role.node.defaultChild as iam.CfnRole).assumeRolePolicyDocument = Stack.of(this).toJsonString(trust);
    this.role = role;
    this.grantPrincipal = role;
    const { region } = Stack.of(this);
    this.env = Object.entries({
      AWS_ROLE_ARN: role.roleArn,
      AWS_WEB_IDENTITY_TOKEN_FILE: `${TOKEN_FOLDER}/token`,
      AWS_REGION: region,
      AWS_DEFAULT_REGION: region,
      AWS_STS_REGIONAL_ENDPOINTS: 'regional',
    }).map(([variable, value]) => ({ name: variable, value }));
  }

  addToPrincipalPolicy(statement: iam.PolicyStatement): iam.AddToPrincipalPolicyResult {
    return this.role.addToPrincipalPolicy(statement);
  }
}

export function environmentOf({ env }: ServiceAccount): Record<string, string> {
  return Object.fromEntries(env.map(({ name, value }) => [name, value]));
}

/** With what the app has added to it. */
function trustPolicy(policy: iam.PolicyDocument, { url }: Issuer, subject: string): object {
  const { Version, Statement }: { Version: string; Statement: object[] } = policy.toJSON();
  const [own, ...added] = Statement;
  return { Version, Statement: [{ ...own, Condition: conditionsFor(url.replace('https://', ''), subject) }, ...added] };
}

function conditionsFor(host: string, subject: string): iam.Conditions {
  return { StringEquals: { [`${host}:aud`]: AUDIENCE, [`${host}:sub`]: subject } };
}
