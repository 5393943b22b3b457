import { z } from 'zod';
import { AwsError, orThrow } from '../../errors.ts';
import { IMAGE_TYPE, type Parameters, parameterArn } from '../../parameter-store.ts';
import { ignored } from '../../properties.ts';
import { type Operation, operation } from '../call.ts';

const get = z.strictObject({ Name: z.string(), WithDecryption: ignored });
const put = z.strictObject({
  Name: z.string(),
  Value: z.string(),
  Type: z.literal('String').optional(),
  DataType: z.enum(['text', IMAGE_TYPE]).default('text'),
  Overwrite: z.boolean().default(false),
});

export function parameterCalls(parameters: Parameters): Record<string, Operation> {
  return {
    GetParameter: operation(
      get,
      ({ Name }) => {
        const { value, dataType } = orThrow(parameters.get(Name), 'ParameterNotFound', `Parameter ${Name} not found.`);
        return { Parameter: { Name, Value: value, DataType: dataType, ARN: parameterArn(Name), Type: 'String' } };
      },
      ({ Name }) => [{ arn: parameterArn(Name) }],
    ),

    PutParameter: operation(
      put,
      ({ Name, Value, DataType, Overwrite }) => {
        if (parameters.get(Name) && !Overwrite) throw new AwsError('ParameterAlreadyExists', `${Name} already exists.`);
        void parameters.put(Name, { value: Value, dataType: DataType });
        return { Tier: 'Standard' };
      },
      ({ Name, DataType }) => [
        { arn: parameterArn(Name) },
        ...(DataType === IMAGE_TYPE ? [{ arn: '*', action: 'ec2:DescribeImages' }] : []),
      ],
    ),
  };
}
