import { ClusterCommand, type CommonOptions, instanceId } from '../arguments.ts';
import { openCluster } from '../cluster.ts';
import { print } from '../output.ts';
import { renderExplanation } from '../render-status.ts';

export const explainCommand = new ClusterCommand('explain')
  .description("show an instance's timeline and the end of its script's output, also after it is gone")
  .argument('<instance>', 'its id', instanceId)
  .addCommonOptions()
  .action(async (id: string, options: CommonOptions) => {
    const explanation = await (await openCluster(options.cluster)).explain(id);
    if (!explanation) throw new Error(`this cluster has no record of ${id}; records are kept for 30 days`);
    print(explanation, options, renderExplanation(explanation));
  });
