import { limitReached } from '../../platform/limits.ts'
import type { Counters, Quota } from '../../platform/redis/coordination.ts'
import { refillMs } from '../../platform/redis/counters.ts'
import type { Buffers } from '../fairness/buffers.ts'
import type { Stalls } from '../fairness/stalls.ts'
import type { Access } from '../identity/caller.ts'

interface Allowance extends Quota {
  scope: 'tenant' | 'principal' | 'tool'
  concurrency: number
  /** Its key among the calls that are running. */
  slot: string
}

const idleSlots = 50_000
/** A caller who floods is refused from memory for this long, or until a call has been regained. */
const askAgainMs = 100

/** Rates are counted over all replicas, and concurrency on each. */
export class Admission {
  readonly #counters: Counters
  readonly #stalls: Stalls
  readonly #buffers: Buffers
  /** The last rate that each caller was found to have spent, and when. */
  readonly #spent = new WeakMap<Access, { allowance: Allowance; at: number }>()
  readonly #running = new Map<string, number>()
  #sweepAt = idleSlots
  readonly #allowances = new WeakMap<Access, Map<string | undefined, Allowance[]>>()

  constructor(counters: Counters, stalls: Stalls, buffers: Buffers) {
    this.#counters = counters
    this.#stalls = stalls
    this.#buffers = buffers
  }

  /** Refuses a caller who is known to be over a limit, whatever it will turn out to ask for. */
  check(access: Access): void {
    this.#requireRoom(access, this.#allowancesOf(access, undefined))
    this.#requireRate(access, Infinity)
  }

  async admit<T>(access: Access, toolId: string | undefined, work: () => Promise<T>): Promise<T> {
    const allowances = this.#allowancesOf(access, toolId)
    this.#requireRoom(access, allowances)
    this.#buffers.check(access)
    this.#requireRate(access, askAgainMs)

    this.#count(allowances, 1)
    try {
      const spent = await this.#counters.take(access.tenant.id, allowances)
      if (!spent) return await this.#stalls.charge(access, toolId ?? 'built-in', work)
      if (spent.scope !== 'tool') this.#spent.set(access, { allowance: spent, at: performance.now() })
      throw rateReached(access, spent)
    } finally {
      this.#count(allowances, -1)
    }
  }

  #requireRate(access: Access, trustedMs: number): void {
    const spent = this.#spent.get(access)
    if (spent && performance.now() - spent.at < Math.min(trustedMs, refillMs(spent.allowance.limit)))
      throw rateReached(access, spent.allowance)
  }

  #requireRoom(access: Access, allowances: Allowance[]): void {
    const full = allowances.find(({ slot, concurrency }) => (this.#running.get(slot) ?? 0) >= concurrency)
    if (full) throw limitReached(access.tenant.limits, `${full.scope}_concurrency`, 1)
  }

  #count(allowances: Allowance[], change: 1 | -1): void {
    for (const { slot } of allowances) this.#running.set(slot, (this.#running.get(slot) ?? 0) + change)
    // Idle slots go together, since a map that gains and loses keys on every call keeps rebuilding itself.
    if (this.#running.size < this.#sweepAt) return
    for (const [slot, running] of this.#running) if (running === 0) this.#running.delete(slot)
    this.#sweepAt = this.#running.size + idleSlots
  }

  #allowancesOf(access: Access, toolId: string | undefined): Allowance[] {
    const byTool = this.#allowances.getOrInsertComputed(access, () => new Map())
    const known = byTool.get(toolId)
    if (known) return known

    const allowance = (scope: Allowance['scope'], subject: string): Allowance => ({
      scope,
      name: `${scope} ${subject}`,
      limit: access.tenant.limits[`${scope}_calls_per_minute`],
      concurrency: access.tenant.limits[`${scope}_concurrency`],
      slot: `${access.tenant.id} ${scope} ${subject}`,
    })
    const allowances = [allowance('tenant', ''), allowance('principal', access.caller.principal)]
    if (toolId !== undefined) allowances.push(allowance('tool', toolId))
    byTool.set(toolId, allowances)
    return allowances
  }
}

function rateReached({ tenant }: Access, { scope, limit }: Allowance): Error {
  return limitReached(tenant.limits, `${scope}_calls_per_minute`, Math.ceil(refillMs(limit) / 1000))
}
