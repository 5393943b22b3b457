import { GetParameterCommand, PutParameterCommand, SSMClient } from '@aws-sdk/client-ssm';
import { IMAGE_DATA_TYPE } from '../../core/names.ts';
import { type Aws, senderFor } from './aws.ts';

/** The parameters from which launch templates take their image. */
export interface ImageParameters {
  get(name: string): Promise<string>;
  /** Systems Manager validates the image asynchronously, so only a later read shows the change. */
  put(name: string, imageId: string): Promise<void>;
}

export function connectImageParameters(aws: Aws): ImageParameters {
  const send = senderFor(aws, SSMClient);
  return {
    async get(Name) {
      const { Parameter } = await send(new GetParameterCommand({ Name }));
      return Parameter?.Value ?? '';
    },
    async put(Name, Value) {
      const input = { Name, Value, Type: 'String', DataType: IMAGE_DATA_TYPE, Overwrite: true } as const;
      await send(new PutParameterCommand(input));
    },
  };
}
