import { type _InstanceType, DescribeInstanceTypesCommand, EC2Client } from '@aws-sdk/client-ec2';
import { describeError, isErrorNamed } from '../errors.ts';
import type { GroupSpec } from '../spec/spec.ts';
import { type Aws, chunks } from './aws.ts';

const TYPES_A_CALL = 100;

/** Only EC2 knows which types a region has. */
export async function instanceTypeObjections({ client, cutoff }: Aws, groups: readonly GroupSpec[]): Promise<string[]> {
  const types = [...new Set(groups.flatMap(({ instanceTypes }) => instanceTypes))] as _InstanceType[];
  try {
    for (const InstanceTypes of chunks(types, TYPES_A_CALL)) {
      const command = new DescribeInstanceTypesCommand({ InstanceTypes });
      await cutoff((abortSignal) => client(EC2Client).send(command, { abortSignal }));
    }
    return [];
  } catch (error) {
    if (!isErrorNamed(error, 'InvalidInstanceType')) throw error;
    return [`instanceTypes names a type that this region lacks (${describeError(error)})`];
  }
}
