/** State records hold what this lane cannot observe again. They share one partition, so one call reads them all. */
import { act, type Plan } from '../../../shared/controller/plan.ts';
import { type StateRecord, stateIdOf } from '../../../shared/store/table/control-plane.ts';

type Voters = Extract<StateRecord, { about: 'voters' }>['voters'];

export type StateAction = { readonly subject: string } & (
  | { readonly kind: 'save-state'; readonly stateRecord: StateRecord }
  | { readonly kind: 'delete-state'; readonly stateRecord: StateRecord }
);

export function findState<About extends StateRecord['about']>(
  world: { readonly stateRecords: readonly StateRecord[] },
  about: About,
  instanceId?: string,
): Extract<StateRecord, { about: About }> | undefined {
  const id = instanceId === undefined ? about : `${instanceId} ${about}`;
  return world.stateRecords.find((each): each is Extract<StateRecord, { about: About }> => stateIdOf(each) === id);
}

export function recordedVoters(world: { readonly stateRecords: readonly StateRecord[] }): Voters {
  return findState(world, 'voters')?.voters ?? [];
}

export function saveState(stateRecord: StateRecord): Plan<StateAction> {
  return act({ kind: 'save-state', subject: stateIdOf(stateRecord), stateRecord });
}

export function deleteState(stateRecord: StateRecord): Plan<StateAction> {
  return act({ kind: 'delete-state', subject: stateIdOf(stateRecord), stateRecord });
}
