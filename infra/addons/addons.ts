import { CustomResource, Duration, Lazy, Stack } from 'aws-cdk-lib';
import * as iam from 'aws-cdk-lib/aws-iam';
import { Construct, type IDependable } from 'constructs';
import { ADDON_RESOURCE } from '../../shared/api/addon-resources.ts';
import type { Manifest } from '../../shared/clients/kubernetes/types.ts';
import { contentHash } from '../../shared/core/documents.ts';
import { REPUBLISH_CONTEXT } from '../../shared/core/names.ts';
import { helmChart, manifest, serviceAccount } from '../../shared/spec/schema/addons.ts';
import type { DefaultAddon } from '../../shared/spec/schema/default-addons.ts';
import type { ChartSpec, ResolvedSettings } from '../../shared/spec/spec.ts';
import { minorOf } from '../../shared/spec/versions/versions.ts';
import type { AddonContent } from '../../shared/store/packed.ts';
import { pack } from '../../shared/store/packed.ts';
import type { AddonOptions } from '../../shared/store/table/addons.ts';
import { extractTokens, type Tokenized } from '../cdk/tokens.ts';
import type { MusterFunction } from '../lambda/function.ts';
import type { Network } from '../network/network.ts';
import { tableGrant } from '../permissions.ts';
import type { HelmChartOptions, ServiceAccountOptions } from '../props.ts';
import type { Store } from '../store.ts';
import { accountContent, accountOf, chartContent, manifestContent } from './contents.ts';
import { patchesFor } from './default-values.ts';
import { prepareDefault, tagForLoadBalancers } from './defaults.ts';
import { Issuer } from './issuer.ts';
import { AddonRegistry, secretProblem } from './registry.ts';
import { environmentOf, ServiceAccount } from './service-account.ts';
import { validateAddon } from './validate.ts';

interface AddonsProps {
  /** Returns the current settings, which change as groups are added. */
  readonly settings: () => ResolvedSettings;
  readonly network: Network;
  readonly store: Store;
  readonly admin: MusterFunction;
}

/** Each add-on is a custom resource of its own, so the spec stays small, and a value may refer to anything in the stack. */
export class Addons extends Construct {
  readonly issuer: Issuer;
  readonly defaultRoles: Partial<Record<DefaultAddon, iam.IRole>> = {};
  readonly #props: AddonsProps;
  readonly #ledger: AddonRegistry;
  readonly #declared: Construct;
  #policy?: iam.Policy;

  constructor(scope: Construct, id: string, props: AddonsProps) {
    super(scope, id);
    const { settings, network, admin } = props;
    const { name: cluster, kubernetesVersion, serviceAccountIssuer, defaultAddons } = settings();
    this.#props = props;
    this.#ledger = new AddonRegistry(settings().network);
    this.issuer = new Issuer(this, 'Issuer', { admin, given: serviceAccountIssuer });
    this.#declared = new Construct(this, 'Declared');
    tagForLoadBalancers({ cluster, network });

    for (const [key, chart] of Object.entries(defaultAddons) as [DefaultAddon, ChartSpec][]) {
      const around = { scope: this.#scopeOf(chart.release), cluster, network };
      const { role, chartFor } = prepareDefault(key, chart, around, this.issuer);
      const minor = key === 'clusterAutoscaler' ? minorOf(kubernetesVersion) : undefined;
      this.#admit(chart.release, { chart });
      const content = () => extractTokens({ chart: chartFor(settings()), patches: patchesFor(key, chart) });
      this.#publish(chart.release, content, { isDefault: true, minor });
      if (role) this.defaultRoles[key] = role;
    }
  }

  /** In the order in which they are applied. */
  get names(): readonly string[] {
    return this.#ledger.names;
  }

  /** Makes the add-ons depend on the spec's resource, so that a change which it refuses alters none of them. */
  follow(spec: IDependable): void {
    this.issuer.publishAfter(spec);
    this.#declared.node.addDependency(spec);
  }

  addHelmChart(id: string, options: HelmChartOptions): void {
    const name = validateAddon(id, helmChart, options);
    this.#declare(name, chartContent(name, options));
  }

  addManifest(id: string, objects: readonly object[]): void {
    this.#declare(validateAddon(id, manifest, objects), manifestContent(objects));
  }

  addServiceAccount(id: string, options: ServiceAccountOptions): ServiceAccount {
    const name = validateAddon(id, serviceAccount.pick({ name: true, namespace: true }), options);
    const identity = accountOf(name, options);
    this.#admit(name, accountContent(identity, {}));
    const account = new ServiceAccount(this.#scopeOf(name), 'Account', this.issuer, identity);
    this.#publish(name, () => extractTokens(accountContent(identity, environmentOf(account))));
    return account;
  }

  /** Objects of Muster's own, which no other add-on waits for. The namespaces are created if missing, and never removed. */
  addOwn(name: string, objects: readonly Manifest[], namespaces: readonly string[] = []): void {
    const content = { objects, namespaces };
    this.#admit(name, content);
    this.#publish(name, () => extractTokens(content), { isDefault: true });
  }

  #scopeOf(name: string): Construct {
    return this.#declared.node.tryFindChild(name) ?? new Construct(this.#declared, name);
  }

  #declare(name: string, content: AddonContent): void {
    // Now, so that a caller may change its object and add it again.
    const copy = extractTokens(content);
    this.#admit(name, content);
    this.#publish(name, () => copy);
  }

  #admit(name: string, content: AddonContent): void {
    const problem = this.#ledger.admit(name, extractTokens(content).rest);
    if (problem) throw new Error(`the add-on ${name} ${problem}`);
  }

  #publish(name: string, content: () => Tokenized<AddonContent>, options: AddonOptions = {}): void {
    const { admin, store, settings } = this.#props;
    const blanks = () => content().blanks;
    const resource = new CustomResource(this.#scopeOf(name), 'Declaration', {
      serviceToken: admin.function.functionArn,
      serviceTimeout: Duration.minutes(5),
      resourceType: ADDON_RESOURCE,
      properties: {
        Name: name,
        Terms: JSON.stringify(options),
        Content: Lazy.string({ produce: () => pack(content().rest) }),
        Blanks: Lazy.any({ produce: blanks }, { omitEmptyArray: true }),
        // So that a deploy which publishes the spec publishes this too, which refills a table that has been emptied.
        SpecHash: Lazy.string({ produce: () => contentHash(Stack.of(this).resolve([settings(), this.names])) }),
        Republish: this.node.tryGetContext(REPUBLISH_CONTEXT),
      },
    });
    const statements = [new iam.PolicyStatement(tableGrant(store, 'DeleteItem'))];
    this.#policy ??= new iam.Policy(this, 'Policy', { roles: [admin.role], statements });
    resource.node.addDependency(this.#policy);
    resource.node.addValidation({
      validate: () => {
        const problem = secretProblem(Stack.of(this).resolve(content()));
        return problem ? [`the add-on ${name} ${problem}`] : [];
      },
    });
  }
}
