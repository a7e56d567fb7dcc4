// What browsers have and the library of TypeScript 4.8 lacks.

interface Array<T> {
  toReversed(): T[];
}

interface MapConstructor {
  groupBy<K, T>(items: Iterable<T>, keyOf: (item: T, index: number) => K): Map<K, T[]>;
}

interface ParentNode {
  /** Only some browsers have it. */
  moveBefore?(node: Node, child: Node | null): void;
}
