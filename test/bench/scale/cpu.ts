/** Which of a light lab's processes used the cores, so that one can see what bounds a figure. */
import { readdirSync, readFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { basename } from 'node:path';
import { SECOND } from '../../../shared/core/clock.ts';
import { seconds } from '../report.ts';

const TICK = SECOND / 100;
/** A function's process can end at any time, and takes its count with it. */
const SAMPLE_INTERVAL = 5 * SECOND;
/** Fields of `/proc/PID/stat`, counted from the one after the program's name. */
const [PARENT, USER_TIME, SYSTEM_TIME] = [1, 11, 12];

/** Runs the work, and returns how long it took and the CPU time of each program. */
export async function timed(lab, work) {
  const daemon = Number.parseInt(readFileSync(lab.layout.lightDaemon, 'utf8'), 10);
  const before = sample(daemon);
  const latest = new Map();
  const update = () => sample(daemon).forEach((reading, pid) => void latest.set(pid, reading));
  const timer = setInterval(update, SAMPLE_INTERVAL);
  const startedAt = Date.now();
  await work().finally(() => clearInterval(timer));
  const time = Date.now() - startedAt;
  update();
  const cpu = {};
  for (const [pid, { name, used }] of latest) cpu[name] = (cpu[name] ?? 0) + used - (before.get(pid)?.used ?? 0);
  return { startedAt, time, cpu };
}

/** Prints the sum over some results of `timed`. */
export function printCpu(work, ...results) {
  const cpu = {};
  for (const [name, used] of results.flatMap((each) => Object.entries(each.cpu))) cpu[name] = (cpu[name] ?? 0) + used;
  const time = results.reduce((sum, each) => sum + each.time, 0);
  const busy = Object.values(cpu).reduce((sum, used) => sum + used, 0) / (time * availableParallelism());
  const programs = Object.entries(cpu)
    .filter(([, used]) => used >= SECOND / 20)
    .sort(([, a], [, b]) => b - a)
    .map(([name, used]) => `${name} ${seconds(used)}`);
  console.log(`${work}: ${seconds(time)}, using ${Math.round(100 * busy)}% of the cores\n  ${programs.join(', ')}`);
}

/** The daemon, all that it started, and the benchmark itself. */
function sample(daemon) {
  const stats = new Map();
  for (const pid of readdirSync('/proc').map(Number).filter(Boolean)) {
    const stat = read(pid, 'stat');
    if (stat) stats.set(pid, stat.slice(stat.lastIndexOf(')') + 2).split(' '));
  }
  const isOfLab = (pid) => pid === daemon || (stats.has(pid) && isOfLab(Number(stats.get(pid)[PARENT])));
  const readings = new Map();
  for (const [pid, fields] of stats) {
    const name = pid === process.pid ? 'benchmark' : isOfLab(pid) && nameOf(read(pid, 'cmdline'));
    if (name) readings.set(pid, { name, used: (Number(fields[USER_TIME]) + Number(fields[SYSTEM_TIME])) * TICK });
  }
  return readings;
}

function nameOf(commandLine) {
  const words = commandLine.split('\0').filter(Boolean);
  if (commandLine.includes('lab/daemon/main')) return 'lab daemon (kubelets, EC2, Auto Scaling)';
  if (commandLine.includes('lab/lambda/runtime')) return `${words.at(-1)} function`;
  return commandLine.includes('lean-moto') ? 'moto (table, queues)' : basename(words[0] ?? '');
}

/** Empty for a process that has ended. */
function read(pid, file) {
  try {
    return readFileSync(`/proc/${pid}/${file}`, 'utf8');
  } catch (error) {
    if (['ENOENT', 'ESRCH'].includes(error.code)) return '';
    throw error;
  }
}
