/** The add-ons that a cluster has unless they are switched off. */
import { z } from 'zod';
import { chartSource } from './addons.ts';
import { document, matching } from './fields.ts';

const overrides = {
  repository: chartSource.repository.optional(),
  version: chartSource.version.optional(),
  values: document.optional(),
};

const autoscalerArguments = z.record(
  matching(/^[a-z][a-z0-9-]*$/, 'name a flag without its dashes, like scale-down-unneeded-time'),
  z.union([z.string(), z.number(), z.boolean()], 'write text, a number, true or false'),
);

const SWITCH = 'use true, false or a mapping with any of repository, version and values';
const switchable = z.union([z.boolean(), z.strictObject(overrides)], SWITCH);

export const defaultAddons = z.strictObject({
  clusterAutoscaler: z
    .union(
      [z.boolean(), z.strictObject({ ...overrides, arguments: autoscalerArguments.optional() })],
      `${SWITCH}, and arguments like { scale-down-unneeded-time: 5m }`,
    )
    .optional(),
  ebsCsiDriver: switchable.optional(),
  metricsServer: switchable.optional(),
  loadBalancerController: switchable.optional(),
});

export type DefaultAddonSettings = z.output<typeof defaultAddons>;
export type DefaultAddon = keyof DefaultAddonSettings;
