import { z } from 'zod';
import { between, flag, ignored, pairs } from '../properties.ts';

export const port = between(1, 65_535);

export const balancerSchema = z.strictObject({
  Type: z.literal('network'),
  Subnets: z.tuple([z.string()], z.string()),
  SecurityGroups: z.array(z.string()).default([]),
  IpAddressType: z.literal('ipv4').optional(),
  LoadBalancerAttributes: pairs,
  Name: ignored,
  Scheme: ignored,
  Tags: pairs,
});

export const listenerSchema = z.strictObject({
  LoadBalancerArn: z.string(),
  Port: port,
  Protocol: z.literal('TCP'),
  DefaultActions: z.tuple([z.strictObject({ Type: z.literal('forward'), TargetGroupArn: z.string() })]),
});

const attributes = z.strictObject({
  'deregistration_delay.timeout_seconds': between(0, 3600).default(300),
  'preserve_client_ip.enabled': flag.default(false),
  'deregistration_delay.connection_termination.enabled': flag.default(false),
  'target_health_state.unhealthy.connection_termination.enabled': ignored,
  'load_balancing.cross_zone.enabled': ignored,
});

export const targetGroupSchema = z.strictObject({
  TargetType: z.enum(['ip', 'instance']).default('instance'),
  Protocol: z.literal('TCP'),
  Port: port,
  VpcId: z.string(),
  HealthCheckEnabled: z.literal([true, 'true']).optional(),
  HealthCheckProtocol: z.enum(['TCP', 'HTTP', 'HTTPS']).default('TCP'),
  HealthCheckPort: z.union([z.literal('traffic-port'), port]).default('traffic-port'),
  HealthCheckPath: z.string().optional(),
  HealthCheckIntervalSeconds: between(5, 300).default(30),
  HealthCheckTimeoutSeconds: between(2, 120).optional(),
  HealthyThresholdCount: between(2, 10).default(5),
  UnhealthyThresholdCount: between(2, 10).default(2),
  TargetGroupAttributes: pairs.transform((value): unknown => value).pipe(attributes),
  IpAddressType: z.literal('ipv4').optional(),
  Matcher: ignored,
  Name: ignored,
  Tags: pairs,
});

export type TargetGroupSettings = z.output<typeof targetGroupSchema>;
