import { Logger } from '@aws-lambda-powertools/logger';
import type { Log, LogFields } from '../../core/log.ts';
import { INSTANCE_ID_PATTERN } from '../../core/names.ts';

/** One JSON object a line. The level is POWERTOOLS_LOG_LEVEL's. */
export function jsonLog(serviceName: string): Log {
  const logger = new Logger({ serviceName });
  return {
    debug: (message, fields) => logger.debug(message, withInstanceId(fields)),
    info: (message, fields) => logger.info(message, withInstanceId(fields)),
    warn: (message, fields) => logger.warn(message, withInstanceId(fields)),
  };
}

/** One field finds all that any function has said of an instance. */
function withInstanceId(fields: LogFields): LogFields {
  const words = String(fields.subject).split(' ');
  return { instanceId: words.find((word) => INSTANCE_ID_PATTERN.test(word)), ...fields };
}
