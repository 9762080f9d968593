import type { InvocationKey } from '../../platform/postgres/invocation-tables.ts'
import { prepared } from '../../platform/postgres/prepared.ts'
import { Refusal } from '../../platform/refusals.ts'
import type { Core } from '../core.ts'
import type { Access, Role } from '../identity/caller.ts'
import { end } from './end.ts'
import { is, isUuid, selectInvocations, type Invocation } from './invocation.ts'
import { isWaiting } from './status.ts'

const overseers: Role[] = ['admin', 'reviewer', 'auditor']

/** How a person or an agent names an invocation. The last two settle it when two principals chose one id. */
export interface Reference {
  id: string
  principal?: string | undefined
  action_hash?: string | undefined
}

/** As it stands now: one whose time has passed is expired here, without waiting for a worker. */
export async function findInvocation(core: Core, key: InvocationKey): Promise<Invocation | undefined> {
  const invocation = await selectInvocations(core.db).where(is(key)).modifyEnd(prepared).executeTakeFirst()
  return invocation && upToDate(core, invocation)
}

export async function reload(core: Core, key: InvocationKey): Promise<Invocation> {
  return (await findInvocation(core, key)) ?? noSuchInvocation()
}

async function upToDate(core: Core, invocation: Invocation): Promise<Invocation> {
  if (!invocation.lapsed || !isWaiting(invocation.state)) return invocation
  await end(core, invocation, { state: 'expired' })
  return reload(core, invocation)
}

/** An agent finds only its own. A person finds those made for them, and with a role that oversees, any. */
export async function findVisible(core: Core, access: Access, reference: Reference): Promise<Invocation> {
  if (!isUuid(reference.id)) noSuchInvocation()
  const inView = selectInvocations(core.db).where((row) =>
    row.and({ tenant_id: access.tenant.id, principal: principalInView(access, reference) }),
  )
  // A review link names the approval, which a task's actions share with its hold.
  const linked = inView.where('approval_id', '=', reference.id).where('dispatcher', '<>', 'action')
  // Not `or`, for which the planner may read all of a tenant that it has no statistics of.
  const found = await inView.where('id', '=', reference.id).unionAll(linked).modifyEnd(prepared).execute()
  const visible = found.filter((one) => access.caller.credential.kind === 'api' || isOwner(access, one))
  const byHash = visible.filter((one) => one.action_hash === reference.action_hash)
  return upToDate(core, onlyOne(byHash.length > 0 ? byHash : visible) ?? noSuchInvocation())
}

/** Whose invocations a request is about; undefined is everyone's. */
export function principalInView({ caller }: Access, asked: Pick<Reference, 'principal'>): string | undefined {
  return caller.roles.some((role) => overseers.includes(role)) ? asked.principal : caller.principal
}

export function onlyOne<Row>([first, second]: Row[]): Row | undefined {
  if (second)
    throw new Refusal('ambiguous_invocation', 'More than one principal has used this invocation id.')
  return first
}

export function isOwner({ caller }: Access, invocation: Invocation): boolean {
  return (
    invocation.principal === caller.principal &&
    invocation.agent === caller.agent &&
    (caller.route === undefined || invocation.tool.startsWith(`${caller.route}:`))
  )
}

export function noSuchInvocation(): never {
  throw new Refusal('not_found', 'There is no such invocation.')
}
