import {
  ADDON_RESOURCE,
  type AddonProperties,
  ISSUER_RESOURCE,
  type IssuerProperties,
} from '../../../shared/api/addon-resources.ts';
import { connectSecret } from '../../../shared/clients/aws/secrets.ts';
import { isErrorNamed } from '../../../shared/core/errors.ts';
import { type AdminContext, tableOf } from '../resources.ts';
import { withRetries } from '../retry.ts';
import { publishIssuer, unpublishIssuer } from './issuer.ts';
import { publishAddon, unpublishAddon } from './publish.ts';

interface Request {
  readonly RequestType: 'Create' | 'Update' | 'Delete';
  readonly ResourceType: string;
  readonly ResourceProperties: unknown;
}

/** False when the request is about neither an add-on nor the issuer. */
export async function handleAddonRequest(request: Request, admin: AdminContext): Promise<boolean> {
  if (request.ResourceType !== ADDON_RESOURCE && request.ResourceType !== ISSUER_RESOURCE) return false;
  await withRetries(admin.clock, () =>
    publishOrUnpublish(request, admin).catch((error: unknown) => {
      // A table or a bucket that somebody has deleted must not make the stack undeletable.
      const isGone = isErrorNamed(error, 'ResourceNotFoundException', 'NoSuchBucket');
      if (request.RequestType !== 'Delete' || !isGone) throw error;
    }),
  );
  return true;
}

function publishOrUnpublish(request: Request, admin: AdminContext): Promise<void> {
  const isDeletion = request.RequestType === 'Delete';
  if (request.ResourceType === ADDON_RESOURCE) {
    return (isDeletion ? unpublishAddon : publishAddon)(tableOf(admin), request.ResourceProperties as AddonProperties);
  }
  const properties = request.ResourceProperties as IssuerProperties;
  const authorities = connectSecret(admin, admin.environment('MUSTER_AUTHORITIES_SECRET'));
  return isDeletion ? unpublishIssuer(admin, properties) : publishIssuer(admin, authorities, properties);
}
