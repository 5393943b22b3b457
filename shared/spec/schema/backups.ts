/** How long snapshots are kept, and where they are copied to. */
import { z } from 'zod';
import { HOUR } from '../../core/clock.ts';
import { MAX_RETENTION } from '../defaults.ts';
import { duration } from './fields.ts';

export const backupKeys = {
  /** How long snapshots are kept. Fewer are kept as they age, and the newest five always. @default 90d */
  retention: duration(HOUR, MAX_RETENTION).optional(),
};

export const backups = z.strictObject(backupKeys);
