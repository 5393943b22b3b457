/** The volumes that instances are launched with, and those that a storage driver would leave, which cannot be attached. */
import { z } from 'zod';
import { ZONES } from '../../account.ts';
import type { Ec2, Instance } from '../../ec2/ec2.ts';
import type { Ids } from '../../ids.ts';
import { between, ignored, pairs } from '../../properties.ts';
import { type Operation, operation } from '../call.ts';
import { listOf } from '../query.ts';
import { describeCall, type ListItem } from './describe.ts';

const create = z.strictObject({
  AvailabilityZone: z.enum(ZONES),
  Size: between(1, 65_536),
  ClientToken: ignored,
  TagSpecification: listOf(z.strictObject({ ResourceType: z.literal('volume'), Tag: pairs }), 1),
});

export function volumeCalls(ids: Ids, ec2: Ec2): Record<string, Operation> {
  const volumes: ListItem[] = [];
  return {
    CreateVolume: operation(create, ({ AvailabilityZone, Size, TagSpecification }) => {
      const id = ids.next('vol');
      const shape = { volumeId: id, availabilityZone: AvailabilityZone, size: Size, status: 'available' };
      volumes.push({
        id,
        shape,
        filters: { 'volume-id': id, 'attachment.instance-id': '' },
        tags: TagSpecification[0]?.Tag ?? {},
      });
      return shape;
    }),
    DescribeVolumes: describeCall('volumeSet', () => [...volumes, ...ec2.instances().flatMap(volumesOf)]),
  };
}

function volumesOf({ id: instanceId, state, zone, volumes, template }: Instance): ListItem[] {
  if (state === 'terminated') return [];
  return volumes.map(({ id, device, size, type, iops, throughput, isEncrypted }) => ({
    id,
    filters: { 'volume-id': id, 'attachment.instance-id': instanceId },
    tags: template.volumeTags,
    shape: {
      volumeId: id,
      availabilityZone: zone,
      size,
      volumeType: type,
      iops,
      throughput,
      encrypted: isEncrypted,
      status: 'in-use',
      attachmentSet: [{ instanceId, device, status: 'attached', deleteOnTermination: true }],
    },
  }));
}
