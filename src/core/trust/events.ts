import { sql } from 'kysely'
import type { Database } from '../../platform/postgres/connect.ts'
import { prepared } from '../../platform/postgres/prepared.ts'
import { together, type Write } from '../../platform/postgres/together.ts'
import { Refusal } from '../../platform/refusals.ts'
import { auditIn, auditing } from '../audit/record.ts'
import type { Core } from '../core.ts'
import { findVisible, type Reference } from '../gate/find.ts'
import { is, keyOf, seal, unseal, type Invocation } from '../gate/invocation.ts'
import { aboutOf } from '../gate/status.ts'
import type { Access } from '../identity/caller.ts'
import { requireRole } from '../identity/require.ts'
import type { Tenant } from '../tenants/tenant.ts'

export interface HarmReport {
  reason: string | null
  reported_at: string
  resolved_at: string | null
}

/** Trust comes from reviewers' decisions alone, each invocation counting once for each kind. */
export function trustEvent(
  trx: Database,
  invocation: Invocation,
  kind: 'approved' | 'denied' | 'harmful',
  note: Buffer | null = null,
): Write {
  const { agent, action_class } = invocation
  return trx
    .insertInto('trust_events')
    .values({ ...keyOf(invocation), agent, action_class, kind, note })
    .onConflict((conflict) =>
      conflict.columns(['tenant_id', 'id', 'principal', 'kind']).doUpdateSet({ note, resolved_at: null }),
    )
}

export async function reportHarm(
  core: Core,
  access: Access,
  reference: Reference,
  reason: string | undefined,
): Promise<Invocation> {
  requireRole(access, 'reviewer')
  const invocation = await findVisible(core, access, reference)
  if (invocation.round === 0 && !invocation.grant_id) {
    throw new Refusal('conflict', `This invocation is ${invocation.state}, and was never approved or sent.`)
  }
  const { tenant, caller } = access
  await together(
    core.db,
    trustEvent(core.db, invocation, 'harmful', reason ? seal(tenant, invocation, 'note', reason) : null),
    auditing(core.db, tenant.id, { kind: 'harm.reported', ...aboutOf(invocation), by: caller.principal }),
  )
  return invocation
}

/** The profile may leave `review`, and the report still counts against it. */
export async function resolveHarm(core: Core, access: Access, reference: Reference): Promise<Invocation> {
  requireRole(access, 'reviewer')
  const invocation = await findVisible(core, access, reference)
  await core.db.transaction().execute(async (trx) => {
    const resolved = await trx
      .updateTable('trust_events')
      .set({ resolved_at: sql`now()` })
      .where(is(invocation))
      .where('kind', '=', 'harmful')
      .where('resolved_at', 'is', null)
      .returning('id')
      .executeTakeFirst()
    if (!resolved) throw new Refusal('conflict', 'This invocation has no unresolved report of harm.')
    await auditIn(trx, access.tenant.id, {
      kind: 'harm.resolved',
      ...aboutOf(invocation),
      by: access.caller.principal,
    })
  })
  return invocation
}

export async function harmReportOf(
  db: Database,
  tenant: Tenant,
  invocation: Invocation,
): Promise<HarmReport | null> {
  const row = await db
    .selectFrom('trust_events')
    .select(['note', 'at', 'resolved_at'])
    .where(is(invocation))
    .where('kind', '=', 'harmful')
    .modifyEnd(prepared)
    .executeTakeFirst()
  if (!row) return null
  return {
    reason: row.note && unseal(tenant, invocation, 'note', row.note).toString(),
    reported_at: row.at.toISOString(),
    resolved_at: row.resolved_at?.toISOString() ?? null,
  }
}
