import { afterEach, expect, test, vi } from 'vitest'
import { Pacer } from '../../src/core/fairness/pace.ts'

afterEach(() => void vi.restoreAllMocks())

function pacing() {
  const pacer = new Pacer()
  const clock = vi.spyOn(performance, 'now')
  /** How many of `count` refusals at that second have to wait. */
  return (second: number, tenant: string, count: number, bytes = 0) => {
    clock.mockReturnValue(second * 1000)
    return Array.from({ length: count }).filter(() => pacer.delayOf(tenant, String(bytes)) >= 1000).length
  }
}

test('a tenant that floods waits for its refusals for half a minute, and nobody else does', () => {
  const waiting = pacing()
  expect([waiting(0, 'flood', 300), waiting(1, 'flood', 310)]).toEqual([0, 10])
  expect([waiting(30, 'flood', 1), waiting(30, 'other', 1), waiting(32, 'flood', 1)]).toEqual([1, 0, 0])
})

test('a large body counts as many refusals', () => {
  expect(pacing()(0, 'uploads', 10, 4 * 2 ** 20)).toBe(5)
})
