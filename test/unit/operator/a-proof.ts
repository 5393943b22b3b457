/** Of the right shape, for tests whose STS accepts anything. */
export const A_PROOF = { accessKeyId: 'AKIAOPERATOR00000', date: '20300102T000000Z', signature: '0'.repeat(64) };
