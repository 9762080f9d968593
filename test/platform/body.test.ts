import { Readable } from 'node:stream'
import { finished } from 'node:stream/promises'
import * as fc from 'fast-check'
import { expect, test } from 'vitest'
import { BodyCollector, discardRest, passOn } from '../../src/platform/body.ts'

function collect(announced, chunks) {
  const body = new BodyCollector(announced)
  for (const chunk of chunks) body.add(chunk)
  return body.end()
}

test('a body is its chunks, whatever length was announced', async () => {
  const sizes = fc.array(fc.nat(40_000), { maxLength: 8 })
  await fc.assert(
    fc.property(fc.oneof(fc.nat(200_000), fc.constant(2 ** 50)), sizes, (announced, sizes) => {
      const chunks = sizes.map((size, index) => Buffer.alloc(size, index + 1))
      expect(collect(announced, chunks).equals(Buffer.concat(chunks))).toBe(true)
    }),
    { seed: 1 },
  )
})

test('a large body is given back when its last write ends, and no sooner', () => {
  const body = collect(0, [Buffer.alloc(100_000, 'x')])
  const [first, second] = [passOn(body.subarray(0, 10)), passOn(body.subarray(10))]
  second()
  expect(body.toString()).toBe('x'.repeat(100_000))
  first()
  expect(body).toHaveLength(0)
})

test('a small body, and a buffer that was not collected, are left alone', () => {
  for (const kept of [collect(10, [Buffer.from('0123456789')]), Buffer.alloc(100_000, 'x')]) {
    const before = kept.toString()
    passOn(kept)()
    expect(kept.toString()).toBe(before)
  }
})

test('the rest of an answered body is given back as it comes, but not memory that it shares', async () => {
  const [own, shared] = [Buffer.alloc(65_536), Buffer.alloc(200, 'x')]
  const body = Readable.from([own, shared.subarray(100), Buffer.alloc(0)])
  discardRest(body)
  await finished(body)
  expect([own.length, shared.toString()]).toEqual([0, 'x'.repeat(200)])
})
