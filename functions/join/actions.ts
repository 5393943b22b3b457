import type { JoinAction, Joiner } from '../../shared/nodes/join/actions.ts';

export interface SendJoin {
  readonly kind: 'send-join';
  readonly subject: string;
  readonly joiner: Joiner;
}

export type WorkerJoinAction = JoinAction | SendJoin;
