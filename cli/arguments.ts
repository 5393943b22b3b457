import { Command, InvalidArgumentError, Option } from 'commander';
import { DURATION_PATTERN, parseDuration } from '../shared/core/duration.ts';
import { INSTANCE_ID_PATTERN } from '../shared/core/names.ts';

export interface CommonOptions {
  readonly cluster?: string;
  readonly json?: boolean;
}

export function instanceId(text: string): string {
  if (!INSTANCE_ID_PATTERN.test(text)) throw new InvalidArgumentError('Write an instance id like i-0123456789abcdef0.');
  return text;
}

export function duration(text: string): number {
  if (!DURATION_PATTERN.test(text)) throw new InvalidArgumentError('Write a duration like 90s, 15m or 1h30m.');
  return parseDuration(text);
}

function clusterName(text: string): string {
  if (!/^[a-z0-9-]{0,32}$/.test(text))
    throw new InvalidArgumentError("Write the cluster's name, as in its cluster.yaml.");
  return text;
}

export function clusterOption(): Option {
  return new Option('--cluster <name>', 'which cluster, when there are several')
    .env('MUSTER_CLUSTER')
    .argParser(clusterName);
}

export function jsonOption(): Option {
  return new Option('--json', 'print JSON');
}

export function timeoutOption(description: string, fallback: string): Option {
  return new Option('--timeout <duration>', description).argParser(duration).default(parseDuration(fallback), fallback);
}

export class ClusterCommand extends Command {
  /** A method, so that each command chooses where these stand in its help. */
  addCommonOptions(): this {
    return this.addOption(clusterOption()).addOption(jsonOption());
  }
}
