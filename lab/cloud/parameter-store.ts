/** Parameter Store: what stacks and callers have put there, and the public parameters that name images. */
import { sleep } from '../../shared/core/clock.ts';
import { arn } from './account.ts';
import type { Context } from './context.ts';
import { AwsError, orThrow } from './errors.ts';

/** Every image id boots the lab's own image. */
const PUBLIC_PARAMETERS: readonly (readonly [RegExp, string])[] = [
  [
    /^\/aws\/service\/canonical\/ubuntu\/server\/24\.04\/stable\/current\/(amd64|arm64)\/hvm\/ebs-gp3\/ami-id$/,
    'ami-00000000000002404',
  ],
  [
    /^\/aws\/service\/canonical\/ubuntu\/server\/24\.04\/stable\/20\d{6}(\.\d+)?\/(amd64|arm64)\/hvm\/ebs-gp3\/ami-id$/,
    'ami-00000000000012404',
  ],
];

export const IMAGE_TYPE = 'aws:ec2:image';
const ALIAS = 'resolve:ssm:';

export interface Parameter {
  readonly value: string;
  readonly dataType: string;
}

export function parameterArn(name: string): string {
  return arn('ssm', `parameter/${name.replace(/^\//, '')}`);
}

export class Parameters {
  readonly #context: Context;
  readonly #stored = new Map<string, Parameter>();

  constructor(context: Context) {
    this.#context = context;
  }

  get(name: string): Parameter | undefined {
    const value = PUBLIC_PARAMETERS.find(([path]) => path.test(name))?.[1];
    return value ? { value, dataType: IMAGE_TYPE } : this.#stored.get(name);
  }

  /** An image is validated after the call returns, and an invalid one changes nothing. Resolves to the result. */
  async put(name: string, parameter: Parameter): Promise<boolean> {
    if (parameter.dataType === IMAGE_TYPE) {
      await sleep(this.#context.clock, this.#context.timings.imageValidation);
      if (!/^ami-[0-9a-f]{8,17}$/.test(parameter.value)) return false;
    }
    this.store(name, parameter);
    return true;
  }

  store(name: string, parameter: Parameter): void {
    this.#stored.set(name, parameter);
  }

  delete(name: string): void {
    this.#stored.delete(name);
  }

  /** What a launch template's `ImageId` stands for at this moment. */
  resolveImage(imageId: string): string {
    if (!imageId.startsWith(ALIAS)) return imageId;
    const name = imageId.slice(ALIAS.length);
    const { value, dataType } = orThrow(this.get(name), 'SsmInvalidParameter', `The parameter ${name} was not found.`);
    if (dataType === IMAGE_TYPE) return value;
    throw new AwsError('SsmInvalidParameter', `Unsupported data type. Only ${IMAGE_TYPE} is supported.`);
  }
}
