import { type JsonGeneralName, Pkcs10CertificateRequest, SubjectAlternativeNameExtension } from './x509.ts';

interface RequestedIdentity {
  readonly commonNames: readonly string[];
  readonly organisations: readonly string[];
  readonly hasAlternativeNames: boolean;
  readonly alternativeNames: readonly JsonGeneralName[];
}

const SUBJECT_ALTERNATIVE_NAME = '2.5.29.17';

/** Undefined for a request that cannot be read, which is then never approved. */
export function readRequestedIdentity(pem: string): RequestedIdentity | undefined {
  try {
    const request = new Pkcs10CertificateRequest(pem);
    const extensions = request.getExtensions(SUBJECT_ALTERNATIVE_NAME);
    return {
      commonNames: request.subjectName.getField('CN'),
      organisations: request.subjectName.getField('O'),
      hasAlternativeNames: extensions.length > 0,
      alternativeNames: extensions.flatMap(({ rawData }) =>
        new SubjectAlternativeNameExtension(rawData).names.toJSON(),
      ),
    };
  } catch {
    return undefined;
  }
}
