import { sql } from 'kysely'
import type { Database } from '../../platform/postgres/connect.ts'
import { prepared } from '../../platform/postgres/prepared.ts'
import { together, type Write } from '../../platform/postgres/together.ts'
import { Refusal } from '../../platform/refusals.ts'
import { endAfter } from '../../platform/telemetry/trace.ts'
import { auditing } from '../audit/record.ts'
import type { Core } from '../core.ts'
import { authorise } from '../gate/authorise.ts'
import { endIn } from '../gate/end.ts'
import { findVisible, reload, type Reference } from '../gate/find.ts'
import { is, particularsOf, sealJson, selectInvocations, type Invocation } from '../gate/invocation.ts'
import { queueDispatch } from '../gate/queue.ts'
import { aboutOf } from '../gate/status.ts'
import { startLinked } from '../gate/trace.ts'
import { wake } from '../gate/wake.ts'
import type { Access } from '../identity/caller.ts'
import { hurryTasks } from '../tasks/queue.ts'
import { startTask } from '../tasks/start.ts'
import { consoleUrlOf } from '../people/address.ts'
import { proveApproval } from '../people/countersign.ts'
import type { PasskeyProof } from '../people/statement.ts'
import type { Tenant } from '../tenants/tenant.ts'
import { trustEvent } from '../trust/events.ts'
import {
  approversOf,
  evidenceKey,
  loadApproval,
  whyNotReviewer,
  type Approval,
  type Verdict,
} from './approval.ts'
import { mintGrant } from './grant.ts'

export type Review = Reference &
  (
    | { verdict: 'approved'; action_hash: string; assertion?: string | undefined; reason?: undefined }
    | { verdict: 'denied'; reason?: string | undefined }
  )

/** One person's decision on one exact action. One denial ends it; a quorum of approvals mints its grant. */
export async function review(core: Core, access: Access, given: Review): Promise<Invocation> {
  const found = await findVisible(core, access, given)
  const span = startLinked('review', access.tenant, found)?.setAttribute('countersign.verdict', given.verdict)
  return endAfter(span, decideOn(core, access, found, given))
}

async function decideOn(core: Core, access: Access, found: Invocation, given: Review): Promise<Invocation> {
  const { tenant, caller } = access
  const approval = (await loadApproval(core.db, tenant, found)) ?? notPending(found)
  const objection = whyNotReviewer(tenant, caller, approval, given.verdict)
  const refuse = async (error: unknown): Promise<never> => {
    if (error instanceof Refusal)
      await core.audit(tenant.id, {
        kind: 'review.refused',
        ...aboutOf(found),
        by: caller.principal,
        reason: error.message,
      })
    throw error
  }
  if (objection) await refuse(new Refusal('forbidden', objection))
  if (given.action_hash !== undefined && given.action_hash !== approval.digest) {
    throw new Refusal(
      'action_mismatch',
      'That is not the action hash of this invocation. Look at it again, and decide on what you see.',
    )
  }
  let passkey: PasskeyProof | undefined
  if (found.state === 'held' && given.verdict === 'approved') {
    passkey = await passkeyProof(core, access, approval, given.assertion).catch(refuse)
    // Nobody should be left to believe that they approved what can no longer run.
    await authorise(core, tenant, found, approval)
  }

  const { verdict, reason } = given
  const decision = { reviewer: caller.principal, verdict, credential: caller.credential, reason, passkey }
  await core.db.transaction().execute(async (trx) => {
    const invocation = await selectInvocations(trx)
      .where(is(found))
      .forUpdate()
      .modifyEnd(prepared)
      .executeTakeFirstOrThrow()
    if (invocation.state !== 'held' || invocation.lapsed) notPending(invocation)
    if (verdict === 'approved') return approve(core, trx, tenant, invocation, approval, decision)
    await together(trx, deciding(trx, tenant, approval, decision), trustEvent(trx, invocation, 'denied'))
    await endIn(trx, invocation, { state: 'denied', by: caller.principal })
  })

  wake(core, found)
  const decided = await reload(core, found)
  if (decided.state === 'approved' && goesToWorker(decided)) await queueDispatch(core, decided)
  if (decided.dispatcher === 'task') await hurryTasks(core, tenant.id)
  return decided
}

async function passkeyProof(
  core: Core,
  access: Access,
  approval: Approval,
  assertion: string | undefined,
): Promise<PasskeyProof | undefined> {
  if (assertion) return proveApproval(core, access, approval.digest, assertion)
  if (!approval.requirement.passkey) return undefined
  const review_url = `${consoleUrlOf(access.tenant)}/approvals/${approval.id}`
  throw new Refusal(
    'passkey_required',
    `This approval must be signed with a passkey. Give it in the console: ${review_url}`,
    { data: { review_url } },
  )
}

function deciding(
  trx: Database,
  tenant: Tenant,
  { id }: Approval,
  { reviewer, verdict, ...plain }: Verdict,
): Write {
  const evidence = sealJson(tenant, evidenceKey(tenant, id, reviewer), 'decision', plain)
  return trx
    .insertInto('decisions')
    .values({ tenant_id: tenant.id, approval_id: id, reviewer, verdict, evidence })
    .onConflict((conflict) =>
      conflict.columns(['tenant_id', 'approval_id', 'reviewer', 'verdict']).doUpdateSet({ evidence }),
    )
}

/** Under the invocation's lock. */
async function approve(
  core: Core,
  trx: Database,
  tenant: Tenant,
  invocation: Invocation,
  loaded: Approval,
  decision: Verdict,
): Promise<void> {
  const { quorum } = loaded.requirement
  // Someone else may have approved since. Where one approval is enough, it would no longer be held.
  const approval = (quorum > 1 && (await loadApproval(trx, tenant, invocation))) || loaded
  const others = approval.decisions.filter(({ reviewer }) => reviewer !== decision.reviewer)
  const approvers = approversOf(tenant, { ...approval, decisions: [...others, decision] })
  const about = aboutOf(invocation)
  const decided = deciding(trx, tenant, approval, decision)
  const reviewed = {
    kind: 'review.approved',
    ...about,
    by: decision.reviewer,
    passkey_id: decision.passkey?.passkey_id,
  }
  if (approvers.length < quorum) return together(trx, decided, auditing(trx, tenant.id, reviewed))

  const grant = await mintGrant(core.keyring, tenant, invocation, particularsOf(tenant, invocation).binding)
  const approved = { kind: 'invocation.approved', ...about, grant_id: grant.grant_id, approvers }
  await together(
    trx,
    decided,
    granting(trx, invocation, grant),
    auditing(trx, tenant.id, reviewed, approved),
    trustEvent(trx, invocation, 'approved'),
  )
  if (invocation.dispatcher === 'task') await startTask(core, trx, tenant, invocation)
}

function granting(
  trx: Database,
  invocation: Invocation,
  grant: Awaited<ReturnType<typeof mintGrant>>,
): Write {
  return trx
    .updateTable('invocations')
    .set({
      state: 'approved',
      reason: null,
      ...grant,
      timeline: sql`current_timeline()`,
      // Should its job be lost, the sweep then queues another.
      due_at: goesToWorker(invocation)
        ? sql`least(expires_at, now() + interval '5 seconds')`
        : invocation.expires_at,
    })
    .where(is(invocation))
    .where('state', '=', 'held')
}

function goesToWorker({ dispatcher }: Invocation): boolean {
  return dispatcher === 'worker' || dispatcher === 'handle'
}

function notPending({ state, lapsed, reason }: Invocation): never {
  const now = state === 'held' && lapsed ? 'expired' : state
  const why = now === 'revoked' && reason ? ` ${reason}` : ''
  throw new Refusal('not_pending', `This invocation is ${now}, and awaits no decision.${why}`, {
    data: { state: now },
  })
}
