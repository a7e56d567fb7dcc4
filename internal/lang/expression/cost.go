package expression

import (
	"math"
	"math/bits"
	"reflect"
	"strings"
	"time"
)

// Work is counted, not timed, so that an expression has the same result on a busy node.
// A unit is about a nanosecond, and a byte of new memory costs at least four.
const (
	perNode       = 60 // of the body of a loop, at each turn
	perItem       = 25
	perEntry      = 250
	perBuiltByte  = 8
	perSourceByte = 250
	perZone       = 40_000 // it is read from a file
)

// A cost gives, from the operands, the most work that an operation can take.
type cost func(operands []any) int

// costs has every built-in, operator and helper; one that it lacks is refused. Nil means
// that the work does not grow with the operands, or that expr's memory budget or the
// count of a loop's turns bounds it before it is done.
var costs = map[string]cost{
	"||": nil, "or": nil, "&&": nil, "and": nil, "??": nil, "..": nil,
	"-": nil, "*": nil, "/": nil, "%": nil, "**": nil, "^": nil,
	"+":  perByte(perBuiltByte),
	"==": comparing, "!=": comparing, "<": comparing, "<=": comparing, ">": comparing, ">=": comparing,
	"in": searchingList, "contains": searchingText, "startsWith": comparing, "endsWith": comparing,
	"matches": nil, // helperMatches counts its own work

	"all": nil, "any": nil, "none": nil, "one": nil, "filter": nil, "map": nil, "reduce": nil,
	"find": nil, "findIndex": nil, "findLast": nil, "findLastIndex": nil,
	"count": perListItem(2), "sum": perListItem(3),
	"groupBy": nil, "sortBy": nil, // see keyCosts

	"type": nil, "abs": nil, "ceil": nil, "floor": nil, "round": nil, "now": nil, "first": nil, "last": nil, "take": nil,
	"bitand": nil, "bitor": nil, "bitxor": nil, "bitnand": nil, "bitnot": nil, "bitshl": nil, "bitshr": nil, "bitushr": nil,
	"int": perByte(8), "float": perByte(16), "log2": perByte(16), "duration": perByte(16),
	"date": readingDate, "timezone": func([]any) int { return perZone },

	"len": perByte(2), "upper": perByte(32), "lower": perByte(32), "toBase64": perByte(16), "fromBase64": perByte(16),
	"hasPrefix": comparing, "hasSuffix": comparing, "trimPrefix": comparing, "trimSuffix": comparing, "trim": trimming,
	"indexOf": searchingText, "lastIndexOf": searchingText,
	"split": rebuildingText, "splitAfter": rebuildingText, "replace": rebuildingText,
	"repeat": nil, "join": byWeight(perBuiltByte),
	"string": byWeight(32), "toJSON": byWeight(100), "fromJSON": readingJSON,

	"get": func(operands []any) int { return lookingUp(operands[1:]) },
	"max": byWeight(3), "min": byWeight(3), "mean": byWeight(2), "median": byWeight(16),
	"flatten": byWeight(24), "concat": perListItem(16), "reverse": perListItem(4), "sort": sorting, "uniq": deduplicating,
	"keys": sortingKeys, "values": sortingKeys, "toPairs": sortingKeys, "fromPairs": byWeight(16), "merge": sortingKeys,

	helperBool: perByte(32), helperNumber: perByte(16), helperMatch: matchingOutputs, helperEntries: sortingKeys,
	helperPlain: byWeight(8), helperJSON: readingJSON, helperLines: splittingLines,
}

// keyCosts is for what the body of a loop gives, at each turn.
var keyCosts = map[string]cost{"groupBy": byWeight(8), "sortBy": byWeight(64)}

var (
	// lookingUp is for a key, which is hashed, or printed in an error.
	lookingUp = byWeight(perBuiltByte)
	// calling is for the methods of times, which at most copy or expand their arguments.
	calling = byWeight(64)
)

// unaffordable is more than any budget, and can be multiplied and summed with no overflow.
const unaffordable = math.MaxInt32

// weigh returns the work of reading all of a value. A list may hold another many times
// over, so it gives up as soon as the answer is too much.
func weigh(value any) int { return addWeight(0, value, 0) }

func addWeight(total int, value any, depth int) int {
	total += perItem + 4*depth // for indenting it, or copying it up from each level
	switch value := value.(type) {
	case nil, bool, int, float64:
		return total
	case string:
		return total + len(value)
	case time.Time:
		return total + 4*perItem
	case time.Location, *time.Location:
		return total + perZone
	}
	switch whole := reflect.ValueOf(value); whole.Kind() {
	case reflect.Slice, reflect.Array:
		for i := 0; i < whole.Len() && total < heaviest; i++ {
			total = addWeight(total, whole.Index(i).Interface(), depth+1)
		}
	case reflect.Map:
		for entries := whole.MapRange(); entries.Next() && total < heaviest; {
			total = addWeight(total+perEntry, entries.Key().Interface(), depth+1)
			total = addWeight(total, entries.Value().Interface(), depth+1)
		}
	}
	if total >= heaviest {
		return unaffordable
	}
	return total
}

// heaviest admits a list of as many items as expr's memory budget does.
const heaviest = 32 << 20

func byWeight(factor int) cost {
	return func(operands []any) int { return factor * weigh(operands) }
}

func perByte(factor int) cost {
	return func(operands []any) (work int) {
		for _, operand := range operands {
			work += factor * len(textOf(operand))
		}
		return work
	}
}

func perListItem(factor int) cost {
	return func(operands []any) (work int) {
		for _, operand := range operands {
			work += factor * perItem * itemsIn(operand)
		}
		return work
	}
}

func textOf(value any) string {
	text, _ := value.(string)
	return text
}

func itemsIn(value any) int {
	switch whole := reflect.ValueOf(value); whole.Kind() {
	case reflect.Slice, reflect.Array, reflect.Map:
		return whole.Len()
	}
	return 0
}

// comparing ends with the shorter operand.
func comparing(operands []any) int {
	a, b := operands[0], operands[len(operands)-1]
	if itemsIn(a) > 0 && itemsIn(b) > 0 {
		return 2 * weigh(operands)
	}
	return min(len(textOf(a)), len(textOf(b))) / 4
}

func searchingList(operands []any) int {
	if reflect.ValueOf(operands[1]).Kind() == reflect.Map {
		return lookingUp(operands[:1])
	}
	return 4 * weigh(operands[1])
}

// searchingText allows for a long needle that nearly matches in many places.
func searchingText(operands []any) int {
	return len(textOf(operands[0])) * (3 + len(textOf(operands[1]))/128)
}

func rebuildingText(operands []any) int {
	work := 2*searchingText(operands) + perBuiltByte*len(textOf(operands[0]))
	if textOf(operands[1]) == "" { // it is found at every character
		work *= 8
	}
	return work
}

func trimming(operands []any) int {
	text, cut := textOf(operands[0]), ""
	if len(operands) > 1 {
		cut = textOf(operands[1])
	}
	return (len(text) + 1) * (8 + len(cut))
}

func readingJSON(operands []any) int {
	text := textOf(operands[0])
	return 24*len(text) + 1500*strings.Count(text, "{") + 400*(strings.Count(text, "[")+strings.Count(text, ","))
}

func readingDate(operands []any) int {
	work := 4_000 + perByte(100)(operands)
	if len(operands) > 2 {
		work += perZone
	}
	for _, operand := range operands {
		// Go keeps a padded offset as the name of the zone, which Format can then repeat.
		if strings.Contains(textOf(operand), "00000000000000000000000000000000") {
			return unaffordable
		}
	}
	return work
}

func matchingOutputs(operands []any) int { return 2_000 + perByte(16)(operands) }

func sorting(operands []any) int { return weigh(operands) * (4 + bits.Len(uint(itemsIn(operands[0])))) }

func sortingKeys(operands []any) (work int) {
	for _, operand := range operands {
		if table := reflect.ValueOf(operand); table.Kind() == reflect.Map {
			for entries := table.MapRange(); entries.Next() && work < unaffordable; {
				work += 8 * (perEntry + weigh(entries.Key().Interface()))
			}
		}
	}
	return work
}

// deduplicating follows expr, which looks up text but compares anything else with all that it has kept.
func deduplicating(operands []any) int {
	work, kept, seen := 16*weigh(operands), 0, map[any]bool{}
	list := reflect.ValueOf(operands[0])
	for i := 0; list.Kind() == reflect.Slice && i < list.Len() && work < unaffordable; i++ {
		item := list.Index(i).Interface()
		if _, isText := item.(string); !isText {
			work += kept * weigh(item)
		}
		if !reflect.ValueOf(&item).Elem().Comparable() {
			kept++
		} else if !seen[item] {
			kept, seen[item] = kept+1, true
		}
	}
	return work
}
