/** What EC2 says of an instance beyond the lab's model. Muster reads little of it, but parses it all. */
import { element } from '../../../lab/cloud/wire/xml.ts';

const TIME = new Date(0);
const address = { privateIpAddress: '127.25.0.1', privateDnsName: 'ip-127-25-0-1.ec2.internal' };
const attachment = { attachmentId: 'eni-attach-0123456789abcdef0', status: 'attached', attachTime: TIME };

const DETAILS = Object.entries({
  dnsName: '',
  reason: '',
  amiLaunchIndex: 0,
  productCodes: [],
  monitoring: { state: 'disabled' },
  sourceDestCheck: true,
  architecture: 'x86_64',
  rootDeviceType: 'ebs',
  rootDeviceName: '/dev/sda1',
  virtualizationType: 'hvm',
  clientToken: '01234567-89ab-cdef-0123-456789abcdef',
  hypervisor: 'xen',
  networkInterfaceSet: [
    {
      networkInterfaceId: 'eni-0123456789abcdef0',
      subnetId: 'subnet-0123456789abcdef0',
      vpcId: 'vpc-0123456789abcdef0',
      description: '',
      ownerId: '123456789012',
      status: 'in-use',
      macAddress: '02:00:00:00:00:01',
      ...address,
      sourceDestCheck: true,
      groupSet: Array(2).fill({
        groupId: 'sg-0123456789abcdef0',
        groupName: 'muster-demo-ClusterNetworkWorkers0123ABCD-0123456789ab',
      }),
      attachment: { ...attachment, deviceIndex: 0, deleteOnTermination: true, networkCardIndex: 0 },
      privateIpAddressesSet: [{ ...address, primary: true }],
      ipv6AddressesSet: [],
      interfaceType: 'interface',
      operator: { managed: false },
    },
  ],
  ebsOptimized: true,
  enaSupport: true,
  cpuOptions: { coreCount: 1, threadsPerCore: 2 },
  capacityReservationSpecification: { capacityReservationPreference: 'open' },
  hibernationOptions: { configured: false },
  enclaveOptions: { enabled: false },
  metadataOptions: {
    state: 'applied',
    httpTokens: 'required',
    httpPutResponseHopLimit: 1,
    httpEndpoint: 'enabled',
    httpProtocolIpv6: 'disabled',
    instanceMetadataTags: 'disabled',
  },
  maintenanceOptions: { autoRecovery: 'default' },
  bootMode: 'uefi-preferred',
  currentInstanceBootMode: 'uefi',
  platformDetails: 'Linux/UNIX',
  usageOperation: 'RunInstances',
  usageOperationUpdateTime: TIME,
  privateDnsNameOptions: {
    hostnameType: 'ip-name',
    enableResourceNameDnsARecord: false,
    enableResourceNameDnsAAAARecord: false,
  },
  networkPerformanceOptions: { bandwidthWeighting: 'default' },
  operator: { managed: false },
})
  .map(([name, value]) => element(name, value, 'item'))
  .join('');

export function withInstanceDetails(xml) {
  return xml.replaceAll('<instancesSet><item>', `$&${DETAILS}`);
}
