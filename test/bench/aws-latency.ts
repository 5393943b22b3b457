/** Assumed, not measured: AWS publishes no latency, and no rate for Auto Scaling or Run Command. */
const FAULTS = [
  { kind: 'slow-calls', delay: 50 },
  { kind: 'delay-events', delay: 1000 },
  { kind: 'late-commands', delay: 1000 },
  { kind: 'rate-limit', perSecond: 10, burst: 40 },
];

export const REALISTIC = "with AWS's assumed delays and rates";

export async function addAwsLatency(lab) {
  for (const fault of FAULTS) await lab.ask('addFault', fault);
}
