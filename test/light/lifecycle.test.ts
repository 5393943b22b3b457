import { spawn } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { expect, it, onTestFinished, vi } from 'vitest';
import { launch } from '../../lab/host/launch.ts';
import { up } from '../../lab/host/lifecycle.ts';
import { eventually, useLab } from '../e2e/support/lab.ts';
import { processesOf } from './processes.ts';

const lab = useLab('light-test-lifecycle');
const { layout } = lab;
const quiet = () => undefined;

it('names the light lab to a user without root', async () => {
  const getuid = vi.spyOn(process, 'getuid').mockReturnValue(1000);
  onTestFinished(() => getuid.mockRestore());

  await expect(up(layout, {}, quiet)).rejects.toThrow('muster lab up --light');
});

it('leaves no process when its daemon crashes, and lab down then spares a process that has reused its id', async () => {
  await lab.lab('down', '--force');
  mkdirSync(layout.folder, { recursive: true });
  await launch(layout, 'light', quiet);
  const record = readFileSync(layout.lightDaemon, 'utf8');
  expect(processesOf(layout)).toContain('python');

  process.kill(Number.parseInt(record, 10), 'SIGKILL');
  await eventually(() => expect(processesOf(layout)).toEqual([]));

  const bystander = spawn('cat');
  onTestFinished(() => void bystander.kill());
  writeFileSync(layout.lightDaemon, record.replace(/^\d+/, String(bystander.pid)));
  await lab.lab('down');

  expect(existsSync(layout.folder)).toBe(false);
  expect(bystander.signalCode).toBeNull();
});

it('ends a daemon that no longer answers', async () => {
  mkdirSync(layout.folder, { recursive: true });
  await launch(layout, 'light', quiet);
  process.kill(Number.parseInt(readFileSync(layout.lightDaemon, 'utf8'), 10), 'SIGSTOP');

  await lab.lab('down', '--force');

  await eventually(() => expect(processesOf(layout)).toEqual([]));
});
