/** A few hundredths of a core. Making these wait would cost more, since what waits outlives minor collections. */
const promptPerSecond = 300
/** Reading this much of a refused body costs about as much as one more refusal. */
const bytesPerRefusal = 64 * 1024
const pacedMs = 30_000

interface Refusals {
  second: number
  count: number
  pacedUntil: number
}

/** Refusing costs nearly what serving does, so a tenant that floods is made to wait for its refusals. */
export class Pacer {
  readonly #tenants = new Map<string, Refusals>()

  /** How many milliseconds this refusal has to wait. */
  delayOf(tenantId: string, contentLength = '0'): number {
    const now = performance.now()
    const second = Math.floor(now / 1000)
    const refusals = this.#tenants.getOrInsertComputed(tenantId, () => ({ second, count: 0, pacedUntil: 0 }))
    if (refusals.second !== second) Object.assign(refusals, { second, count: 0 })
    if (refusals.count >= promptPerSecond) refusals.pacedUntil = now + pacedMs
    refusals.count += 1 + Math.floor(Number(contentLength) / bytesPerRefusal)
    // At random, or they would all come back in the same instant.
    return now < refusals.pacedUntil ? 1000 + 1000 * Math.random() : 0
  }
}
