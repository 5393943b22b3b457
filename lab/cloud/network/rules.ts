import { z } from 'zod';
import { addressToNumber, parseCidr } from '../../../shared/core/cidr.ts';
import { invalid, unsupported } from '../errors.ts';
import type { Flow } from '../hardware.ts';
import { ignored, integer, parse, text } from '../properties.ts';

export type Traffic = Pick<Flow, 'protocol' | 'ports'>;
export type Direction = 'ingress' | 'egress';

/** The other end of a connection, as a rule sees it. */
export interface Peer {
  readonly address: string;
  readonly securityGroupIds: readonly string[];
}

export interface Rule extends Traffic {
  readonly cidr?: string;
  readonly peerGroupId?: string;
}

export const ALLOW_ALL: Rule = { protocol: 'all', cidr: '0.0.0.0/0' };

const PROTOCOLS = new Map(
  Object.entries({ '-1': 'all', 6: 'tcp', 17: 'udp', 1: 'icmp', tcp: 'tcp', udp: 'udp', icmp: 'icmp' }),
);

const ruleSchema = z.strictObject({
  IpProtocol: text,
  FromPort: integer.optional(),
  ToPort: integer.optional(),
  CidrIp: z.cidrv4().optional(),
  SourceSecurityGroupId: z.string().optional(),
  DestinationSecurityGroupId: z.string().optional(),
  GroupId: z.string().optional(),
  Description: ignored,
});

export function parseRule(direction: Direction, properties: unknown): Rule & { readonly groupId?: string } {
  const rule = parse(ruleSchema, properties, `an ${direction} rule`);
  // EC2 knows any other protocol by its number alone.
  const protocol = PROTOCOLS.get(rule.IpProtocol.toLowerCase()) ?? /^\d{1,3}$/.exec(rule.IpProtocol)?.[0];
  if (!protocol) throw unsupported(`the IP protocol ${rule.IpProtocol}`);
  const peerGroupId = direction === 'ingress' ? rule.SourceSecurityGroupId : rule.DestinationSecurityGroupId;
  if (!peerGroupId === !rule.CidrIp) throw invalid(`An ${direction} rule needs either a CidrIp or a security group`);
  const parsed = { protocol, peerGroupId, cidr: rule.CidrIp, groupId: rule.GroupId };
  if (protocol !== 'tcp' && protocol !== 'udp') return parsed;
  const { FromPort = -1, ToPort = -1 } = rule;
  if (FromPort < 0 || FromPort > ToPort || ToPort > 65535) throw invalid(`A ${protocol} rule needs a range of ports`);
  return { ...parsed, ports: [FromPort, ToPort] };
}

export function contains(cidr: string, address: string): boolean {
  const { first, last } = parseCidr(cidr);
  return first <= addressToNumber(address) && addressToNumber(address) <= last;
}

export function matchesPeer({ cidr, peerGroupId = '' }: Rule, peer: Peer): boolean {
  return cidr ? contains(cidr, peer.address) : peer.securityGroupIds.includes(peerGroupId);
}

export function allowsTcp({ protocol, ports }: Traffic, port: number): boolean {
  return protocol === 'all' || (protocol === 'tcp' && !!ports && ports[0] <= port && port <= ports[1]);
}

/** What both sides allow, without duplicates. */
export function allowedByBoth(egress: readonly Traffic[], ingress: readonly Traffic[]): Traffic[] {
  const all = egress.flatMap((out) => ingress.flatMap((into) => intersect(out, into) ?? []));
  if (all.some(({ protocol }) => protocol === 'all')) return [{ protocol: 'all' }];
  return [...new Map(all.map((traffic) => [`${traffic.protocol} ${traffic.ports}`, traffic])).values()];
}

function intersect(one: Traffic, other: Traffic): Traffic | undefined {
  const [wide, { protocol, ports }] = one.protocol === 'all' ? [one, other] : [other, one];
  if (wide.protocol !== 'all' && wide.protocol !== protocol) return undefined;
  if (!ports) return { protocol };
  const [least, most] = wide.ports ?? ports;
  const [first, last] = [Math.max(ports[0], least), Math.min(ports[1], most)];
  return first <= last ? { protocol, ports: [first, last] } : undefined;
}
