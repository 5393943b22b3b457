import { z } from 'zod';
import { invalid } from '../../cloud/errors.ts';
import { flag } from '../../cloud/properties.ts';
import { changesNothing } from '../../stack/changes.ts';
import type { Stacks } from '../../stack/stacks.ts';
import {
  getStack,
  type Operation,
  operation,
  stackRequest,
  submissionOf,
  type TemplateReader,
  templateRequest,
} from './requests.ts';

const update = templateRequest.extend({ DisableRollback: flag.optional() });
const create = update.extend({ EnableTerminationProtection: flag.default(false) });
const rollBack = stackRequest.extend({ RetainExceptOnCreate: flag.optional() });
const continueRollback = stackRequest.extend({ ResourcesToSkip: z.literal('').optional() });
const protect = stackRequest.extend({ EnableTerminationProtection: flag });

/** Each returns once its operation has begun. */
export function stackOperations(stacks: Stacks, read: TemplateReader): Record<string, Operation> {
  return {
    CreateStack: operation(create, async (input) => {
      const { stack, revision } = stacks.open(input.StackName, await submissionOf(input, read));
      stack.hasTerminationProtection = input.EnableTerminationProtection;
      void stacks.execute(stack, revision, { disableRollback: input.DisableRollback });
      return { StackId: stack.stack.id };
    }),
    UpdateStack: operation(update, async (input) => {
      const stack = getStack(stacks, input.StackName);
      const revision = stacks.revise(stack, await submissionOf(input, read, stack));
      if (changesNothing(stack, revision)) throw invalid('No updates are to be performed.');
      void stacks.execute(stack, revision, { disableRollback: input.DisableRollback });
      return { StackId: stack.stack.id };
    }),
    RollbackStack: operation(rollBack, ({ StackName, RetainExceptOnCreate }) => {
      const stack = getStack(stacks, StackName);
      void stacks.rollBack(stack, { retainExceptOnCreate: RetainExceptOnCreate });
      return { StackId: stack.stack.id };
    }),
    ContinueUpdateRollback: operation(continueRollback, ({ StackName }) => {
      void stacks.rollBack(getStack(stacks, StackName));
      return {};
    }),
    UpdateTerminationProtection: operation(protect, ({ StackName, EnableTerminationProtection }) => {
      const stack = getStack(stacks, StackName);
      stack.hasTerminationProtection = EnableTerminationProtection;
      return { StackId: stack.stack.id };
    }),
    DeleteStack: operation(stackRequest, ({ StackName }) => {
      const stack = stacks.find(StackName);
      if (stack?.hasTerminationProtection)
        throw invalid(`Stack [${stack.stack.name}] cannot be deleted while TerminationProtection is enabled`);
      if (stack) void stacks.destroy(stack);
      return {};
    }),
  };
}
