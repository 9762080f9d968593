import { randomUUIDv7 } from 'node:crypto'
import type { InvocationKey } from '../../platform/postgres/invocation-tables.ts'
import type { Binding } from '../gate/binding.ts'
import { seal, unseal, type Invocation } from '../gate/invocation.ts'
import type { Keyring } from '../secrets/keyring.ts'
import type { Tenant } from '../tenants/tenant.ts'

export const grantType = 'countersign-grant+jws'

type Bound = 'principal' | 'requestedBy' | 'workspace' | 'tenant' | 'actionClass' | 'target' | 'inputHash'

/** A Trust Graduation 1.0 authorization: one bound action, once. */
export interface Grant extends Pick<Binding, Bound | 'actionHash' | 'nonce' | 'expiresAt'> {
  protocol: 'trust-graduation-authorization'
  version: '1.0'
  state: 'approved'
  grantId: string
  issuer: string
  scope: 'once'
  maxExecutions: 1
  executionCount: 0
  issuedAt: string
  revocable: true
}

export function grantOf(binding: Binding, issued: Pick<Grant, 'grantId' | 'issuer' | 'issuedAt'>): Grant {
  const { constraints, ...bound } = binding
  return {
    ...bound,
    ...issued,
    protocol: 'trust-graduation-authorization',
    state: 'approved',
    scope: constraints.scope,
    maxExecutions: constraints.maxExecutions,
    executionCount: 0,
    revocable: true,
  }
}

/** The two columns that hold a new grant. */
export async function mintGrant(
  keyring: Keyring,
  tenant: Tenant,
  key: InvocationKey,
  binding: Binding,
): Promise<{ grant_id: string; signed_grant: Buffer }> {
  const issued = { grantId: randomUUIDv7(), issuer: tenant.url, issuedAt: new Date().toISOString() }
  const jws = await keyring.sign(grantType, grantOf(binding, issued))
  return { grant_id: issued.grantId, signed_grant: seal(tenant, key, 'grant', jws) }
}

export function signedGrantOf(tenant: Tenant, invocation: Invocation): string | undefined {
  return invocation.signed_grant
    ? unseal(tenant, invocation, 'grant', invocation.signed_grant).toString()
    : undefined
}

/** A row that merely says `approved` authorises nothing. */
export async function isGrantFor(keyring: Keyring, tenant: Tenant, invocation: Invocation): Promise<boolean> {
  const jws = signedGrantOf(tenant, invocation)
  const grant = jws === undefined ? undefined : await keyring.verify(grantType, jws).catch(() => undefined)
  return grant?.grantId === invocation.grant_id && grant?.actionHash === invocation.action_hash
}
