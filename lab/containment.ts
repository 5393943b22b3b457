/** The secret of every access key in a lab. */
export const SECRET_KEY = 'lab';

/** With these set, no AWS tool can find real credentials, ask instance metadata, or send telemetry. */
const CONTAINED = {
  AWS_EC2_METADATA_DISABLED: 'true',
  AWS_CONFIG_FILE: '/dev/null',
  AWS_SHARED_CREDENTIALS_FILE: '/dev/null',
  AWS_ACCESS_KEY_ID: 'AKIANOBODY',
  AWS_SECRET_ACCESS_KEY: SECRET_KEY,
  AWS_REGION: 'us-east-1',
  AWS_DEFAULT_REGION: 'us-east-1',
  // Nothing listens on this port, so a call that was given no endpoint fails on loopback.
  AWS_ENDPOINT_URL: 'http://127.0.0.1:1',
  CDK_DISABLE_CLI_TELEMETRY: 'true',
  CDK_DISABLE_VERSION_CHECK: 'true',
  CDK_NOTICES: 'false',
} as const;

export type Variables = Record<string, string | undefined>;

export function isAwsVariable(name: string): boolean {
  return name.startsWith('AWS_');
}

export function contained(inherited: Variables = {}): Variables {
  return { ...Object.fromEntries(Object.entries(inherited).filter(([name]) => !isAwsVariable(name))), ...CONTAINED };
}
