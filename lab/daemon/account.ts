import { EventEmitter } from 'node:events';
import { dirname, join } from 'node:path';
import { systemClock } from '../../shared/core/clock.ts';
import { coalesced } from '../../shared/core/coalesced.ts';
import { describeError } from '../../shared/core/errors.ts';
import { createCloud } from '../cloud/cloud.ts';
import { isFunction } from '../cloud/iam/iam.ts';
import { recordRequest } from '../cloud/iam/used-actions.ts';
import { createCodeStore } from '../lambda/code.ts';
import { createFunctions } from '../lambda/functions.ts';
import { GATEWAY_ADDRESS } from '../machines/fabric.ts';
import type { MachineImage } from '../machines/image-layout.ts';
import { createCloudFormation } from '../services/cloudformation/cloudformation.ts';
import type { Endpoint } from '../services/endpoint.ts';
import { openJournal } from '../services/journal.ts';
import { laggingSecrets } from '../services/lagging-secrets.ts';
import { type Balancer, createBalancer } from '../services/load-balancer-proxy.ts';
import { startMoto } from '../services/moto.ts';
import type { Services } from '../services/services.ts';
import { bucketTypes } from '../stack/resources/buckets.ts';
import { customType } from '../stack/resources/custom.ts';
import { ruleTypes } from '../stack/resources/event-rules.ts';
import { functionTypes } from '../stack/resources/functions.ts';
import { groupTypes } from '../stack/resources/groups.ts';
import { iamTypes } from '../stack/resources/iam.ts';
import { issuerTypes } from '../stack/resources/issuers.ts';
import { MONITORING_TYPES } from '../stack/resources/monitoring.ts';
import { networkTypes } from '../stack/resources/network.ts';
import { storageTypes } from '../stack/resources/storage.ts';
import { Stacks } from '../stack/stacks.ts';
import { type Backend, fullBackend, lightBackend } from './backends.ts';
import { logCloudEvents, reportStackEvent } from './event-logging.ts';
import type { Layout } from './layout.ts';
import { createMeter, type Meter, metered } from './meter.ts';
import { cutsOf, type Partition } from './partitions.ts';
import { GROUP_TIMEOUT, type StartMessage } from './protocol.ts';
import { releaseInstaller } from './releases.ts';
import { createSharedVpc, type SharedVpc } from './shared-vpc.ts';

export interface Account extends Endpoint {
  readonly backend: Backend;
  readonly balancer: Balancer;
  readonly meter: Meter;
  readonly sharedVpc: SharedVpc;
  readonly partitions: Set<Partition>;
  /** By stack name, and for any other under `undefined`. */
  readonly groupTimeouts: Map<string | undefined, number>;
}

/** On the daemon's private loopback, where no other lab's can be. */
const MOTO_PORT = 5000;

export async function openAccount(layout: Layout, start: StartMessage): Promise<Account> {
  const stateFolder = layout.folder;
  const journal = openJournal(layout.journal);
  const endpoint = `http://${GATEWAY_ADDRESS}`;
  const images = new Map<string, MachineImage>();
  const releases = new Map<string, string>();
  const { machineSource } = start;
  const backend = await ('image' in machineSource
    ? fullBackend(layout, machineSource.image, images)
    : lightBackend(layout, { ...machineSource, releases, journal }));
  const { fabric } = backend;
  const moto = await startMoto(start.moto, MOTO_PORT, `${stateFolder}/moto.log`);
  let random = (): number => 0.5;
  const cloud = createCloud({
    clock: systemClock,
    random: () => random(),
    hardware: {
      disks: backend.disks,
      probe: backend.probe,
      boot: (spec) => syncNetwork().then(() => backend.boot(spec)),
    },
  });
  // It has the same ids in every lab, so that a lookup which CDK has cached stays true.
  const sharedVpc = createSharedVpc(cloud.network);
  random = Math.random;
  const balancer = createBalancer(cloud, fabric);
  const meter = createMeter();
  cloud.calls.onCall((call) => isFunction(call.caller) && meter.countCall(call));
  const functions = createFunctions({
    endpoint,
    stateFolder,
    onLine: ({ label }, line) => journal.write(label, line),
    onInvoked: meter.countInvocation,
  });
  const partitions = new Set<Partition>();
  const syncNetwork = coalesced(async () => {
    await backend.filter(
      cloud.network,
      [...partitions].flatMap((each) => cutsOf(each, cloud, functions)),
    );
    await balancer.sync();
  });
  const resync = (): void => void syncNetwork().catch((error) => journal.write('lab', describeError(error)));
  cloud.network.onChange(resync);
  cloud.loadBalancing.onDrained(({ address, endsConnections }) => endsConnections && balancer.cut(address));
  cloud.loadBalancing.onChange(balancer.cutUnhealthy);
  cloud.iam.onAllowed(({ roleArn, ...request }) => {
    for (const config of functions.all()) if (config.roleArn === roleArn) recordRequest(config.label, request);
  });
  logCloudEvents(cloud, journal);

  const services: Services = {
    cloud,
    moto: metered(moto, meter),
    fabric,
    journal,
    endpoint,
    syncNetwork,
    functions,
    code: createCodeStore(moto, join(dirname(start.moto), 'python'), join(stateFolder, 'code')),
    pollers: new Map(),
    buckets: new Map(),
    partitionKeys: new Map(),
    resourcePolicies: new Map(),
    websites: new Map(),
    awaitedResponses: new Map(),
  };
  const groupTimeouts = new Map<string | undefined, number>();
  const downloads = { charts: layout.charts, releases, images: new Map() };
  const types = {
    ...networkTypes(services),
    ...iamTypes(services),
    ...storageTypes(services),
    ...bucketTypes(services),
    ...issuerTypes(services),
    ...functionTypes(services),
    ...ruleTypes(services),
    ...groupTypes(
      services,
      (stackName) => groupTimeouts.get(stackName) ?? groupTimeouts.get(undefined) ?? GROUP_TIMEOUT,
    ),
    ...MONITORING_TYPES,
    Custom: customType(services, releaseInstaller(downloads, images)),
  };
  const stacks = new Stacks({
    types,
    parameter: (name) => cloud.parameters.get(name)?.value,
    onUnmodelled: (what) => journal.write('stack', `not modelled, and so without effect: ${what}`),
  });
  stacks.onEvent((event) => reportStackEvent(event, cloud, journal));
  return {
    ...services,
    backend,
    balancer,
    meter,
    partitions,
    sharedVpc,
    groupTimeouts,
    stacks,
    cloudFormation: createCloudFormation(stacks, cloud.iam, moto),
    downloads,
    secrets: laggingSecrets(services.moto, { clock: systemClock, faults: services.cloud.faults }),
    secretChanges: new EventEmitter(),
    operatorKey: start.operatorKey,
    tableWritesFile: layout.tableWrites,
  };
}
