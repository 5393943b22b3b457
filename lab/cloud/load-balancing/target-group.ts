import { isIPv4 } from 'node:net';
import { type Cancel, SECOND } from '../../../shared/core/clock.ts';
import type { Context } from '../context.ts';
import type { Ec2 } from '../ec2/ec2.ts';
import { AwsError, invalid } from '../errors.ts';
import type { Network } from '../network/network.ts';
import type { TargetGroupSettings } from './settings.ts';

export interface Endpoint {
  readonly address: string;
  readonly port: number;
  /** Set in a group of the type `instance`. */
  readonly instanceId?: string;
}

export interface TargetStatus extends Endpoint {
  readonly state: 'initial' | 'healthy' | 'unhealthy' | 'draining' | 'unused';
  readonly reason?: string;
}

interface Target extends Endpoint {
  phase: 'registering' | 'initial' | 'healthy' | 'unhealthy' | 'draining';
  hasEverPassed: boolean;
  /** Checks in a row: passes count up from zero, and failures down. */
  streak: number;
  cancelTimer?: Cancel;
}

export interface TargetGroupDeps {
  readonly context: Context;
  readonly network: Network;
  readonly ec2: Ec2;
  /** The address of the load balancer that forwards to the group, if one does. */
  checker(): string | undefined;
  changed(): void;
  drained(target: Endpoint): void;
}

const STATUSES = {
  registering: { state: 'initial', reason: 'Elb.RegistrationInProgress' },
  initial: { state: 'initial', reason: 'Elb.InitialHealthChecking' },
  healthy: { state: 'healthy' },
  unhealthy: { state: 'unhealthy', reason: 'Target.FailedHealthChecks' },
  draining: { state: 'draining', reason: 'Target.DeregistrationInProgress' },
} as const;

export class TargetGroup {
  settings: TargetGroupSettings;
  readonly #deps: TargetGroupDeps;
  readonly #targets = new Map<string, Target>();
  #turn = 0;

  constructor(deps: TargetGroupDeps, settings: TargetGroupSettings) {
    this.#deps = deps;
    this.settings = settings;
  }

  /** What a target's id stands for in this type of group. */
  endpointOf(id: string, port = this.settings.Port): Endpoint {
    if (this.settings.TargetType === 'ip') {
      if (!isIPv4(id)) throw invalid(`The IP address '${id}' is not a valid IPv4 address`);
      return { address: id, port };
    }
    const instance = this.#deps.ec2.instance(id);
    if (!instance) throw new AwsError('InvalidTarget', `The following targets are not valid instances: '${id}'`);
    return { address: instance.address ?? '', port, instanceId: id };
  }

  register(endpoint: Endpoint): void {
    if (this.#isDown(endpoint)) {
      throw new AwsError('InvalidTarget', `The following targets are not in a running state: '${endpoint.instanceId}'`);
    }
    const { faults, timings } = this.#deps.context;
    const known = this.#targets.get(keyOf(endpoint));
    if (known && known.phase !== 'draining') return;
    known?.cancelTimer?.();
    const target: Target = { ...endpoint, phase: 'registering', hasEverPassed: false, streak: 0 };
    this.#targets.set(keyOf(target), target);
    this.#after(target, timings.targetRegistration + (faults.trigger('slow-targets')?.delay ?? 0), () => {
      this.#enter(target, 'initial');
      void this.#check(target);
    });
    this.#deps.changed();
  }

  deregister(endpoint: Endpoint): void {
    const target = this.#targets.get(keyOf(endpoint));
    if (!target || target.phase === 'draining') return;
    this.#after(target, this.settings.TargetGroupAttributes['deregistration_delay.timeout_seconds'] * SECOND, () => {
      this.#targets.delete(keyOf(target));
      this.#deps.drained(endpoint);
      this.#deps.changed();
    });
    this.#enter(target, 'draining');
  }

  deregisterInstance(id: string): void {
    for (const target of this.#targets.values()) if (target.instanceId === id) this.deregister(target);
  }

  statuses(): TargetStatus[] {
    return [...this.#targets.values()].map(({ address, port, instanceId }) =>
      this.statusOf({ address, port, ...(instanceId && { instanceId }) }),
    );
  }

  statusOf(endpoint: Endpoint): TargetStatus {
    const unused = (reason: string): TargetStatus => ({ ...endpoint, state: 'unused', reason });
    const phase = this.#targets.get(keyOf(endpoint))?.phase;
    if (!phase) return unused('Target.NotRegistered');
    if (phase !== 'draining' && !this.#deps.checker()) return unused('Target.NotInUse');
    if (phase !== 'draining' && this.#isDown(endpoint)) return unused('Target.InvalidState');
    return { ...endpoint, ...STATUSES[phase] };
  }

  /** With no healthy target, a load balancer fails open. */
  pick(): Endpoint | undefined {
    const known = [...this.#targets.values()].filter(({ phase }) => phase !== 'registering' && phase !== 'draining');
    const healthy = known.filter(({ phase }) => phase === 'healthy');
    const choices = healthy.length > 0 ? healthy : known;
    const target = choices[this.#turn++ % choices.length];
    return target && { address: target.address, port: target.port };
  }

  close(): void {
    for (const target of this.#targets.values()) target.cancelTimer?.();
    this.#targets.clear();
  }

  async #check(target: Target): Promise<void> {
    const { HealthCheckIntervalSeconds, HealthyThresholdCount, UnhealthyThresholdCount } = this.settings;
    this.#after(target, HealthCheckIntervalSeconds * SECOND, () => void this.#check(target));
    const from = this.#deps.checker();
    if (!from) return;
    const hasPassed = await this.#probe(from, target);
    if (target.phase === 'draining') return;
    target.streak = hasPassed ? Math.max(target.streak, 0) + 1 : Math.min(target.streak, 0) - 1;
    if (target.streak >= (target.hasEverPassed ? HealthyThresholdCount : 1)) this.#enter(target, 'healthy');
    if (-target.streak >= UnhealthyThresholdCount) this.#enter(target, 'unhealthy');
    target.hasEverPassed ||= hasPassed;
  }

  async #probe(from: string, { address, port: trafficPort }: Target): Promise<boolean> {
    const { context, network } = this.#deps;
    const { HealthCheckProtocol: protocol, HealthCheckPort, HealthCheckPath = '/' } = this.settings;
    const port = HealthCheckPort === 'traffic-port' ? trafficPort : HealthCheckPort;
    const timeout = (this.settings.HealthCheckTimeoutSeconds ?? (protocol === 'HTTP' ? 6 : 10)) * SECOND;
    const path = protocol === 'TCP' ? undefined : HealthCheckPath;
    // Scripted machines have no packet filter, so security groups are applied here.
    if (!network.allows(from, address, port)) return false;
    return context.hardware.probe({ from, address, port, protocol, path, timeout });
  }

  #isDown({ instanceId }: Endpoint): boolean {
    return instanceId !== undefined && this.#deps.ec2.instance(instanceId)?.state !== 'running';
  }

  #after(target: Target, delay: number, callback: () => void): void {
    target.cancelTimer?.();
    target.cancelTimer = this.#deps.context.clock.after(delay, callback);
  }

  #enter(target: Target, phase: Target['phase']): void {
    if (target.phase === phase) return;
    target.phase = phase;
    this.#deps.changed();
  }
}

function keyOf({ address, port, instanceId }: Endpoint): string {
  return `${instanceId ?? address}:${port}`;
}
