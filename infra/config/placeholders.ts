import { NEWEST_MINOR } from '../../shared/spec/versions/table.ts';

/** For the required settings, while they are wrong or have yet to be looked up. */
export const PLACEHOLDERS = { name: 'any', kubernetesVersion: `1.${NEWEST_MINOR}.0` };
