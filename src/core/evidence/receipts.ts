import { sql, type Insertable } from 'kysely'
import { binaryArray } from '../../platform/postgres/binary.ts'
import type { Tables } from '../../platform/postgres/tables.ts'
import { Refusal } from '../../platform/refusals.ts'
import { loadApprovals, type ApprovalOf } from '../approvals/approval.ts'
import { signedGrantOf } from '../approvals/grant.ts'
import type { Core } from '../core.ts'
import { sendWithinMs } from '../gate/claim.ts'
import { findVisible, onlyOne, principalInView, type Reference } from '../gate/find.ts'
import {
  is,
  isUuid,
  keyOf,
  particularsOf,
  seal,
  selectInvocations,
  unseal,
  type Invocation,
} from '../gate/invocation.ts'
import type { Access } from '../identity/caller.ts'
import { taskInReceipt } from '../tasks/receipt.ts'
import type { Tenant } from '../tenants/tenant.ts'
import { receiptType, type InvocationReceipt, type Receipt } from './receipt.ts'

const pageSize = 200
const mayLagMs = 60_000

export interface SignedReceipt {
  invocation_id: string
  /** A compact JWS. */
  receipt: string
}

/**
 * A worker's job, off the request path. It signs one page a turn until it is a minute behind, so that a burst of calls
 * has the database to itself. A receipt that is asked for meanwhile is signed at once.
 */
export async function issueDueReceipts(core: Core): Promise<void> {
  let due: Invocation[]
  do {
    due = await selectInvocations(core.db)
      .where('finished_at', 'is not', null)
      .where('due_at', '<=', sql<Date>`now()`)
      .orderBy('due_at')
      .limit(pageSize)
      .execute()
    if (due.length > 0) await issueAll(core, due)
  } while (due.length === pageSize && isLate(due[0]) && !core.dispatches.draining.aborted)
}

function isLate(invocation: Invocation | undefined): boolean {
  return Date.now() - Number(invocation?.finished_at) > mayLagMs
}

async function issueAll(core: Core, due: Invocation[]): Promise<void> {
  const approvalOf = await loadApprovals(core.db, due)
  const rows = await Promise.all(
    due.map((invocation) =>
      receiptRowOf(core, invocation, approvalOf).catch((error: unknown) => {
        core.log.error(
          { err: error, tenant: invocation.tenant_id, invocation: invocation.id },
          'a receipt could not be signed',
        )
      }),
    ),
  )
  const signed = binaryArray(
    'bytea',
    rows.map((row) => row?.jws),
  )
  // One that failed is tried again later, so that it cannot hold up the rest.
  await sql`
    with marked as (
      update invocations i
      set due_at = case when m.jws is null then now() + interval '5 minutes' end,
        probe_at = case when i.state = 'unknown' then i.claimed_at + ${sendWithinMs} * interval '1 ms' end
      from rows from (
        json_to_recordset(${JSON.stringify(due.map(keyOf))}) as (tenant_id text, id uuid, principal text),
        unnest(${signed}::bytea[])
      ) as m (tenant_id, id, principal, jws)
      where (i.tenant_id, i.id, i.principal) = (m.tenant_id, m.id, m.principal)
      returning i.tenant_id, i.id, i.principal, i.agent, m.jws
    )
    insert into receipts (tenant_id, id, principal, agent, jws) select * from marked where jws is not null
    on conflict do nothing`.execute(core.db)
}

/** The receipt of a finished invocation, signed now if no worker has got to it; or of a logged action. */
export async function findReceipt(core: Core, access: Access, reference: Reference): Promise<SignedReceipt> {
  const stored = await storedReceipt(core, access, reference)
  if (stored) return stored
  const invocation = await findVisible(core, access, reference)
  if (!invocation.finished_at) {
    throw new Refusal(
      'conflict',
      `This invocation is ${invocation.state}. It gets its receipt when it has ended.`,
    )
  }
  const row = await receiptRowOf(core, invocation, await loadApprovals(core.db, [invocation]))
  await core.db
    .insertInto('receipts')
    .values(row)
    .onConflict((conflict) => conflict.doNothing())
    .execute()
  const { jws } = await core.db
    .selectFrom('receipts')
    .select('jws')
    .where(is(invocation))
    .executeTakeFirstOrThrow()
  return {
    invocation_id: invocation.id,
    receipt: unseal(access.tenant, invocation, 'receipt', jws).toString(),
  }
}

async function storedReceipt(
  core: Core,
  access: Access,
  reference: Reference,
): Promise<SignedReceipt | undefined> {
  if (!isUuid(reference.id)) return undefined
  const { tenant, caller } = access
  const rows = await core.db
    .selectFrom('receipts')
    .selectAll()
    .where((row) =>
      row.and({ tenant_id: tenant.id, id: reference.id, principal: principalInView(access, reference) }),
    )
    .execute()
  const row = onlyOne(rows.filter(({ agent }) => caller.credential.kind === 'api' || agent === caller.agent))
  return row && { invocation_id: row.id, receipt: unseal(tenant, row, 'receipt', row.jws).toString() }
}

/** Encrypted at rest, because a receipt names its target. */
export async function signReceipt(
  core: Core,
  tenant: Tenant,
  receipt: Receipt,
): Promise<{ jws: string; row: Insertable<Tables['receipts']> }> {
  const key = { tenant_id: tenant.id, id: receipt.invocation_id, principal: receipt.principal }
  const jws = await core.keyring.sign(receiptType, receipt)
  return { jws, row: { ...key, agent: receipt.agent, jws: seal(tenant, key, 'receipt', jws) } }
}

async function receiptRowOf(
  core: Core,
  invocation: Invocation,
  approvalOf: ApprovalOf,
): Promise<Insertable<Tables['receipts']>> {
  const tenant = await core.tenants.get(invocation.tenant_id)
  const approval = approvalOf(tenant, invocation)
  const { binding, task } = particularsOf(tenant, invocation)
  const receipt: InvocationReceipt = {
    format: 1,
    kind: invocation.dispatcher === 'executor' ? 'executor' : 'gateway',
    issuer: tenant.url,
    tenant: tenant.id,
    invocation_id: invocation.id,
    principal: invocation.principal,
    agent: invocation.agent,
    binding,
    registry_version: invocation.registry_version,
    rule: invocation.rule,
    approval: approval
      ? {
          id: approval.id,
          requirement: approval.requirement,
          decisions: approval.decisions.map(({ reviewer, verdict, decided_at, passkey }) => ({
            reviewer,
            verdict,
            decided_at: decided_at.toISOString(),
            ...(passkey && { passkey }),
          })),
        }
      : null,
    task: await taskInReceipt(core.db, invocation, task),
    grant: signedGrantOf(tenant, invocation) ?? null,
    outcome: {
      state: invocation.state,
      dispatch: invocation.dispatch,
      rounds: invocation.round,
      result_digest: invocation.withheld ? null : invocation.result_digest,
      claimed_at: invocation.claimed_at?.toISOString() ?? null,
      finished_at: invocation.finished_at?.toISOString() ?? null,
    },
    trace_id: invocation.trace_id,
    issued_at: new Date().toISOString(),
  }
  return (await signReceipt(core, tenant, receipt)).row
}
