import { Token } from 'aws-cdk-lib';
import * as ec2 from 'aws-cdk-lib/aws-ec2';
import { PORTS } from '../../shared/core/names.ts';

/** A rule for a range of ports leaves etcd's closed here. Only a rule that names no other port opens them. */
export class ControlPlaneSecurityGroup extends ec2.SecurityGroup {
  override addIngressRule(peer: ec2.IPeer, port: ec2.Port, description?: string, remoteRule?: boolean): void {
    for (const part of aroundEtcd(port)) super.addIngressRule(peer, part, description, remoteRule);
  }
}

function aroundEtcd(port: ec2.Port): ec2.Port[] {
  const rule: { ipProtocol: string; fromPort: number; toPort: number } = port.toRuleJson();
  const { ipProtocol, fromPort, toPort } = rule;
  if (ipProtocol === ec2.Protocol.ALL) return [...aroundEtcd(ec2.Port.allTcp()), ec2.Port.allUdp(), ec2.Port.allIcmp()];
  if (ipProtocol !== ec2.Protocol.TCP || [fromPort, toPort].some(Token.isUnresolved)) return [port];
  if (toPort < PORTS.etcdClient || fromPort > PORTS.etcdPeer) return [port];
  const parts = [
    ...(fromPort < PORTS.etcdClient ? [ec2.Port.tcpRange(fromPort, PORTS.etcdClient - 1)] : []),
    ...(toPort > PORTS.etcdPeer ? [ec2.Port.tcpRange(PORTS.etcdPeer + 1, toPort)] : []),
  ];
  return parts.length > 0 ? parts : [port];
}
