import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import { arn } from '../../cloud/account.ts';
import { AwsError } from '../../cloud/errors.ts';
import { flag, ignored } from '../../cloud/properties.ts';
import { changesNothing, changesOf, type ResourceChange } from '../../stack/changes.ts';
import type { Revision } from '../../stack/revision.ts';
import { requireUpdatable, type Stack, type Stacks } from '../../stack/stacks.ts';
import { parameterShapes } from './reads.ts';
import { getStack, type Operation, operation, submissionOf, type TemplateReader, templateRequest } from './requests.ts';

interface ChangeSet {
  readonly id: string;
  readonly name: string;
  readonly createdAt: Date;
  readonly stack: Stack;
  readonly revision: Revision;
  /** Absent when there is nothing to change. */
  readonly changes?: readonly ResourceChange[];
}

const create = templateRequest.extend({
  ChangeSetName: z.string(),
  ChangeSetType: z.enum(['CREATE', 'UPDATE']).default('UPDATE'),
  ImportExistingResources: ignored,
  IncludeNestedStacks: ignored,
  ClientToken: ignored,
  Description: ignored,
});
const named = z.strictObject({ ChangeSetName: z.string(), StackName: z.string().optional() });
const describe = named.extend({ IncludePropertyValues: ignored });
const execute = named.extend({ DisableRollback: flag.optional(), ClientRequestToken: ignored });

const NO_CHANGES =
  "The submitted information didn't contain changes. Submit different information to create a change set.";

export function changeSetOperations(stacks: Stacks, read: TemplateReader): Record<string, Operation> {
  let changeSets: ChangeSet[] = [];

  function find({ ChangeSetName, StackName = '' }: z.output<typeof named>): ChangeSet | undefined {
    const owner = stacks.find(StackName);
    return changeSets.find(
      ({ id, name, stack }) => id === ChangeSetName || (name === ChangeSetName && stack === owner),
    );
  }

  function get(input: z.output<typeof named>): ChangeSet {
    const changeSet = find(input);
    if (!changeSet) throw new AwsError('ChangeSetNotFound', `ChangeSet [${input.ChangeSetName}] does not exist`, 404);
    return changeSet;
  }

  async function target(input: z.output<typeof create>): Promise<{ stack: Stack; revision: Revision }> {
    const { StackName, ChangeSetType } = input;
    const submission = await submissionOf(input, read, stacks.find(StackName));
    const isUnderReview = stacks.find(StackName)?.status === 'REVIEW_IN_PROGRESS';
    if (ChangeSetType === 'CREATE' && !isUnderReview) return stacks.open(StackName, submission);
    const stack = getStack(stacks, StackName);
    if (ChangeSetType === 'UPDATE') requireUpdatable(stack);
    return { stack, revision: stacks.revise(stack, submission) };
  }

  return {
    CreateChangeSet: operation(create, async (input) => {
      const name = input.ChangeSetName;
      if (find(input)) throw new AwsError('AlreadyExistsException', `ChangeSet ${name} already exists`);
      const { stack, revision } = await target(input);
      const id = arn('cloudformation', `changeSet/${name}/${randomUUID()}`);
      const changes = changesNothing(stack, revision) ? undefined : changesOf(stack, revision);
      changeSets.push({ id, name, createdAt: new Date(), stack, revision, changes });
      return { Id: id, StackId: stack.stack.id };
    }),
    DescribeChangeSet: operation(describe, (input) => {
      const { id, name, createdAt, stack, revision, changes } = get(input);
      return {
        ChangeSetId: id,
        ChangeSetName: name,
        StackId: stack.stack.id,
        StackName: stack.stack.name,
        CreationTime: createdAt,
        Parameters: parameterShapes(revision),
        Changes: (changes ?? []).map((change) => ({ Type: 'Resource', ResourceChange: change })),
        ...(changes
          ? { Status: 'CREATE_COMPLETE', ExecutionStatus: 'AVAILABLE' }
          : { Status: 'FAILED', ExecutionStatus: 'UNAVAILABLE', StatusReason: NO_CHANGES }),
      };
    }),
    ExecuteChangeSet: operation(execute, (input) => {
      const { id, stack, revision, changes } = get(input);
      if (!changes) throw new AwsError('InvalidChangeSetStatus', `ChangeSet [${id}] cannot be executed: it is FAILED`);
      void stacks.execute(stack, revision, { disableRollback: input.DisableRollback });
      // The others were made for the stack as it was.
      changeSets = changeSets.filter((each) => each.stack !== stack);
      return {};
    }),
    DeleteChangeSet: operation(named, (input) => {
      const changeSet = find(input);
      changeSets = changeSets.filter((each) => each !== changeSet);
      return {};
    }),
  };
}
