import type * as events from 'aws-cdk-lib/aws-events';
import type * as lambda from 'aws-cdk-lib/aws-lambda';
import type { Variable } from '../../shared/core/environment.ts';
import type { LaneName } from '../../shared/core/names.ts';
import type { Grant } from '../cdk/nag.ts';
import type { GrantContext } from '../permissions.ts';

/** All that one lane has beyond what the runner needs. */
export interface LaneConfig {
  readonly variables?: Partial<Record<Variable, string>>;
  readonly grants?: readonly Grant[];
  /** The other lanes that it wakes when it has made their work possible. */
  readonly wakes?: readonly LaneName[];
  /** Events for this lane alone, by the id of their rule. */
  readonly events?: Readonly<Record<string, events.EventPattern>>;
  /** For a lane that starts jobs through its own queue: how many can run at once, and for how long, in ms. */
  readonly jobs?: { readonly atOnce: number; readonly timeout: number };
  readonly overrides?: Partial<lambda.FunctionProps>;
}

export type LaneSetup = (on: GrantContext) => LaneConfig;
