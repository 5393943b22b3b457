/** These shape the template alone, so they are no part of the spec. */
import { z } from 'zod';
import { LOG_LEVELS } from '../../shared/core/log.ts';

const ADDRESS = 'write an http or https address of up to 300 characters, without a "#"';
const TOPIC = 'write the ARN of a standard SNS topic, like arn:aws:sns:eu-west-1:123456789012:alerts';

export const monitoringOptions = z.strictObject({
  dashboard: z.boolean('use true or false').optional(),
  logLevel: z.enum(LOG_LEVELS, 'use debug, info or warn').optional(),
  runbookUrl: z
    .string(ADDRESS)
    .regex(/^https?:\/\/[A-Za-z0-9._~:/?&=%@+-]{1,292}$/, ADDRESS)
    .optional(),
});

export const monitoringKeys = monitoringOptions.extend({
  alarmTopic: z
    .string(TOPIC)
    .regex(/^arn:aws[a-z-]*:sns:[a-z0-9-]+:\d{12}:[\w-]{1,256}$/, TOPIC)
    .optional(),
});
