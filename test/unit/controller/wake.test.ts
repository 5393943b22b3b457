import { expect, it, vi } from 'vitest';
import { connectQueues } from '../../../shared/clients/aws/queues.ts';

function queues() {
  const send = vi.fn(async () => ({}));
  const aws = { client: () => ({ send }), withTimeout: (call) => call() };
  const sent = () => send.mock.calls.map(([{ input }]) => `${input.QueueUrl} ${input.MessageBody}`).sort();
  return { send, sent, wake: connectQueues(aws, (name) => name.match(/LEAVE|ADDONS/)[0]) };
}

it('sends one wake-up to a lane for all that ask at once, and every job', async () => {
  const { wake, sent } = queues();
  await Promise.all([wake('leave'), wake('leave'), wake('addons'), wake('addons', { job: 'a' }), wake('leave')]);
  expect(sent()).toEqual(['ADDONS {"job":"a"}', 'ADDONS {}', 'LEAVE {}']);
});

it('sends another for what was saved while one was on its way, though that one fails', async () => {
  const { wake, send, sent } = queues();
  let later;
  send.mockImplementationOnce(async () => {
    later = wake('leave');
    throw new Error('throttled');
  });
  await expect(wake('leave')).rejects.toThrow('throttled');
  await later;
  expect(sent()).toEqual(['LEAVE {}', 'LEAVE {}']);
});
