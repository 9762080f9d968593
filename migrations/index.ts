import type { Migration } from 'kysely/migration'
import * as tenants from './0001-tenants.ts'
import * as invocations from './0002-invocations.ts'
import * as fence from './0003-fence.ts'
import * as audit from './0004-audit.ts'
import * as people from './0005-people.ts'
import * as activity from './0006-activity.ts'
import * as accounts from './0007-accounts.ts'
import * as rotation from './0008-rotation.ts'
import * as tasks from './0009-tasks.ts'
import * as oauth from './0010-oauth.ts'
import * as notifications from './0011-notifications.ts'
import * as operator from './0012-operator.ts'
import * as sandbox from './0013-sandbox.ts'
import * as trustCounts from './0014-trust-counts.ts'
import * as ledger from './0015-ledger.ts'

export const migrations: Record<string, Migration> = {
  '0001-tenants': tenants,
  '0002-invocations': invocations,
  '0003-fence': fence,
  '0004-audit': audit,
  '0005-people': people,
  '0006-activity': activity,
  '0007-accounts': accounts,
  '0008-rotation': rotation,
  '0009-tasks': tasks,
  '0010-oauth': oauth,
  '0011-notifications': notifications,
  '0012-operator': operator,
  '0013-sandbox': sandbox,
  '0014-trust-counts': trustCounts,
  '0015-ledger': ledger,
}
