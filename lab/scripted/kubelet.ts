import { SECOND } from '../../shared/core/clock.ts';
import type { AssignedPod, KubeletLink } from './link.ts';
import type { StageTimer } from './timer.ts';

const NO_TIMEOUT = Number.POSITIVE_INFINITY;
const NO_NETWORK = 'container runtime network not ready: cni plugin not initialized';
const SETTLE = SECOND / 20;

/** Registers once, turns Ready when there is a network, and starts and stops its pods, until the signal aborts. */
export async function runKubelet(
  link: KubeletLink,
  timer: StageTimer,
  signal: AbortSignal,
  isAfterReboot = false,
): Promise<never> {
  const insist = (call: () => Promise<void>): Promise<boolean> =>
    timer.until('the API', NO_TIMEOUT, () => call().then(() => true));
  const begun = new Set<string>();
  let restartsPods = isAfterReboot;
  let hasChanged = true;
  let wake = (): void => undefined;

  function begin(key: string, work: () => Promise<unknown>): void {
    if (begun.has(key)) return;
    begun.add(key);
    // Work ends early only when the kubelet is stopped, or its timing profile makes it fail.
    work().catch(() => undefined);
  }

  function nextChange(): Promise<void> {
    return new Promise((resolve) => {
      wake = resolve;
    });
  }

  async function turnReady(): Promise<void> {
    await timer.runStage('ready');
    await insist(() => link.report(true, 'kubelet is posting ready status'));
  }

  async function start(pod: AssignedPod): Promise<void> {
    await timer.runStage('start-pod');
    await insist(() => link.startPod(pod));
  }

  async function stop(pod: AssignedPod, gracePeriod: number): Promise<void> {
    await Promise.race([timer.runStage('stop-pod'), timer.wait(gracePeriod)]);
    await insist(() => link.finishPod(pod));
  }

  async function sync(): Promise<void> {
    if (!(await link.hasNetwork())) return;
    begin('ready', turnReady);
    for (const pod of await link.pods()) {
      const { uid, gracePeriod } = pod;
      if (gracePeriod !== undefined) begin(`stop ${uid} ${gracePeriod}`, () => stop(pod, gracePeriod));
      else if (restartsPods || !pod.isStarted) begin(`start ${uid}`, () => start(pod));
    }
  }

  await timer.runStage('register');
  await insist(() => link.register());
  await insist(() => link.report(false, NO_NETWORK));
  signal.throwIfAborted();
  const leave = link.startSync((isOutOfStep) => {
    if (isOutOfStep) begun.clear();
    restartsPods ||= isOutOfStep === true;
    hasChanged = true;
    wake();
  });
  signal.addEventListener('abort', leave);
  signal.addEventListener('abort', () => wake());
  for (;;) {
    if (!hasChanged) await nextChange();
    await timer.wait(SETTLE);
    hasChanged = false;
    await insist(sync);
  }
}
