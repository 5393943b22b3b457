/** The limits that a cluster would pass with every group at its `maxSize`. Synthesis cannot see the account's own quotas. */
import { Annotations, Aspects, Token } from 'aws-cdk-lib';
import type * as ec2 from 'aws-cdk-lib/aws-ec2';
import type { Construct } from 'constructs';
import { parseCidr } from '../../shared/core/cidr.ts';
import { MAX_WORKERS, sumOfWorkers } from '../../shared/spec/validation/size.ts';
import type { PlacedGroup } from './placement.ts';

type Groups = readonly PlacedGroup[];

interface Quota {
  readonly name: string;
  readonly byDefault: number;
  needed(groups: Groups): number;
}

const RESERVED_IN_A_SUBNET = 5;
const GIB_IN_A_TIB = 1024;

/** By the id of its warning. Users acknowledge a warning by its id, so the ids stay as they are. */
const QUOTAS: Readonly<Record<string, Quota>> = {
  'muster:gp3Quota': {
    name: 'EBS\'s quota "Storage for General Purpose SSD (gp3) volumes, in TiB"',
    byDefault: 50,
    needed: (groups) => Math.ceil(sum(groups.map((group) => group.maxSize * diskOf(group))) / GIB_IN_A_TIB),
  },
  'muster:managedNodesQuota': { name: "Systems Manager's quota of managed nodes", byDefault: 2400, needed: nodesOf },
  'muster:networkInterfacesQuota': {
    name: 'VPC\'s quota "Network interfaces per Region"',
    byDefault: 5000,
    needed: nodesOf,
  },
  'muster:targetsQuota': {
    name: 'Elastic Load Balancing\'s quota "Targets per Target Group per Region"',
    byDefault: 1000,
    needed: mostTargets,
  },
};

/** Warns at synthesis, when every group has been added. */
export function warnOfSize(cluster: Construct, groups: () => Groups): void {
  Aspects.of(cluster).add({
    visit(node) {
      if (node !== cluster) return;
      for (const [id, warning] of Object.entries(warningsFor(groups()))) {
        if (warning) Annotations.of(cluster).addWarningV2(id, warning);
      }
    },
  });
}

function warningsFor(groups: Groups): Record<string, string | undefined> {
  return {
    'muster:maxWorkers': workersWarning(groups),
    'muster:subnetAddresses': addressWarning(groups),
    ...Object.fromEntries(Object.entries(QUOTAS).map(([id, quota]) => [id, quotaWarning(quota, groups)])),
  };
}

function workersWarning(groups: Groups): string | undefined {
  const most = sumOfWorkers(groups, 'maxSize');
  if (most <= MAX_WORKERS) return undefined;
  return `The groups have maxSize ${most} in all, and a cluster holds ${MAX_WORKERS} workers at most: lower a maxSize, or give the autoscaler the argument max-nodes-total`;
}

function quotaWarning({ name, byDefault, needed }: Quota, groups: Groups): string | undefined {
  if (needed(groups) <= byDefault) return undefined;
  return `At their maxSize the groups need ${needed(groups)} of ${name}, which is ${byDefault} by default: ask AWS to raise it, or lower a maxSize`;
}

/** Each group's subnets must also hold the other groups that can launch nowhere else. */
function addressWarning(groups: Groups): string | undefined {
  for (const { subnets } of groups) {
    const ids = subnets.map(({ subnetId }) => subnetId);
    const inside = groups.filter((group) => group.subnets.every(({ subnetId }) => ids.includes(subnetId)));
    const addresses = sum(subnets.map(addressesIn));
    if (subnets.length === 0 || nodesOf(inside) <= addresses) continue;
    const names = inside.map(({ name }) => name).join(', ');
    return `The subnets of ${names} have ${addresses} addresses, for ${nodesOf(inside)} nodes at maxSize: give a group other subnets, or lower its maxSize`;
  }
  return undefined;
}

/** Infinite where the range is not known. */
function addressesIn(subnet: ec2.ISubnet): number {
  try {
    if (Token.isUnresolved(subnet.ipv4CidrBlock)) return Number.POSITIVE_INFINITY;
    return 2 ** (32 - parseCidr(subnet.ipv4CidrBlock).prefix) - RESERVED_IN_A_SUBNET;
  } catch {
    // CDK throws for a subnet that was imported without its range.
    return Number.POSITIVE_INFINITY;
  }
}

function mostTargets(groups: Groups): number {
  const arns = groups.flatMap(({ targetGroups = [] }) => targetGroups);
  return Math.max(0, ...arns.map((arn) => nodesOf(groups.filter(({ targetGroups }) => targetGroups?.includes(arn)))));
}

function diskOf({ diskSize, volumes = [] }: PlacedGroup): number {
  return diskSize + sum(volumes.map(({ size }) => size));
}

function nodesOf(groups: Groups): number {
  return sum(groups.map(({ maxSize }) => maxSize));
}

function sum(values: readonly number[]): number {
  return values.reduce((total, value) => total + value, 0);
}
