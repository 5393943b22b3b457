/** Today's reader of each kind that has been stored. Unlike the other tests, this file goes through the type checker. */

import type * as addonResources from '../../../shared/api/addon-resources.ts';
import type * as resources from '../../../shared/api/custom-resources.ts';
import { addonContents, addonRecords, declarations, inventories } from '../../../shared/store/table/addons.ts';
import { backupStates } from '../../../shared/store/table/backups.ts';
import { configurations, inits } from '../../../shared/store/table/cluster.ts';
import { stateRecords } from '../../../shared/store/table/control-plane.ts';
import { failures, joinRecords, leaveRecords, outcomes } from '../../../shared/store/table/lifecycle.ts';
import { pauses } from '../../../shared/store/table/pauses.ts';
import { refusals } from '../../../shared/store/table/refusals.ts';
import { notices, replacements, unhealthyConditions } from '../../../shared/store/table/replacements.ts';
import { reports } from '../../../shared/store/table/reports.ts';
import * as requests from '../../../shared/store/table/requests.ts';
import { specs } from '../../../shared/store/table/spec.ts';

export type { Authorities } from '../../../shared/pki/authorities.ts';
export type { ClusterInfo as ClusterNote, TeardownReport as TeardownNote } from '../../../shared/store/bucket.ts';
export type { AddonContent } from '../../../shared/store/packed.ts';

export const COLLECTIONS = {
  addon: addonRecords,
  'addon-content': addonContents,
  'addon-declaration': declarations,
  'addon-holdings': inventories,
  backup: backupStates,
  condemnation: requests.drainRequests,
  configured: configurations,
  'control-plane': stateRecords,
  failure: failures,
  init: inits,
  'join#control-plane': joinRecords('control-plane'),
  'join#worker': joinRecords('worker'),
  'leave#control-plane': leaveRecords('control-plane'),
  'leave#worker': leaveRecords('worker'),
  notice: notices,
  'outcome#join': outcomes('join'),
  'outcome#leave': outcomes('leave'),
  pause: pauses,
  refusal: refusals,
  'replace#control-plane': requests.replaceRequests('control-plane'),
  'replace#worker': requests.replaceRequests('worker'),
  replacement: replacements,
  report: reports,
  restore: requests.restoreRequests,
  roll: requests.rollRequests,
  'snapshot-request': requests.snapshotRequests,
  spec: specs,
  suspicion: unhealthyConditions,
};

export type Body<Kind extends keyof typeof COLLECTIONS> = Parameters<(typeof COLLECTIONS)[Kind]['put']>[1];

export interface Properties {
  [addonResources.ADDON_RESOURCE]: addonResources.AddonProperties;
  [addonResources.ISSUER_RESOURCE]: addonResources.IssuerProperties;
  [resources.IMAGE_RESOURCE]: resources.ImageProperties;
  [resources.READY_RESOURCE]: resources.ReadyProperties;
  [resources.SPEC_RESOURCE]: resources.SpecProperties;
  [resources.VPC_RESOURCE]: resources.VpcProperties;
}
