import { sql } from 'kysely'
import type { Database } from '../../platform/postgres/connect.ts'
import { prepared } from '../../platform/postgres/prepared.ts'
import { Refusal } from '../../platform/refusals.ts'
import { unsealJson, type Invocation } from '../gate/invocation.ts'
import type { Caller, Credential } from '../identity/caller.ts'
import { recognise } from '../identity/recognise.ts'
import type { PasskeyProof } from '../people/statement.ts'
import type { Requirement } from '../policy/decision.ts'
import type { Tenant } from '../tenants/tenant.ts'

/** What a decision stores encrypted. */
export interface Evidence {
  credential: Credential
  reason: string | undefined
  passkey: PasskeyProof | undefined
}

export interface Verdict extends Evidence {
  reviewer: string
  verdict: 'approved' | 'denied'
}

export interface ReviewDecision extends Verdict {
  decided_at: Date
}

/** The digest under review, what it requires, and each decision so far. */
export interface Approval {
  id: string
  digest: string
  requester: string
  requirement: Requirement
  decisions: ReviewDecision[]
}

/** Nothing, for an invocation that was never held. */
export type ApprovalOf = (tenant: Tenant, invocation: Invocation) => Approval | undefined

export async function loadApproval(
  db: Database,
  tenant: Tenant,
  invocation: Invocation,
): Promise<Approval | undefined> {
  return (await loadApprovals(db, [invocation]))(tenant, invocation)
}

/** One query for all of them. */
export async function loadApprovals(db: Database, invocations: Invocation[]): Promise<ApprovalOf> {
  const keys = invocations.flatMap(({ tenant_id, approval_id }) =>
    approval_id ? [sql`(${tenant_id}, ${approval_id}::uuid)`] : [],
  )
  if (keys.length === 0) return () => undefined
  const found = await db
    .selectFrom('approvals as a')
    .leftJoin('decisions as d', (on) =>
      on.on(sql<boolean>`(d.tenant_id, d.approval_id) = (a.tenant_id, a.id)`),
    )
    .select([
      'a.tenant_id',
      'id',
      'digest',
      'requester',
      'requirement',
      'reviewer',
      'verdict',
      'evidence',
      'decided_at',
    ])
    .where(sql<boolean>`(a.tenant_id, a.id) in (${sql.join(keys)})`)
    .orderBy('decided_at')
    .$if(keys.length === 1, (select) => select.modifyEnd(prepared))
    .execute()
  const byKey = Map.groupBy(found, ({ tenant_id, id }) => `${tenant_id} ${id}`)

  return (tenant, { approval_id: id }) => {
    if (!id) return undefined
    const rows = byKey.get(`${tenant.id} ${id}`) ?? []
    const [first] = rows
    if (!first) throw new Error(`The approval ${id} is missing.`)
    const decisions = rows.flatMap(({ reviewer, verdict, evidence, decided_at }) => {
      if (reviewer === null || !verdict || !evidence || !decided_at) return []
      const plain = unsealJson<Evidence>(tenant, evidenceKey(tenant, id, reviewer), 'decision', evidence)
      return [{ reviewer, verdict, decided_at, ...plain }]
    })
    return { id, digest: first.digest, requester: first.requester, requirement: first.requirement, decisions }
  }
}

export function evidenceKey(
  tenant: Tenant,
  approvalId: string,
  reviewer: string,
): Parameters<typeof unsealJson>[1] {
  return { tenant_id: tenant.id, id: approvalId, principal: reviewer }
}

/** Why this caller may not give that verdict, if they may not. */
export function whyNotReviewer(
  tenant: Tenant,
  caller: Caller,
  { requirement, requester }: Pick<Approval, 'requirement' | 'requester'>,
  verdict: ReviewDecision['verdict'],
): string | undefined {
  if (caller.credential.kind !== 'api') return "An agent's token cannot review."
  const isRequester = caller.principal === requester
  const asRequester = isRequester && requirement.reviewers.includes('requester')
  // An admin alone can mint a gateway token for any subject; only one with the reviewer role was signed for.
  const vouchedFor = asRequester && caller.credential.issuer !== tenant.url
  if (!caller.roles.includes('reviewer') && !vouchedFor) return 'This needs a token with the reviewer role.'

  const inGroup = requirement.reviewers.some(
    (group) => group !== 'requester' && caller.groups.includes(group),
  )
  if (requirement.reviewers.length > 0 && !asRequester && !inGroup) {
    return `Only these may review it: ${requirement.reviewers.join(', ')}.`
  }
  if (verdict === 'approved' && requirement.distinct && isRequester) {
    return 'It must be approved by someone other than the person the agent acts for.'
  }
  return undefined
}

/** The people whose approval still stands under this snapshot. */
export function approversOf(
  tenant: Tenant,
  approval: Pick<Approval, 'requirement' | 'requester'> & { decisions: Verdict[] },
): string[] {
  const stands = ({ verdict, credential, passkey }: Verdict): boolean => {
    if (passkey ? tenant.switches.token_revoked.has(passkey.passkey_id) : approval.requirement.passkey)
      return false
    try {
      return (
        verdict === 'approved' && !whyNotReviewer(tenant, recognise(tenant, credential), approval, verdict)
      )
    } catch (error) {
      if (error instanceof Refusal) return false
      throw error
    }
  }
  return approval.decisions.filter(stands).map((decision) => decision.reviewer)
}

export function isStricter(now: Requirement, before: Requirement): boolean {
  const narrower =
    now.reviewers.length > 0 &&
    (before.reviewers.length === 0 || before.reviewers.some((group) => !now.reviewers.includes(group)))
  const requesterDropped = now.reviewers.length === 0 && before.reviewers.includes('requester')
  const demandsMore = (now.distinct && !before.distinct) || (now.passkey && !before.passkey)
  return narrower || requesterDropped || now.quorum > before.quorum || demandsMore
}
