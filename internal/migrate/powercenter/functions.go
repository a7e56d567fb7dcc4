package powercenter

import (
	"strconv"
	"strings"

	"github.com/reprise/reprise/workflow"
)

const (
	asText  = workflow.TypeString
	asInt   = workflow.TypeInt
	asFloat = workflow.TypeFloat
	asTime  = workflow.TypeTime
	asBool  = workflow.TypeBool
)

type signature struct {
	name  string
	arity int
}

// A pattern is a function that needs only its arguments converted and put in place.
type pattern struct {
	result workflow.ValueType
	code   string
	args   []workflow.ValueType
}

func patternOf(result workflow.ValueType, code string, args ...workflow.ValueType) pattern {
	return pattern{result, code, args}
}

// Text is cut as a list of characters, since a slice of text counts bytes.
var patterns = map[signature]pattern{
	{"UPPER", 1}:      patternOf(asText, "upper(%s)", asText),
	{"LOWER", 1}:      patternOf(asText, "lower(%s)", asText),
	{"LENGTH", 1}:     patternOf(asInt, "len(%s)", asText),
	{"LTRIM", 1}:      patternOf(asText, `trimSuffix(trim(%s + ".", " "), ".")`, asText),
	{"RTRIM", 1}:      patternOf(asText, `trimPrefix(trim("." + %s, " "), ".")`, asText),
	{"INSTR", 2}:      patternOf(asInt, `(%[1]s contains %[2]s ? len(split(%[1]s, %[2]s)[0]) + 1 : 0)`, asText, asText),
	{"SUBSTR", 2}:     patternOf(asText, `join(split(%[1]s, "")[(%[2]s > 0 ? %[2]s - 1 : %[2]s):], "")`, asText, asInt),
	{"SUBSTR", 3}:     patternOf(asText, `join(split(%[1]s, "")[(%[2]s > 0 ? %[2]s - 1 : %[2]s):][:max(%[3]s, 0)], "")`, asText, asInt, asInt),
	{"LPAD", 3}:       patternOf(asText, `join(split(join(split(repeat(%[3]s, %[2]s), "")[:max(%[2]s - len(%[1]s), 0)], "") + %[1]s, "")[:%[2]s], "")`, asText, asInt, asText),
	{"RPAD", 3}:       patternOf(asText, `join(split(%[1]s + repeat(%[3]s, %[2]s), "")[:%[2]s], "")`, asText, asInt, asText),
	{"IS_SPACES", 1}:  patternOf(asBool, `(%s matches "^\\s+$")`, asText),
	{"IS_NUMBER", 1}:  patternOf(asBool, `(%s matches "^ *[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][-+]?[0-9]+)? *$")`, asText),
	{"TO_CHAR", 1}:    patternOf(asText, "%s", asText),
	{"TO_DATE", 1}:    patternOf(asTime, "%s", asTime),
	{"TO_INTEGER", 1}: patternOf(asInt, "%s", asInt),
	{"TO_BIGINT", 1}:  patternOf(asInt, "%s", asInt),
	{"TO_INTEGER", 2}: patternOf(asInt, "int(%[2]s ? %[1]s : round(%[1]s))", asFloat, asBool),
	{"TO_FLOAT", 1}:   patternOf(asFloat, "%s", asFloat),
	{"TO_DECIMAL", 1}: patternOf(asFloat, "%s", asFloat),
	{"ABS", 1}:        patternOf(asFloat, "abs(%s)", asFloat),
	{"CEIL", 1}:       patternOf(asInt, "int(ceil(%s))", asFloat),
	{"FLOOR", 1}:      patternOf(asInt, "int(floor(%s))", asFloat),
	{"ROUND", 1}:      patternOf(asInt, "int(round(%s))", asFloat),
	{"ROUND", 2}:      patternOf(asFloat, "(round(%[1]s * 10 ** %[2]s) / 10 ** %[2]s)", asFloat, asInt),
	{"TRUNC", 1}:      patternOf(asInt, "int(%s)", asFloat),
	{"POWER", 2}:      patternOf(asFloat, "(%s ** %s)", asFloat, asFloat),
}

func (t *translator) call(name string, args []operand) operand {
	if (name == "LPAD" || name == "RPAD") && len(args) == 2 {
		args = append(args, certain(textOf(" ")))
	}
	switch n := len(args); {
	case name == "IIF" && (n == 2 || n == 3):
		return t.conditional(t.truth(args[0]), args[1], args[2:])
	case name == "DECODE" && n >= 3:
		return t.decode(args[0], args[1:])
	case name == "ISNULL" && n == 1:
		return certain(not(args[0].known))
	case name == "CONCAT" && n == 2:
		return t.binary("||", args[0], args[1])
	case name == "MOD" && n == 2:
		return t.binary("%", args[0], args[1])
	case name == "IN" && n >= 2:
		return t.among(args[0], args[1:])
	}
	result := certain(t.strict(name, args))
	for _, arg := range args {
		result.known = and(result.known, arg.known)
	}
	return result
}

// strict translates a function whose result is NULL if an argument is.
func (t *translator) strict(name string, args []operand) formula {
	if result, found := t.dateFunction(name, args); found {
		return result
	}
	if p, found := patterns[signature{name, len(args)}]; found {
		codes := make([]any, len(args))
		for i, arg := range args {
			codes[i] = t.as(p.args[i], arg).within(bindsWhole)
		}
		return whole(p.result, p.code, codes...)
	}
	switch {
	case name == "CHR" && len(args) == 1:
		if code, err := strconv.ParseInt(args[0].code, 10, 21); err == nil && code > 0 {
			return textOf(string(rune(code)))
		}
	case name == "REPLACESTR" && len(args) == 4 && args[0].is(intOf(1)):
		return whole(asText, "replace(%s, %s, %s)", t.as(asText, args[1]), t.as(asText, args[2]), t.as(asText, args[3]))
	}
	return t.failf("the function %.40s is not supported with these arguments", name).formula
}

// conditional gives the zero of the type where IIF has no third argument.
func (t *translator) conditional(condition formula, yes operand, otherwise []operand) operand {
	no := certain(zero(yes.kind))
	if len(otherwise) > 0 {
		no = otherwise[0]
	}
	first, second := t.alike(yes, no)
	result := certain(choose(condition, first, second))
	if first.kind != second.kind {
		result.kind = asFloat
	}
	if !yes.known.is(always) || !no.known.is(always) {
		result.known = or(and(condition, yes.known), and(not(condition), no.known))
	}
	return result
}

func (t *translator) decode(subject operand, cases []operand) operand {
	result := t.word("NULL")
	if len(cases)%2 == 1 {
		result = cases[len(cases)-1]
	}
	for i := len(cases)/2*2 - 2; i >= 0 && t.err == nil; i -= 2 {
		result = t.bounded(t.conditional(t.truth(t.binary("=", subject, cases[i])), cases[i+1], []operand{result}))
	}
	return result
}

// among reads a number after a list of text as the flag that says whether case matters.
func (t *translator) among(subject operand, choices []operand) operand {
	if last := len(choices) - 1; subject.kind == asText && last > 0 && choices[last].kind == asInt {
		ignoreCase := choices[last].is(intOf(0))
		choices = choices[:last]
		if ignoreCase {
			subject = t.call("LOWER", []operand{subject})
			for i := range choices {
				choices[i] = t.call("LOWER", choices[i:i+1])
			}
		}
	}
	found := certain(never)
	for i := 0; i < len(choices) && t.err == nil; i++ {
		found = t.bounded(certain(or(found.formula, and(choices[i].known, t.equal(subject, choices[i])))))
	}
	return operand{formula: found.formula, known: subject.known}
}

// literal returns an argument that has to be written out, such as a format.
func (t *translator) literal(o operand) string {
	text, err := strconv.Unquote(o.code)
	if err != nil {
		t.failf("a date format must be written out, not computed")
	}
	return text
}

func (t *translator) datePart(o operand) string {
	switch part := strings.ToUpper(strings.TrimSpace(t.literal(o))); {
	case part == "MI" || part == "SS":
		return part
	case part == "MM" || part == "MON" || part == "MONTH":
		return "MM"
	case strings.HasPrefix(part, "Y"):
		return "YY"
	case strings.HasPrefix(part, "D"):
		return "DD"
	case strings.HasPrefix(part, "HH"):
		return "HH"
	}
	t.failf("only years, months, days, hours, minutes and seconds are supported as parts of a date")
	return "DD"
}
