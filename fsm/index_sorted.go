package fsm

import (
	"cmp"
	"iter"

	"github.com/tidwall/btree"
)

// The B-trees stand behind interfaces because the compiler instantiates every method of a
// generic type again in each package that can reach the type. Without them, each importer
// of this package takes ten seconds to build.

type sortedMap[K cmp.Ordered, V any] interface {
	Get(key K) (V, bool)
	Set(key K, value V) (V, bool)
	Delete(key K) (V, bool)
	Len() int
	Min() (K, V, bool)
	Max() (K, V, bool)
	Values() []V
	Scan(visit func(K, V) bool)
	Reverse(visit func(K, V) bool)
	Ascend(from K, visit func(K, V) bool)
	Descend(from K, visit func(K, V) bool)
}

func newMap[K cmp.Ordered, V any]() sortedMap[K, V] { return new(btree.Map[K, V]) }

// share returns a copy in constant time; the two part as either is changed.
func share[K cmp.Ordered, V any](m sortedMap[K, V]) sortedMap[K, V] {
	return m.(*btree.Map[K, V]).Copy()
}

type sortedSet[K cmp.Ordered] interface {
	Insert(key K)
	Delete(key K)
	Contains(key K) bool
	Len() int
	Min() (K, bool)
	PopMin() (K, bool)
	Keys() []K
	Scan(visit func(K) bool)
	Ascend(from K, visit func(K) bool)
	Descend(from K, visit func(K) bool)
}

func newSet[K cmp.Ordered]() sortedSet[K] { return new(btree.Set[K]) }

type sortedItems[T any] interface {
	Set(item T) (T, bool)
	Delete(item T) (T, bool)
	Len() int
	GetAt(index int) (T, bool)
	Min() (T, bool)
	Max() (T, bool)
	Ascend(from T, visit func(T) bool)
	Descend(from T, visit func(T) bool)
}

func newItems[T any](less func(a, b T) bool) sortedItems[T] {
	return btree.NewBTreeGOptions(less, btree.Options{NoLocks: true})
}

// pairs is a set of pairs, ordered by the first and then the second.
type pairs[A, B cmp.Ordered] struct{ tree sortedItems[pair[A, B]] }

type pair[A, B cmp.Ordered] struct {
	a A
	b B
}

func newPairs[A, B cmp.Ordered]() *pairs[A, B] {
	less := func(x, y pair[A, B]) bool { return x.a < y.a || x.a == y.a && x.b < y.b }
	return &pairs[A, B]{newItems(less)}
}

// share returns a copy in constant time.
func (p *pairs[A, B]) share() *pairs[A, B] {
	return &pairs[A, B]{p.tree.(*btree.BTreeG[pair[A, B]]).Copy()}
}

// put adds or removes a pair. A zero first half means none, and is left out.
func (p *pairs[A, B]) put(a A, b B, present bool) {
	var none A
	switch {
	case a == none:
	case present:
		p.tree.Set(pair[A, B]{a, b})
	default:
		p.tree.Delete(pair[A, B]{a, b})
	}
}

func (p *pairs[A, B]) move(from, to A, b B) {
	if from != to {
		p.put(from, b, false)
		p.put(to, b, true)
	}
}

func (p *pairs[A, B]) first() (A, B, bool) {
	x, ok := p.tree.Min()
	return x.a, x.b, ok
}

func (p *pairs[A, B]) last() (A, B, bool) {
	x, ok := p.tree.Max()
	return x.a, x.b, ok
}

// from yields the pairs whose first half is a or more.
func (p *pairs[A, B]) from(a A) iter.Seq2[A, B] {
	return func(yield func(A, B) bool) {
		p.tree.Ascend(pair[A, B]{a: a}, func(x pair[A, B]) bool { return yield(x.a, x.b) })
	}
}

// firstFrom returns the least pair whose first half is a or more.
func (p *pairs[A, B]) firstFrom(a A) (first A, second B, found bool) {
	for first, second := range p.from(a) {
		return first, second, true
	}
	return first, second, false
}

// with yields the second halves that are paired with a.
func (p *pairs[A, B]) with(a A) iter.Seq[B] {
	var least B
	return p.withFrom(a, least)
}

// withFrom is with for the second halves that are b or more.
func (p *pairs[A, B]) withFrom(a A, b B) iter.Seq[B] {
	return func(yield func(B) bool) {
		p.tree.Ascend(pair[A, B]{a, b}, func(x pair[A, B]) bool { return x.a == a && yield(x.b) })
	}
}

// firstWith returns the least second half that is paired with a.
func (p *pairs[A, B]) firstWith(a A) (first B, found bool) {
	for b := range p.with(a) {
		return b, true
	}
	return first, false
}

// downFrom yields the pairs up to (a, b), greatest first.
func (p *pairs[A, B]) downFrom(a A, b B) iter.Seq2[A, B] {
	return func(yield func(A, B) bool) {
		p.tree.Descend(pair[A, B]{a, b}, func(x pair[A, B]) bool { return yield(x.a, x.b) })
	}
}

func put[K cmp.Ordered](set sortedSet[K], key K, present bool) {
	if present {
		set.Insert(key)
	} else {
		set.Delete(key)
	}
}

// add changes a sum, and forgets one that has come to zero.
func add[K comparable, N int | int32](sums map[K]N, key K, amount N) {
	if sum := sums[key] + amount; sum == 0 {
		delete(sums, key)
	} else {
		sums[key] = sum
	}
}

func sign(present bool) int {
	if present {
		return 1
	}
	return -1
}

// valuesAfter yields the values with greater keys, in order.
func valuesAfter[K cmp.Ordered, V any](tree sortedMap[K, V], after K) iter.Seq[V] {
	return func(yield func(V) bool) {
		tree.Ascend(after, func(key K, value V) bool { return key == after || yield(value) })
	}
}
