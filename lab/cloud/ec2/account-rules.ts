/** Launches that EC2 refuses because of a limit, or of how the account is set up. */
import { AwsError } from '../errors.ts';
import type { Faults } from '../faults.ts';
import type { LaunchRequest } from './instance.ts';

const FREE_TIER = ['t3.micro', 't3.small', 't4g.micro', 't4g.small', 'c7i-flex.large', 'm7i-flex.large'];
const MAX_SECURITY_GROUPS = 5;
const MAX_TAGS = 50;
const METADATA_KEY = /^[\w+=,.@:-]{1,255}$/;

export function requireLaunchable(
  faults: Faults,
  { template, type = '', tags }: Omit<LaunchRequest, 'subnetId'>,
): void {
  if (faults.has('free-plan') && !FREE_TIER.includes(type)) {
    throw new AwsError('InvalidParameterCombination', 'The specified instance type is not eligible for Free Tier.');
  }
  if (template.securityGroupIds.length > MAX_SECURITY_GROUPS) {
    const message = 'The maximum number of security groups per interface has been reached.';
    throw new AwsError('SecurityGroupsPerInterfaceLimitExceeded', message);
  }
  if (Object.keys({ ...template.tags, ...tags }).filter((key) => !key.startsWith('aws:')).length > MAX_TAGS) {
    throw new AwsError('TagLimitExceeded', 'The maximum number of tags has been exceeded.');
  }
  const showsTags = template.metadataTags ? template.metadataTags === 'enabled' : faults.has('metadata-tags');
  const refused = showsTags && Object.keys({ ...template.tags, ...tags }).find((key) => !METADATA_KEY.test(key));
  if (refused) throw new AwsError('InvalidParameterValue', `'${refused}' is not a valid tag key.`);
}
