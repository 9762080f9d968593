import { randomUUIDv7 } from 'node:crypto'
import { digest, digestJson } from '../../platform/json/canonical.ts'
import type { JsonObject } from '../../platform/json/value.ts'
import { actorOf, auditIn } from '../audit/record.ts'
import type { Core } from '../core.ts'
import type { Access } from '../identity/caller.ts'
import type { ActionClass } from '../policy/classes.ts'
import { signReceipt, type SignedReceipt } from './receipts.ts'

interface Logged {
  actionClass: ActionClass
  summary: string
  target?: string | undefined
  outcome?: string | undefined
  input: JsonObject
}

/** No reviewer saw it and no fence held it, so it is a receipt and an audit record, and never trust. */
export async function logAction(
  core: Core,
  { tenant, caller }: Access,
  logged: Logged,
): Promise<SignedReceipt & { kind: 'agent_claim' }> {
  const about = { ...actorOf(caller), invocation_id: randomUUIDv7() }
  const { jws, row } = await signReceipt(core, tenant, {
    format: 1,
    kind: 'agent_claim',
    issuer: tenant.url,
    tenant: tenant.id,
    ...about,
    claim: {
      action_class: logged.actionClass,
      summary: logged.summary,
      target: logged.target ?? null,
      input_hash: digestJson(logged.input),
      outcome: logged.outcome ?? null,
    },
    issued_at: new Date().toISOString(),
  })
  await core.db.transaction().execute(async (trx) => {
    await trx.insertInto('receipts').values(row).execute()
    await auditIn(trx, tenant.id, {
      kind: 'action.logged',
      ...about,
      class: logged.actionClass,
      receipt_digest: digest(jws),
    })
  })
  return { invocation_id: about.invocation_id, kind: 'agent_claim', receipt: jws }
}
