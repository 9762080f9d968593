import type { Readable } from 'node:stream'

/**
 * V8 makes a full collection, which every tenant waits for, each time 64 MB of buffers have outlived a short call.
 * So the memory of a large body is given back as soon as it has been passed on.
 */
const largeBytes = 64 * 1024
/** A peer may announce any length, and send nothing. */
const trustedBytes = 2 * 1024 * 1024
/** Some clients read no answer until they have sent their whole body. */
const discardWithinMs = 10_000

/** How many writes of each large body are under way. */
const writes = new WeakMap<ArrayBufferLike, number>()

/** Copies chunks as they come, so that they are short-lived. */
export class BodyCollector {
  #bytes: Buffer
  #size = 0

  constructor(announcedBytes: number) {
    this.#bytes = Buffer.allocUnsafe(Math.min(announcedBytes, trustedBytes))
  }

  add(chunk: Buffer): void {
    if (this.#size + chunk.length > this.#bytes.length) {
      const larger = Buffer.allocUnsafe(2 * this.#size + chunk.length)
      this.#bytes.copy(larger, 0, 0, this.#size)
      this.#bytes = larger
    }
    this.#size += chunk.copy(this.#bytes, this.#size)
  }

  end(): Buffer {
    // A smaller buffer may be a slice of Node's shared pool.
    if (this.#size >= Math.max(largeBytes, Buffer.poolSize)) writes.set(this.#bytes.buffer, 0)
    return this.#bytes.subarray(0, this.#size)
  }
}

/**
 * For the last use of `piece`. Gives the function to call when it has been written. If it is part of a collected body,
 * all views of that body are empty once no write of it is left.
 */
export function passOn({ buffer }: Buffer): () => void {
  const count = (change: number): number | undefined => {
    const before = writes.get(buffer)
    return before === undefined ? undefined : writes.set(buffer, before + change).get(buffer)
  }
  count(1)
  return () => {
    if (count(-1) === 0) (buffer as ArrayBuffer).transfer(0)
  }
}

/** For a chunk that nobody will read again. One that shares its memory is left to the collector. */
export function discard(chunk: Buffer): void {
  if (chunk.length > 0 && chunk.length === chunk.buffer.byteLength) (chunk.buffer as ArrayBuffer).transfer(0)
}

/** The rest of a body that has been answered. A chunk at a time, so that other callers are served in between. */
export function discardRest(body: Readable): void {
  if (body.destroyed) return
  const cut = setTimeout(() => body.destroy(), discardWithinMs).unref()
  body.once('close', () => clearTimeout(cut))
  body.removeAllListeners('data').on('data', (chunk: Buffer) => {
    discard(chunk)
    body.pause()
    setImmediate(() => body.resume())
  })
  body.resume()
}
