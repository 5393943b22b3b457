import type { Node } from '../../clients/kubernetes/types.ts';
import type { Plan, Step } from '../../controller/plan.ts';
import type { JoinRecord } from '../../store/table/lifecycle.ts';
import type { LaunchContext } from '../rollout/stable.ts';
import type { JoinAction, Joiner } from './actions.ts';

/** How the joins of workers and control-plane nodes differ. `A` is the lane's own actions. */
export interface JoinRules<A> {
  /** Decides which revision an instance gets when it is admitted. */
  launchContextOf(record: JoinRecord): LaunchContext;
  /** Either waits, or saves `admitted`: the record with its deadline started. */
  admit(admitted: JoinRecord): Plan<A | JoinAction>;
  /** Earlier failures do not delay the next turn. */
  readonly skipsBackoff?: boolean;
  sendKubeadm(joiner: Joiner): Plan<A | JoinAction>;
  /** Whether the machine may be wiped for another attempt once kubeadm has run on it. */
  readonly mayWipe: boolean;
  /** Steps between kubeadm's success and the Node. */
  afterKubeadm?(joiner: Joiner): Step<A | JoinAction>;
  awaitReady?(joiner: Joiner, node: Node): Step<A | JoinAction>;
  beforeAbandoning?(record: JoinRecord): Step<A | JoinAction>;
  /** Steps before the record is closed, whatever the result. */
  beforeClosing?(record: JoinRecord): Step<A | JoinAction>;
  mayAbandon?(record: JoinRecord): boolean;
}
