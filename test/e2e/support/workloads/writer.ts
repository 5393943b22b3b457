/** A client that writes and reads back through the load balancer, on a fresh connection each time, until it is stopped. */
import { setTimeout } from 'node:timers/promises';
import { SECOND } from '../../../../shared/core/clock.ts';
import { apiConnections, CONFIG_MAPS as PATH } from './api-connection.ts';

const PAUSE = 250;
const DROPPED = /^(POST answered 50\d: .*(proposal dropped|request timed out)|\w+ answered 50\d: .*leader changed)/;

export function startWriter(lab) {
  const { sendOnce: send } = apiConnections(lab);
  const writes = [];
  const failures = [];
  let isRunning = true;

  async function run() {
    for (let count = 0; isRunning; count++) {
      const name = `write-${count}`;
      const from = Date.now();
      try {
        const { metadata } = await send('POST', PATH, { metadata: { name, labels: { by: 'writer' } } });
        writes.push({ name, at: Date.now(), revision: Number(metadata.resourceVersion) });
        await send('GET', `${PATH}/${name}`);
      } catch (error) {
        failures.push({ from, to: Date.now(), message: error.message });
      }
      await setTimeout(PAUSE);
    }
  }
  const running = run();

  return {
    /** Those that were acknowledged, oldest first. */
    writes,
    /** etcd itself fails a write or a consistent read that is under way as its leader changes. No other failure is excused. */
    async failures() {
      const moves = (await lab.journal()).filter(({ text }) => text.includes('"move-leader"')).map(({ at }) => at);
      const isDropped = ({ from, to, message }) =>
        DROPPED.test(message) && moves.some((at) => at > from - SECOND && at < to + SECOND);
      return failures.filter((failure) => !isDropped(failure));
    },
    forget() {
      writes.length = 0;
      failures.length = 0;
    },
    /** The acknowledged writes that the cluster no longer holds. */
    async lost() {
      const acknowledged = [...writes];
      const held = new Set((await send('GET', `${PATH}?labelSelector=by`)).items.map(({ metadata }) => metadata.name));
      return acknowledged.filter(({ name }) => !held.has(name));
    },
    stop() {
      isRunning = false;
      return running;
    },
  };
}
