import {
  ADDON_RESOURCE,
  type AddonProperties,
  ISSUER_RESOURCE,
  type IssuerProperties,
} from '../../../shared/api/addon-resources.ts';
import { connectSecret } from '../../../shared/clients/aws/secrets.ts';
import { withRetries } from '../../../shared/clients/retry.ts';
import { AddonConflict, publishAddon, unpublishAddon } from '../../../shared/controller/addons/publish.ts';
import { isErrorNamed } from '../../../shared/core/errors.ts';
import { connectContents } from '../../../shared/store/addon-contents.ts';
import { type AdminContext, stackOf, tableOf } from '../resources.ts';
import { publishIssuer, unpublishIssuer } from './issuer.ts';

interface Request {
  readonly RequestType: 'Create' | 'Update' | 'Delete';
  readonly ResourceType: string;
  readonly ResourceProperties: unknown;
}

/** False when the request is about neither an add-on nor the issuer. */
export async function handleAddonRequest(request: Request, admin: AdminContext): Promise<boolean> {
  if (request.ResourceType !== ADDON_RESOURCE && request.ResourceType !== ISSUER_RESOURCE) return false;
  await withRetries(
    admin.clock,
    () =>
      publishOrUnpublish(request, admin).catch((error: unknown) => {
        // A table or a bucket that somebody has deleted must not make the stack undeletable.
        const isGone = isErrorNamed(error, 'ResourceNotFoundException', 'NoSuchBucket');
        if (request.RequestType !== 'Delete' || !isGone) throw error;
      }),
    { isRetryable: (error) => !(error instanceof AddonConflict) },
  );
  return true;
}

async function publishOrUnpublish(request: Request, admin: AdminContext): Promise<void> {
  const isDeletion = request.RequestType === 'Delete';
  if (request.ResourceType === ADDON_RESOURCE) {
    const contents = connectContents(admin, admin.environment('MUSTER_BUCKET'));
    const publisher = { clock: admin.clock, table: tableOf(admin), contents, stack: stackOf(admin) };
    await (isDeletion ? unpublishAddon : publishAddon)(publisher, request.ResourceProperties as AddonProperties);
    return;
  }
  const properties = request.ResourceProperties as IssuerProperties;
  const authorities = connectSecret(admin, admin.environment('MUSTER_AUTHORITIES_SECRET'));
  return isDeletion ? unpublishIssuer(admin, properties) : publishIssuer(admin, authorities, properties);
}
