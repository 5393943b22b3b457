import { Logger } from '@aws-lambda-powertools/logger';
import type { Log, LogFields } from '../../core/log.ts';
import { INSTANCE_ID_PATTERN } from '../../core/names.ts';

/** Writes one JSON object a line. POWERTOOLS_LOG_LEVEL sets the level. */
export function jsonLog(serviceName: string): Log {
  const logger = new Logger({ serviceName });
  return {
    debug: (message, fields) => logger.debug(message, withInstanceId(fields)),
    info: (message, fields) => logger.info(message, withInstanceId(fields)),
    warn: (message, fields) => logger.warn(message, withInstanceId(fields)),
  };
}

/** Adds `instanceId`, so that one query finds every function's lines about an instance. */
function withInstanceId(fields: LogFields): LogFields {
  const words = String(fields.subject).split(' ');
  return { instanceId: words.find((word) => INSTANCE_ID_PATTERN.test(word)), ...fields };
}
