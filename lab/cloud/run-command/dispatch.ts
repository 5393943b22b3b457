import { type Cancel, SECOND } from '../../../shared/core/clock.ts';
import type { Context } from '../context.ts';
import type { Machine } from '../hardware.ts';
import type { Agents } from './agents.ts';
import type { Step } from './documents.ts';
import { execute } from './execution.ts';
import { type Command, type Detail, hasTooManyErrors, type Invocation, isDone, limitOf } from './records.ts';

interface DispatchDeps {
  readonly context: Context;
  readonly agents: Agents;
  changed(command: Command, invocation: Invocation): void;
}

/** Delivers one command to its instances, a limited number at a time. */
export class Dispatch {
  readonly #deps: DispatchDeps;
  readonly #command: Command;
  readonly #steps: readonly Step[];
  readonly #unsent: Invocation[];
  /** The invocations in flight, each with its timers. */
  readonly #underway = new Map<Invocation, Cancel[]>();

  constructor(deps: DispatchDeps, command: Command, steps: readonly Step[]) {
    this.#deps = deps;
    this.#command = command;
    this.#steps = steps;
    this.#unsent = [...command.invocations];
  }

  advance(): void {
    const command = this.#command;
    if (hasTooManyErrors(command)) {
      for (const invocation of this.#unsent.splice(0)) this.#enter(invocation, 'Terminated');
    }
    const slots = Math.max(1, limitOf(command, command.maxConcurrency)) - this.#underway.size;
    for (const invocation of this.#unsent.splice(0, slots)) this.#send(invocation);
  }

  #send(invocation: Invocation): void {
    const { agents, context } = this.#deps;
    const { clock, faults, timings } = context;
    const { timeoutSeconds, requestedAt, expiresAt } = this.#command;
    const lateness = faults.trigger('late-commands')?.delay ?? 0;
    this.#underway.set(invocation, [
      clock.after(timings.commandDelivery + lateness, () =>
        agents.submit(invocation.instanceId, {
          run: (machine) => this.#run(invocation, machine),
          drop: () => this.#end(invocation, 'Undeliverable'),
        }),
      ),
      clock.after(timeoutSeconds * SECOND, () => {
        if (invocation.detail === 'Pending') this.#end(invocation, 'DeliveryTimedOut');
      }),
      clock.after(expiresAt - requestedAt, () => this.#end(invocation, 'DeliveryTimedOut')),
    ]);
  }

  async #run(invocation: Invocation, machine: Machine): Promise<void> {
    if (isDone(invocation)) return;
    const { clock, faults } = this.#deps.context;
    const execution = { clock, machine, instanceId: invocation.instanceId, parameters: this.#command.parameters };
    this.#enter(invocation, 'InProgress');
    const run = (): ReturnType<typeof execute> => execute(execution, this.#steps);
    // A machine that goes off reports nothing, so its invocation stays in progress until the command expires.
    const steps = await (faults.trigger('repeat-commands') ? run().then(run) : run()).catch(() => undefined);
    if (!steps || isDone(invocation)) return;
    invocation.steps = steps;
    this.#end(invocation, steps.find(({ detail }) => detail !== 'Success')?.detail ?? 'Success');
  }

  #end(invocation: Invocation, detail: Detail): void {
    if (isDone(invocation)) return;
    for (const cancel of this.#underway.get(invocation) ?? []) cancel();
    this.#underway.delete(invocation);
    this.#enter(invocation, detail);
    this.advance();
  }

  #enter(invocation: Invocation, detail: Detail): void {
    invocation.detail = detail;
    this.#deps.changed(this.#command, invocation);
  }
}
