/** The lab's cluster runs in one region. The others hold buckets and secrets, and no machine. */
import type { Faults } from '../cloud/faults.ts';
import type { WireResponse } from '../cloud/wire/protocol.ts';
import { element } from '../cloud/wire/xml.ts';

export function isDown(faults: Faults, region: string): boolean {
  return faults.list().some((fault) => fault.kind === 'region-down' && fault.region === region);
}

export const NO_INSTANCES: WireResponse = {
  status: 200,
  headers: { 'content-type': 'text/xml' },
  body: element('DescribeInstancesResponse', { reservationSet: '' }),
};
