/** What `cdk deploy` runs in the checkout. */
import { App, Errors } from 'aws-cdk-lib';
import { InvalidSettings } from '../shared/spec/validation/problems.ts';
import { ConfigError, readConfig } from './config/read.ts';
import { stackFromConfig } from './config/stack.ts';

try {
  const app = new App({ autoSynth: false });
  stackFromConfig(app, readConfig(String(app.node.tryGetContext('config') ?? 'cluster.yaml')));
  app.synth();
} catch (error) {
  const isTheUsers =
    error instanceof ConfigError || error instanceof InvalidSettings || Errors.isValidationError(error);
  if (!isTheUsers) throw error;
  console.error(error.message);
  process.exitCode = 1;
}
