/** Each try of an add-on is a job: an invocation of the addons function, under a lease of its own. */
import { MINUTE } from '../core/clock.ts';

/** The longest that Lambda lets a function run. */
export const JOB_TIMEOUT = 15 * MINUTE;
/** The four default add-ons and one more: a new account may run only ten invocations. The network's job is extra. */
export const JOBS_AT_ONCE = 5;
