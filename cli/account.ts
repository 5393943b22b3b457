/** Chooses the AWS account and region, and explains failures to reach them. */
import type { Command } from 'commander';
import { describeError } from '../shared/core/errors.ts';

/** The flags set environment variables, so that every client and child process uses the same account. */
export function withAccountOptions(program: Command): Command {
  return program
    .option('--profile <name>', 'an AWS profile (default: AWS_PROFILE)')
    .option('--region <name>', "an AWS region (default: AWS_REGION, AWS_DEFAULT_REGION or the profile's)")
    .hook('preAction', () => {
      const { env } = process;
      const { profile, region = env.AWS_REGION || env.AWS_DEFAULT_REGION } = program.opts();
      if (region) env.AWS_REGION = region;
      if (!profile) return;
      env.AWS_PROFILE = profile;
      // The SDK would prefer the profile too, but with a page of warnings.
      for (const key of ['AWS_ACCESS_KEY_ID', 'AWS_SECRET_ACCESS_KEY', 'AWS_SESSION_TOKEN']) delete env[key];
    });
}

const EXPIRED = /^(ExpiredToken|RequestExpired)/;
const UNKNOWN_KEY = /^(UnrecognizedClient|InvalidClientTokenId|InvalidSignature|SignatureDoesNotMatch|AuthFailure)/;
const DENIED = /^(AccessDenied|UnauthorizedOperation)/;
const UNREACHABLE = /^(ECONNREFUSED|ECONNRESET|ENOTFOUND|EAI_AGAIN|ETIMEDOUT|ENETUNREACH|EHOSTUNREACH)$/;

/** Turns an error of credentials, permissions or the network into one line with a remedy. */
export function explainFailure(error: unknown): string {
  for (let each = error; each instanceof Error; each = each.cause) {
    const explanation = explainAwsError(each);
    if (explanation) return explanation.replace(/\s*\n\s*/g, ' ');
  }
  return describeError(error);
}

function explainAwsError(error: Error): string | undefined {
  const { name, message } = error;
  const { AWS_PROFILE: profile, AWS_REGION: region } = process.env;
  const whose = profile ? ` for the profile ${profile}` : '';
  if (message.startsWith('Region is missing')) {
    return `no AWS region is set${whose}: use --region, AWS_REGION, or a profile that has one`;
  }
  if (name === 'CredentialsProviderError' || name === 'TokenProviderError') {
    return message.includes('from any providers')
      ? `no AWS credentials were found${whose}: sign in ("aws sso login" or "aws configure"), or choose a --profile`
      : `the AWS credentials${whose} could not be loaded: ${message}`;
  }
  if (EXPIRED.test(name)) return `the AWS credentials${whose} have expired: sign in again`;
  if (UNKNOWN_KEY.test(name)) {
    return `AWS does not accept the credentials${whose}: sign in again, or check the profile (${message.split('\n')[0]})`;
  }
  if (DENIED.test(name)) return explainDenial(message);
  const { code = '' } = error as NodeJS.ErrnoException;
  if (!UNREACHABLE.test(code) || !('$metadata' in error)) return undefined;
  return `AWS cannot be reached (${message || code}): check your network${region ? `, and the region ${region}` : ''}`;
}

function explainDenial(message: string): string {
  const denial = /User: (\S+) is not authorized to perform: (\S+)(?: on resource: (\S+))?/.exec(message);
  if (!denial) return `AWS refused the call: ${message}`;
  const [, caller, action, resource] = denial;
  const remedy = message.includes('explicit deny') ? 'a policy denies it explicitly' : 'ask for that permission';
  const otherwise = action === 'autoscaling:DescribeAutoScalingGroups' ? ', or name the cluster with --cluster' : '';
  return `${caller} may not call ${action}${resource ? ` on ${resource}` : ''}: ${remedy}${otherwise}`;
}
