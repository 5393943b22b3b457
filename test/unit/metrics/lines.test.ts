/** What a function writes to its log. */
import { afterEach, describe, expect, it, vi } from 'vitest';
import { jsonLog } from '../../../shared/controller/lambda/json-log.ts';
import { embeddedMeter } from '../../../shared/controller/metrics/embedded.ts';

afterEach(() => vi.unstubAllEnvs());

function linesOf(work) {
  const lines = [];
  const spies = [process.stdout, process.stderr].map((stream) =>
    vi.spyOn(stream, 'write').mockImplementation((text) => lines.push(text) > 0),
  );
  try {
    work();
  } finally {
    for (const spy of spies) spy.mockRestore();
  }
  return lines.map((line) => JSON.parse(line));
}

describe('a log line', () => {
  it.each([
    ['i-0123456789abcdef0', 'i-0123456789abcdef0'],
    ['i-0123456789abcdef0 revival', 'i-0123456789abcdef0'],
    ['cluster', undefined],
  ])('about %s has the instance id %s', (subject, instanceId) => {
    const [line] = linesOf(() => jsonLog('join').info('cordon', { subject }));

    expect(line).toMatchObject({ level: 'INFO', service: 'join', message: 'cordon', subject });
    expect(line.instanceId).toBe(instanceId);
  });

  it.each([
    [undefined, ['INFO', 'WARN']],
    ['DEBUG', ['DEBUG', 'INFO', 'WARN']],
    ['WARN', ['WARN']],
  ])('at the level %s is one of %j, and metrics are written regardless', (level, shown) => {
    vi.stubEnv('POWERTOOLS_LOG_LEVEL', level);
    const lines = linesOf(() => {
      for (const write of Object.values(jsonLog('join'))) write('text', {});
      embeddedMeter('demo', [{ name: 'ApiUp', value: 1 }]);
    });

    expect(lines.map((line) => line.level ?? line.ApiUp)).toEqual([...shown, 1]);
  });
});

describe('metrics', () => {
  it('have the dimensions that the alarms name, and no other', () => {
    const lines = linesOf(() =>
      embeddedMeter('demo', [
        { name: 'Heartbeat', dimensions: { Lane: 'backup' }, value: 1 },
        { name: 'BackupAge', value: 60 },
      ]),
    );
    const declaring = (dimensions, Name, Unit) => ({
      Timestamp: expect.any(Number),
      CloudWatchMetrics: [{ Namespace: 'Muster', Dimensions: [dimensions], Metrics: [{ Name, Unit }] }],
    });

    expect(lines).toEqual([
      { _aws: declaring(['Cluster', 'Lane'], 'Heartbeat', 'Count'), Cluster: 'demo', Lane: 'backup', Heartbeat: 1 },
      { _aws: declaring(['Cluster'], 'BackupAge', 'Seconds'), Cluster: 'demo', BackupAge: 60 },
    ]);
  });

  it.each([
    [200, [100, 100]],
    [250, [100, 100, 50]],
  ])('of %i joins at once come in lines of at most 100 values', (length, counts) => {
    const lines = linesOf(() =>
      embeddedMeter(
        'demo',
        Array.from({ length }, () => ({ name: 'JoinTime', value: 9 })),
      ),
    );

    expect(lines.map(({ Cluster, JoinTime }) => [Cluster, JoinTime.length])).toEqual(counts.map((n) => ['demo', n]));
  });
});
