/** The custom resources of add-ons, which the admin function handles. */
import type { Blank } from './blanks.ts';

export const ADDON_RESOURCE = 'Custom::MusterAddon';
export const ISSUER_RESOURCE = 'Custom::MusterIssuer';

export interface AddonProperties {
  readonly Name: string;
  /** `AddonOptions`, as JSON. */
  readonly Terms: string;
  /** `AddonContent`, packed. */
  readonly Content: string;
  readonly Blanks?: readonly Blank[];
}

export interface IssuerProperties {
  readonly Issuer: string;
  readonly Bucket: string;
}

export const ISSUER_PATHS = { discovery: '.well-known/openid-configuration', keys: 'openid/v1/jwks' } as const;
