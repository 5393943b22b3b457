/** Volumes as a storage driver would leave them. None can be attached here. */
import { z } from 'zod';
import { ZONES } from '../../account.ts';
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

export function volumeCalls(ids: Ids): Record<string, Operation> {
  const volumes: ListItem[] = [];
  return {
    CreateVolume: operation(create, ({ AvailabilityZone, Size, TagSpecification }) => {
      const id = ids.next('vol');
      const shape = { volumeId: id, availabilityZone: AvailabilityZone, size: Size, status: 'available' };
      volumes.push({ id, shape, filters: { 'volume-id': id }, tags: TagSpecification[0]?.Tag ?? {} });
      return shape;
    }),
    DescribeVolumes: describeCall('volumeSet', () => volumes),
  };
}
