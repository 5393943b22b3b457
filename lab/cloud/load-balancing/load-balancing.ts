import type { Cancel } from '../../../shared/core/clock.ts';
import { arn, REGION } from '../account.ts';
import type { Context } from '../context.ts';
import type { Ec2 } from '../ec2/ec2.ts';
import { AwsError, invalid, orThrow } from '../errors.ts';
import { type Listener, Listeners } from '../listeners.ts';
import type { Network } from '../network/network.ts';
import { type Properties, parse, type Tags } from '../properties.ts';
import { balancerSchema, listenerSchema, targetGroupSchema } from './settings.ts';
import { type Endpoint, TargetGroup, type TargetGroupDeps } from './target-group.ts';

export interface LoadBalancer {
  readonly arn: string;
  readonly dnsName: string;
  readonly address: string;
  readonly interfaceId: string;
  readonly vpcId: string;
  readonly tags: Tags;
  readonly attributes: Tags;
}

interface BalancerListener extends Endpoint {
  readonly arn: string;
  readonly dnsName: string;
  readonly loadBalancerArn: string;
  readonly targetGroupArn: string;
}

interface DrainedTarget extends Endpoint {
  readonly targetGroupArn: string;
  /** Whether the group is set to close the connections that are still open. */
  readonly endsConnections: boolean;
}

export class LoadBalancing {
  readonly #context: Context;
  readonly #network: Network;
  readonly #ec2: Ec2;
  readonly #balancers = new Map<string, LoadBalancer>();
  readonly #listeners = new Map<string, BalancerListener>();
  readonly #groups = new Map<string, TargetGroup>();
  readonly #changes = new Listeners();
  readonly #drained = new Listeners<DrainedTarget>();

  constructor(context: Context, network: Network, ec2: Ec2) {
    this.#context = context;
    this.#network = network;
    this.#ec2 = ec2;
    ec2.onChange(({ id, state }) => {
      if (state === 'terminated') for (const group of this.#groups.values()) group.deregisterInstance(id);
    });
  }

  createLoadBalancer(name: string, properties: Properties): LoadBalancer {
    const settings = parse(balancerSchema, properties, `load balancer ${name}`);
    const { Subnets, SecurityGroups } = settings;
    const zones = new Set(Subnets.map((id) => this.#network.zoneOf(id)));
    if (zones.size < Subnets.length) throw invalid('A load balancer cannot have two subnets in one Availability Zone');
    const { id: interfaceId, address } = this.#network.createInterface({
      subnetId: Subnets[0],
      securityGroupIds: SecurityGroups,
      isUnfiltered: SecurityGroups.length === 0,
    });
    const id = this.#context.ids.hex(16);
    const dnsName = `${name}-${id}.elb.${REGION}.amazonaws.com`;
    const balancer = {
      arn: arn('elasticloadbalancing', `loadbalancer/net/${name}/${id}`),
      dnsName,
      address,
      interfaceId,
      vpcId: this.#network.parts.get('subnet', Subnets[0]).VpcId,
      tags: settings.Tags,
      attributes: settings.LoadBalancerAttributes,
    };
    this.#balancers.set(balancer.arn, balancer);
    this.#changes.emit();
    return balancer;
  }

  /** A group of the same name is updated, and keeps its targets. */
  putTargetGroup(name: string, properties: Properties): string {
    const settings = parse(targetGroupSchema, properties, `target group ${name}`);
    this.#network.vpcCidr(settings.VpcId);
    if (settings.HealthCheckProtocol === 'TCP' && settings.HealthCheckPath) {
      throw invalid('Health check paths are not supported for TCP health checks');
    }
    const prefix = arn('elasticloadbalancing', `targetgroup/${name}/`);
    const groupArn =
      [...this.#groups.keys()].find((key) => key.startsWith(prefix)) ?? prefix + this.#context.ids.hex(16);
    const group = this.#groups.get(groupArn) ?? new TargetGroup(this.#groupDeps(groupArn), settings);
    group.settings = settings;
    this.#groups.set(groupArn, group);
    this.#changes.emit();
    return groupArn;
  }

  createListener(properties: Properties): string {
    const { LoadBalancerArn, Port: port, DefaultActions } = parse(listenerSchema, properties, 'a listener');
    const missing = `Load balancer '${LoadBalancerArn}' not found`;
    const { address, dnsName } = orThrow(this.#balancers.get(LoadBalancerArn), 'LoadBalancerNotFound', missing);
    const targetGroupArn = DefaultActions[0].TargetGroupArn;
    this.targetGroup(targetGroupArn);
    if (this.listeners().some((other) => other.address === address && other.port === port)) {
      throw new AwsError('DuplicateListener', 'A listener already exists on this port for this load balancer');
    }
    const created = `${LoadBalancerArn.replace(':loadbalancer/', ':listener/')}/${this.#context.ids.hex(16)}`;
    const listener = { arn: created, address, port, dnsName, loadBalancerArn: LoadBalancerArn, targetGroupArn };
    this.#listeners.set(created, listener);
    this.#changes.emit();
    return created;
  }

  /** Accepts a listener, a target group, or a load balancer with its listeners. */
  remove(removed: string): void {
    if (this.listeners().some(({ targetGroupArn }) => targetGroupArn === removed)) {
      throw new AwsError('ResourceInUse', `Target group '${removed}' is currently in use by a listener or a rule`);
    }
    for (const listener of this.listeners()) {
      if (listener.arn === removed || listener.loadBalancerArn === removed) this.#listeners.delete(listener.arn);
    }
    const balancer = this.#balancers.get(removed);
    if (balancer) this.#network.remove(balancer.interfaceId);
    this.#balancers.delete(removed);
    this.#groups.get(removed)?.close();
    this.#groups.delete(removed);
    this.#changes.emit();
  }

  balancers(): LoadBalancer[] {
    return [...this.#balancers.values()];
  }

  listeners(): BalancerListener[] {
    return [...this.#listeners.values()];
  }

  targetGroup(groupArn: string): TargetGroup {
    return orThrow(this.#groups.get(groupArn), 'TargetGroupNotFound', `Target groups '${groupArn}' not found`);
  }

  targetGroupArns(): string[] {
    return [...this.#groups.keys()];
  }

  findTargetGroup(groupArn: string): TargetGroup | undefined {
    return this.#groups.get(groupArn);
  }

  /** Where the listener sends its next connection. */
  pickTarget(listenerArn: string): (Endpoint & { readonly preservesClientIp: boolean }) | undefined {
    const group = this.#groups.get(this.#listeners.get(listenerArn)?.targetGroupArn ?? '');
    const target = group?.pick();
    if (!group || !target) return undefined;
    return { ...target, preservesClientIp: group.settings.TargetGroupAttributes['preserve_client_ip.enabled'] };
  }

  onChange(listener: Listener): Cancel {
    return this.#changes.add(listener);
  }

  onDrained(listener: Listener<DrainedTarget>): Cancel {
    return this.#drained.add(listener);
  }

  #groupDeps(targetGroupArn: string): TargetGroupDeps {
    return {
      context: this.#context,
      network: this.#network,
      ec2: this.#ec2,
      checker: () => this.listeners().find((listener) => listener.targetGroupArn === targetGroupArn)?.address,
      changed: () => this.#changes.emit(),
      drained: (target) => {
        const attributes = this.targetGroup(targetGroupArn).settings.TargetGroupAttributes;
        const endsConnections = attributes['deregistration_delay.connection_termination.enabled'];
        this.#drained.emit({ ...target, targetGroupArn, endsConnections });
      },
    };
  }
}
