/** What the leave lane has besides the clients that all lanes share. */
import { connectTargetGroups } from '../../../../functions/leave/target-groups.ts';
import { awsFor } from '../aws/sdk.ts';
import type { Caller } from '../wire.ts';
import type { World } from '../world.ts';

export function leaveClients(world: World, caller: Caller) {
  return { targetGroups: connectTargetGroups(awsFor(caller, world), caller.process.clock) };
}
