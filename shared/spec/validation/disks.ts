/** What EC2 would refuse only as it launches a machine, when the deploy is over. */

import { GP3_BASELINE, IOPS_PER_GIB } from '../node-files/volumes.ts';
import type { GroupSpec } from '../spec.ts';
import type { Problem } from './problems.ts';

const IOPS_PER_MIB = 4;

export function diskConflicts(group: GroupSpec, at: Problem['path']): Problem[] {
  const { diskSize, diskIops = GP3_BASELINE.iops, diskThroughput, volumes = [] } = group;
  const problems: Problem[] = [];
  function add(key: string, message: string | undefined, prefix = ''): void {
    if (message) problems.push({ path: [...at, key], message: prefix + message });
  }

  add('diskIops', excessIops(diskIops, diskSize), 'is ');
  add('diskThroughput', excessThroughput(diskThroughput, diskIops), 'is ');
  for (const [index, { mountPath, size, iops = GP3_BASELINE.iops, throughput }] of volumes.entries()) {
    add('volumes', excessIops(iops, size), `gives ${mountPath} the iops `);
    add('volumes', excessThroughput(throughput, iops), `gives ${mountPath} the throughput `);
    if (mountPath === volumes[index - 1]?.mountPath) add('volumes', `has ${mountPath} twice; keep one`);
  }
  return problems;
}

function excessIops(iops: number, size: number): string | undefined {
  const most = Math.max(size * IOPS_PER_GIB, GP3_BASELINE.iops);
  return iops > most ? `${iops}; gp3 allows ${most} for ${size} GiB: lower it, or raise the size` : undefined;
}

function excessThroughput(throughput: number | undefined, iops: number): string | undefined {
  const most = Math.floor(iops / IOPS_PER_MIB);
  if (throughput === undefined || throughput <= most) return undefined;
  return `${throughput}; gp3 allows ${most} for ${iops} IOPS: lower it, or raise the IOPS`;
}
