import type { Core } from '../../core/core.ts'
import { refillMs } from '../../platform/redis/counters.ts'
import { Refusal } from '../../platform/refusals.ts'

type Limit = 'oauth_registrations_per_minute' | 'oauth_authorizations_per_minute' | 'oauth_tokens_per_minute'

/** For a request that writes a row or fetches a document. It is counted for the tenant, or for one connection. */
export async function admit(core: Core, tenantId: string, name: Limit, connectionId = ''): Promise<void> {
  const limit = core.limits[name]
  if (await core.coordination.counters.take(tenantId, [{ name: `${name}:${connectionId}`, limit }]))
    throw new Refusal('rate_limited', `The limit ${name} (${limit}) has been reached.`, {
      retryAfterSeconds: Math.ceil(refillMs(limit) / 1000),
    })
}
