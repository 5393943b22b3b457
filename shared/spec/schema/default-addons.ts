/** The add-ons that a cluster has unless they are switched off. */
import { z } from 'zod';
import { chartSource } from './addons.ts';
import { document, matching } from './fields.ts';

export const overrideKeys = {
  /** A mirror of the chart's repository. */
  repository: chartSource.repository.optional(),
  /** The chart's version. @default the one that Muster pins */
  version: chartSource.version.optional(),
  /** Helm values, on top of Muster's own. */
  values: document.optional(),
};

const autoscalerArguments = z.record(
  matching(/^[a-z][a-z0-9-]*$/, 'name a flag without its dashes, like scale-down-unneeded-time'),
  z.union([z.string(), z.number(), z.boolean()], 'write text, a number, true or false'),
);

export const autoscalerKeys = {
  ...overrideKeys,
  /** Flags without their dashes, like `{ 'scale-down-unneeded-time': '5m' }`. */
  arguments: autoscalerArguments.optional(),
};

const SWITCH = 'use true, false or a mapping with any of repository, version and values';
const switchable = z.union([z.boolean(), z.strictObject(overrideKeys)], SWITCH);

export const defaultAddonKeys = {
  /** Sizes the worker groups. @default true */
  clusterAutoscaler: z
    .union(
      [z.boolean(), z.strictObject(autoscalerKeys)],
      `${SWITCH}, and arguments like { scale-down-unneeded-time: 5m }`,
    )
    .optional(),
  /** Serves volume claims, with an encrypted gp3 class as the default. @default true */
  ebsCsiDriver: switchable.optional(),
  /** Serves `kubectl top` and horizontal pod autoscalers. @default true */
  metricsServer: switchable.optional(),
  /** Serves Services of type LoadBalancer, and Ingresses of the class `alb`. @default true */
  loadBalancerController: switchable.optional(),
};

export type DefaultAddonSettings = z.output<z.ZodObject<typeof defaultAddonKeys>>;
export type DefaultAddon = keyof DefaultAddonSettings;
