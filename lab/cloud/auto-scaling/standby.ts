/** Requests that take running instances out of a group's count, or put them back. None of them runs a hook. */
import { invalid } from '../errors.ts';
import type { Activity } from './activities.ts';
import type { Group } from './group.ts';
import type { Member } from './member.ts';
import type { LifecycleState } from './state.ts';

export function enterStandby(group: Group, ids: readonly string[], { shrink }: { shrink: boolean }): Activity[] {
  const members = membersIn(group, ids, ['InService']);
  if (shrink) resizeBy(group, -members.length);
  return members.map((member) => member.enterStandby());
}

/** Raises the desired capacity, whether or not entering had lowered it. */
export function exitStandby(group: Group, ids: readonly string[]): Activity[] {
  const members = membersIn(group, ids, ['Standby']);
  if (group.suspended.has('Launch')) throw invalid('Cannot move instances out of Standby while Launch is suspended.');
  resizeBy(group, members.length);
  return members.map((member) => member.exitStandby());
}

export function detach(group: Group, ids: readonly string[], { shrink }: { shrink: boolean }): Activity[] {
  const members = membersIn(group, ids, ['InService', 'Standby']);
  if (shrink) resizeBy(group, -members.length);
  return members.map((member) => member.detach());
}

export function membersIn(group: Group, ids: readonly string[], states: readonly LifecycleState[]): Member[] {
  return [...new Set(ids)].map((id) => {
    const member = group.members.get(id);
    if (!member) throw invalid(`The instance ${id} is not part of Auto Scaling group ${group.name}.`);
    if (states.includes(member.state)) return member;
    throw invalid(`The instance ${id} is not in ${states.join(' or ')}.`);
  });
}

function resizeBy(group: Group, change: number): void {
  group.resize({ desired: group.sizes.desired + change });
}
