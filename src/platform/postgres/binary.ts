const elementTypes = { bytea: 17, text: 25 }

/**
 * A parameter of type `bytea[]` or `text[]` in Postgres's binary format. pg would send an array as quoted text, which
 * doubles the size of bytes and has Postgres read them one at a time.
 */
export function binaryArray(
  type: keyof typeof elementTypes,
  elements: (Buffer | string | undefined)[],
): Buffer {
  const lengths = elements.map((element) => (element === undefined ? -1 : Buffer.byteLength(element)))
  // Dimensions, whether it may hold nulls, the type, and the one dimension's length and first index.
  const head = [1, 1, elementTypes[type], elements.length, 1]
  const array = Buffer.allocUnsafe(
    lengths.reduce((sum, length) => sum + 4 + Math.max(length, 0), 4 * head.length),
  )
  let at = 0
  for (const field of head) at = array.writeInt32BE(field, at)
  elements.forEach((element, index) => {
    at = array.writeInt32BE(lengths[index] as number, at)
    at += typeof element === 'string' ? array.write(element, at) : (element?.copy(array, at) ?? 0)
  })
  return array
}
