import { Stacks } from '../../../lab/stack/stacks.ts';

/** The lab's stacks, with what they list as not modelled. */
export function stacksOf(types, parameters = {}) {
  const listed = [];
  const stacks = new Stacks({
    types,
    parameter: (name) => parameters[name],
    onUnmodelled: (what) => listed.push(what),
  });

  /** Returns the stack once its operation has ended. */
  async function deploy(name, template, options = {}) {
    const submission = { body: JSON.stringify(template), parameters: options.parameters ?? {}, tags: {} };
    const existing = stacks.find(name);
    const { stack, revision } = existing
      ? { stack: existing, revision: stacks.revise(existing, submission) }
      : stacks.open(name, submission);
    await stacks.execute(stack, revision, options);
    return stack;
  }

  return { stacks, deploy, listed };
}
