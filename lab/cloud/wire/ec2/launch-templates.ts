/** What cluster-autoscaler reads to learn the size of a node in a group that has none. */
import { z } from 'zod';
import { architectureOf } from '../../../../shared/spec/architecture.ts';
import { ZONES } from '../../account.ts';
import type { Ec2 } from '../../ec2/ec2.ts';
import { type TemplateVersion, templateNameOf } from '../../ec2/launch-templates.ts';
import { AwsError, orThrow } from '../../errors.ts';
import { between } from '../../properties.ts';
import { type Operation, operation } from '../call.ts';
import { listOf } from '../query.ts';

const NextToken = z.string().optional();
const describeVersions = z.strictObject({
  LaunchTemplateId: z.string().optional(),
  LaunchTemplateName: z.string().optional(),
  LaunchTemplateVersion: listOf(z.string()),
  MaxResults: between(1, 200).default(200),
  NextToken,
});
const describeTypes = z.strictObject({
  InstanceType: listOf(z.string()),
  MaxResults: between(5, 100).default(100),
  NextToken,
});
const describeOfferings = z.strictObject({
  LocationType: z.literal('availability-zone'),
  Filter: z.tuple([z.strictObject({ Name: z.literal('instance-type'), Value: listOf(z.string(), 200) })]),
  NextToken,
});

/** The lab has no catalogue. A type exists if its series and options are ones that EC2 uses. */
const FAMILY = /^(([acdfghimprtxz]|dl|gr|hpc|im|inf|is|trn|u|vt)\d+[abdefginqsuz]*|mac\d?|u)(-[a-z0-9]+)?\./;

/** Every type is as large as a node of the light lab. */
const TYPE_SHAPE = {
  vCpuInfo: { defaultVCpus: 2 },
  memoryInfo: { sizeInMiB: 8192 },
};

export function launchTemplateReads(ec2: Ec2): Record<string, Operation> {
  function idOf({ LaunchTemplateId: id, LaunchTemplateName: name }: z.output<typeof describeVersions>): string {
    if (!id === !name) throw new AwsError('InvalidParameterCombination', 'Give either a launch template ID or a name.');
    if (id) return ec2.launchTemplate(id, '$Latest').id;
    const named = ec2.launchTemplateVersions().find((each) => templateNameOf(each.id) === name);
    return orThrow(named, 'InvalidLaunchTemplateName.NotFoundException', `Launch template ${name} does not exist.`).id;
  }

  return {
    DescribeLaunchTemplateVersions: operation(describeVersions, (input, call) => {
      const id = idOf(input);
      const asked = input.LaunchTemplateVersion.map((version) => ec2.launchTemplate(id, version));
      const versions = asked.length > 0 ? asked : ec2.launchTemplateVersions().filter((each) => each.id === id);
      const key = ({ version }: TemplateVersion): string => String(version).padStart(5, '0');
      const page = call.page(versions, { token: input.NextToken, limit: input.MaxResults, key });
      return { launchTemplateVersionSet: page.items.map(versionShape), nextToken: page.token };
    }),

    DescribeInstanceTypeOfferings: operation(
      describeOfferings,
      ({ Filter: [{ Value }], LocationType, NextToken }, call) => {
        const offerings = Value.filter((type) => FAMILY.test(type)).flatMap((instanceType) =>
          ZONES.map((location) => ({ instanceType, locationType: LocationType, location })),
        );
        const page = call.page(offerings, {
          token: NextToken,
          limit: 1000,
          key: (each) => `${each.instanceType} ${each.location}`,
        });
        return { instanceTypeOfferingSet: page.items, nextToken: page.token };
      },
    ),

    DescribeInstanceTypes: operation(describeTypes, (input, call) => {
      const unknown = input.InstanceType.filter((type) => !FAMILY.test(type));
      if (unknown.length > 0) {
        throw new AwsError('InvalidInstanceType', `These instance types do not exist: [${unknown.join(', ')}]`);
      }
      const inUse = ec2.launchTemplateVersions().flatMap(({ type }) => type ?? []);
      const types = new Set(input.InstanceType.length > 0 ? input.InstanceType : inUse);
      const page = call.page([...types], { token: input.NextToken, limit: input.MaxResults, key: (type) => type });
      const instanceTypeSet = page.items.map((instanceType) => ({
        instanceType,
        ...TYPE_SHAPE,
        processorInfo: { supportedArchitectures: [architectureOf(instanceType) === 'arm64' ? 'arm64' : 'x86_64'] },
      }));
      return { instanceTypeSet, nextToken: page.token };
    }),
  };
}

function versionShape({ id, version, imageId, type }: TemplateVersion): object {
  return {
    launchTemplateId: id,
    launchTemplateName: templateNameOf(id),
    versionNumber: version,
    defaultVersion: version === 1,
    launchTemplateData: { imageId, instanceType: type },
  };
}
