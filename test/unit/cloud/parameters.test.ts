import { describe, expect, it } from 'vitest';
import { SECOND } from '../../../shared/core/clock.ts';
import { Account } from './account.ts';

const [FIRST, SECOND_IMAGE] = ['ami-11111111', 'ami-22222222'];
const image = (Value: string) => ({ Name: '/image', Value, DataType: 'aws:ec2:image', Overwrite: true });
const LaunchTemplateData = { ImageId: 'resolve:ssm:/image' };

describe('a parameter that names an image', () => {
  it('changes some time after the call, and not at all to what is no image', async () => {
    const { aws, clock } = new Account();
    const value = async () => (await aws.ssm.getParameter({ Name: '/image' })).Parameter.Value;
    await aws.ssm.putParameter(image(FIRST));
    await expect(value()).rejects.toMatchObject({ name: 'ParameterNotFound' });
    await aws.ssm.putParameter(image('ubuntu'));
    await clock.advance(SECOND);

    expect(await value()).toBe(FIRST);
  });

  it('is written only by a role that may also describe images', async () => {
    const { ssm } = new Account().withRole([{ Effect: 'Allow', Action: 'ssm:PutParameter', Resource: '*' }]);

    await expect(ssm.putParameter(image(FIRST))).rejects.toThrow('ec2:DescribeImages');
  });

  it('is resolved at each launch, under one version of the launch template', async () => {
    const account = new Account();
    const { aws, clock, cloud } = account;
    await aws.ssm.putParameter(image(FIRST));
    await clock.advance(SECOND);
    const { id } = cloud.ec2.putLaunchTemplate(undefined, { LaunchTemplateData });
    await account.launch(1, { LaunchTemplate: { LaunchTemplateId: id, Version: '1' } });
    await aws.ssm.putParameter(image(SECOND_IMAGE));
    await clock.advance(SECOND);
    cloud.autoScaling.resize('workers', { desired: 2 });
    await clock.advance(SECOND);

    const { instances } = cloud.autoScaling.group('workers');
    expect(instances.map((each) => cloud.ec2.instance(each.id).imageId)).toEqual([FIRST, SECOND_IMAGE]);
  });

  it('must exist, with its data type, before a launch template can name it', async () => {
    const { aws, cloud } = new Account();
    const make = () => cloud.ec2.putLaunchTemplate(undefined, { LaunchTemplateData });
    expect(make).toThrow('was not found');
    await aws.ssm.putParameter({ Name: '/image', Value: FIRST });

    expect(make).toThrow('Unsupported data type');
  });
});
