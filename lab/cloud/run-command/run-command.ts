import { type Cancel, SECOND } from '../../../shared/core/clock.ts';
import { arn } from '../account.ts';
import type { Context } from '../context.ts';
import { instanceArn } from '../ec2/instance.ts';
import { AwsError, orThrow } from '../errors.ts';
import type { Events } from '../events.ts';
import { type Listener, Listeners } from '../listeners.ts';
import type { AgentStatus, Agents } from './agents.ts';
import { Dispatch } from './dispatch.ts';
import { bindParameters, type Document, parseDocument, stepsOf } from './documents.ts';
import { type Command, type Invocation, isDone, STATUSES, statusOf } from './records.ts';

interface CommandRequest extends Pick<Command, 'documentName' | 'comment' | 'timeoutSeconds'> {
  readonly instanceIds: readonly string[];
  readonly parameters: Readonly<Record<string, readonly string[]>>;
  readonly maxConcurrency: string;
  readonly maxErrors: string;
}

export interface InvocationRef {
  readonly command: Command;
  readonly invocation: Invocation;
}

export class RunCommand {
  readonly #context: Context;
  readonly #agents: Agents;
  readonly #events: Events;
  readonly #documents = new Map<string, Document>();
  readonly #commands = new Map<string, Command>();
  readonly #finished = new Listeners<InvocationRef>();

  constructor(context: Context, agents: Agents, events: Events) {
    this.#context = context;
    this.#agents = agents;
    this.#events = events;
  }

  putDocument(name: string, content: unknown): void {
    if (!/^[\w.-]{3,128}$/.test(name) || /^(aws|amazon|amzn)/i.test(name)) {
      throw new AwsError('ValidationException', `${name} is not a valid name for a document.`);
    }
    this.#documents.set(name, parseDocument(name, content));
  }

  deleteDocument(name: string): void {
    this.#documents.delete(name);
  }

  /** The agents that have registered, among these instances or all. */
  agents(instanceIds: readonly string[] = this.#agents.ids()): AgentStatus[] {
    return [...new Set(instanceIds)].flatMap((id) => this.#agents.status(id) ?? []);
  }

  send({ instanceIds, parameters: given, ...request }: CommandRequest): Command {
    const { clock, ids } = this.#context;
    const name = request.documentName;
    const document = orThrow(this.#documents.get(name), 'InvalidDocument', `Document ${name} does not exist.`);
    const absent = instanceIds.filter((id) => !this.#agents.status(id));
    if (absent.length > 0) {
      throw new AwsError('InvalidInstanceId', `Instances [[${absent.join(', ')}]] not in a valid state for account`);
    }
    const parameters = bindParameters(document, given);
    const steps = stepsOf(document, parameters);
    const id = ids.uuid();
    const command: Command = {
      ...request,
      id,
      number: this.#commands.size + 1,
      parameters,
      stepNames: steps.map((step) => step.name),
      requestedAt: clock.now(),
      expiresAt: steps.reduce((sum, step) => sum + step.timeout, clock.now() + request.timeoutSeconds * SECOND),
      invocations: [...new Set(instanceIds)].map((instanceId) => ({
        commandId: id,
        instanceId,
        detail: 'Pending',
        steps: [],
      })),
    };
    this.#commands.set(id, command);
    const deps = { context: this.#context, agents: this.#agents, changed: this.#publishEvent.bind(this) };
    new Dispatch(deps, command, steps).advance();
    return command;
  }

  command(id: string): Command | undefined {
    return this.#commands.get(id);
  }

  /** Every command, oldest first, with its parameters and whole outputs. */
  history(): Command[] {
    return [...this.#commands.values()];
  }

  onFinished(listener: Listener<InvocationRef>): Cancel {
    return this.#finished.add(listener);
  }

  #publishEvent(command: Command, invocation: Invocation): void {
    const about = {
      'command-id': command.id,
      'document-name': command.documentName,
      'requested-date-time': new Date(command.requestedAt).toISOString(),
    };
    this.#events.publish({
      source: 'aws.ssm',
      detailType: 'EC2 Command Invocation Status-change Notification',
      resources: [instanceArn(invocation.instanceId)],
      detail: { ...about, 'instance-id': invocation.instanceId, status: STATUSES[invocation.detail] },
    });
    if (command.invocations.every(isDone)) {
      this.#events.publish({
        source: 'aws.ssm',
        detailType: 'EC2 Command Status-change Notification',
        resources: command.invocations.map(({ instanceId }) => instanceArn(instanceId)),
        detail: {
          ...about,
          'expire-after': new Date(command.expiresAt).toISOString(),
          parameters: command.parameters,
          status: statusOf(command),
        },
      });
    }
    if (isDone(invocation)) this.#finished.emit({ command, invocation });
  }
}

export function documentArn(name: string): string {
  return arn('ssm', `document/${name}`);
}
