import { parse } from '@bufbuild/cel'

export type Node = ReturnType<typeof parse>['expr']

/** The node and all that its author wrote below it, leaves first. */
export function nodesOf(node: Node | undefined): Node[] {
  return node ? [...childrenOf(node).flatMap(nodesOf), node] : []
}

function childrenOf({ exprKind: kind }: Node): (Node | undefined)[] {
  switch (kind.case) {
    case 'selectExpr':
      return [kind.value.operand]
    case 'callExpr':
      return [kind.value.target, ...kind.value.args]
    case 'listExpr':
      return kind.value.elements
    case 'structExpr':
      return kind.value.entries.flatMap(({ keyKind, value }) =>
        keyKind.case === 'mapKey' ? [keyKind.value, value] : [value],
      )
    case 'comprehensionExpr':
      return [kind.value.iterRange, kind.value.loopStep]
    default:
      return []
  }
}

export function callOf(name: string, argument: Node | undefined): Node {
  const call = parse('f()').expr
  Object.assign(call.exprKind.value as object, { function: name, args: [argument] })
  return call
}

/** Rewrites `args.to` as `dyn(args).to`, which the library does not first try as the name of a variable and a type. */
export function selectDirectly(root: Node): void {
  for (const { exprKind: kind } of nodesOf(root)) {
    if (kind.case === 'selectExpr' && kind.value.operand?.exprKind.case === 'identExpr')
      kind.value.operand = callOf('dyn', kind.value.operand)
  }
}
