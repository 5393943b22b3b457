import { randomUUID } from 'node:crypto';
import { SECOND, sleep, systemClock } from '../../../shared/core/clock.ts';
import type { ResourceResponse, Services } from '../../services/services.ts';
import type { Operation, ResourceType } from '../resource-type.ts';
import type { Properties } from '../template.ts';

/** `prepare` runs before each request to create or update. */
export function customType(
  { functions, awaitedResponses, endpoint }: Services,
  prepare: (properties: Properties, operation: Operation) => Promise<void>,
): ResourceType {
  async function sendRequest(
    request: object,
    properties: Properties,
    { stack, logicalId, type, signal }: Operation,
  ): Promise<ResourceResponse> {
    const RequestId = randomUUID();
    const path = `/responses/${RequestId}`;
    const ended = new AbortController();
    let response: ResourceResponse | undefined;
    awaitedResponses.set(path, (given) => {
      response = given;
      ended.abort();
    });
    const token = String(properties.ServiceToken);
    if (!functions.find(token)) throw new Error(`Function not found: ${token}`);
    const envelope = {
      RequestId,
      StackId: stack.id,
      LogicalResourceId: logicalId,
      ResourceType: type,
      ResponseURL: endpoint + path,
    };
    void functions.invoke(token, { ...request, ...envelope, ResourceProperties: asText(properties) });

    await sleep(
      systemClock,
      Number(properties.ServiceTimeout ?? 3600) * SECOND,
      AbortSignal.any([signal, ended.signal]),
    );
    awaitedResponses.delete(path);
    signal.throwIfAborted();
    if (!response) throw new Error('CloudFormation did not receive a response from the custom resource');
    if (response.Status !== 'SUCCESS') throw new Error(response.Reason);
    return response;
  }

  return {
    properties: [],
    // The request is sent while it settles, because a creation that failed is still followed by a deletion.
    create: (_properties, { newName }) => ({ id: newName() }),
    update: (physical) => physical,
    async settle(physical, properties, operation, previous) {
      await prepare(properties, operation);
      const PhysicalResourceId = physical.id;
      const request = previous
        ? { RequestType: 'Update', PhysicalResourceId, OldResourceProperties: asText(previous) }
        : { RequestType: 'Create' };
      const { PhysicalResourceId: id, Data: attributes } = await sendRequest(request, properties, operation);
      if (previous && id !== PhysicalResourceId)
        throw new Error('the lab does not support replacing a custom resource');
      Object.assign(physical, { id, attributes });
    },
    delete: (physical, properties, operation) =>
      sendRequest({ RequestType: 'Delete', PhysicalResourceId: physical.id }, properties, operation),
  };
}

/** CloudFormation hands every number and boolean over as a string. */
function asText(properties: Properties): unknown {
  return JSON.parse(JSON.stringify(properties), (_key, value) => (typeof value === 'object' ? value : String(value)));
}
