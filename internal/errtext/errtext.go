// Package errtext shortens the long error messages of kubelets, drivers, plugins and programs
// without cutting through the fact that they report.
package errtext

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/kubectl-trio/kubectl-trio/internal/secrets"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
)

// Limit is the most bytes that [Gist] returns. It leaves room for the rest of a summary.
const Limit = 400

// longest bounds the work on one message. The rest of a longer one is dropped from its middle.
const longest = 16 << 10

// boilerplate holds the parts of messages that never say what went wrong. A pattern is tried only
// if its hint occurs.
var boilerplate = []struct {
	hint    string
	pattern *regexp.Regexp
	keep    string
}{
	{"rpc error", regexp.MustCompile(`rpc error: code = \w+ desc = `), ""},
	{"Mounting ", regexp.MustCompile(`(?s)Mounting command: .*?Output: ?|Mounting (?:command|arguments): .*?(?:\n|$)`), "\n"},
	{"Running scope", regexp.MustCompile(`Running scope as unit:? \S+`), ""},
	// Multus repeats its request and its whole configuration around the delegate's error.
	{"ERRORED: ", regexp.MustCompile(`(?s)'(?:&\{)?ContainerID:.*?ERRORED: `), ""},
	{"StdinData", regexp.MustCompile(`(?s)\s*'?:? StdinData: ?\{.*\}|StdinData:\[[\d ]*\]`), ""},
	// OpenShift lists each security context constraint that the account may not use.
	{"not usable by", regexp.MustCompile(`provider "[^"]+": Forbidden: not usable by user or serviceaccount, `), ""},
	{"not usable by", regexp.MustCompile(`, provider "[^"]+": Forbidden: not usable by user or serviceaccount`), ""},
	{"/kubelet/p", regexp.MustCompile(`[\w/.-]*/kubelet/(?:pods|plugins)/[^\s":]*/([^\s":/]+)`), ".../$1"},
	{"reserved for", regexp.MustCompile(`(reserved for )\\?"([0-9a-f]{12})[0-9a-f]{52}\\?"`), "$1$2"},
	// The id of a container or sandbox, with the brackets or quotes that hold nothing else.
	{"(", regexp.MustCompile(`\([0-9a-f]{64}\)`), ""},
	{"", regexp.MustCompile(`(^|[^:\w])(?:for sandbox )?(?:\\?"[0-9a-f]{64}\\?"|[0-9a-f]{64}\b)`), "$1"},
	{": unknown", regexp.MustCompile(`: unknown$`), ""},
}

var tidy = strings.NewReplacer(`\"`, `"`, " : ", ": ", " ()", "")

// Gist is what a message says, on one line of at most [Limit] bytes and without its boilerplate.
func Gist(message string) string { return GistWithin(message, Limit) }

// GistWithin is [Gist] with another limit.
func GistWithin(message string, limit int) string {
	message = bounded(message)
	for _, b := range boilerplate {
		if strings.Contains(message, b.hint) {
			message = b.pattern.ReplaceAllString(message, b.keep)
		}
	}
	return Fit(tidy.Replace(message), limit)
}

func bounded(message string) string {
	if len(message) <= longest {
		return message
	}
	return text.Clip(secrets.Mask(message), longest)
}

// Fit makes one line of a message. If that is longer than limit bytes, it keeps the clauses that
// say most, in their order, and puts "..." for the others.
func Fit(message string, limit int) string {
	if line := text.Squeeze(message); len(line) <= limit {
		return line
	}
	// A secret is recognised by what stands before it, which may be cut.
	clauses := split(secrets.Mask(bounded(message)))
	rank(clauses)
	byWorth := slices.Clone(clauses)
	slices.SortStableFunc(byWorth, func(a, b *clause) int { return cmp.Compare(b.worth, a.worth) })
	room := limit - len(gap)
	for i, c := range byWorth {
		if c.worth >= faultWorth && room >= limit/4 || i == 0 {
			c.text = aroundFault(c.text, max(room-3*len(gap)-1, 0))
		}
		need := len(c.text) + 1
		if !c.follows(clauses) {
			need += len(gap)
		}
		if need <= room && (c.worth > worthless || i == 0) {
			c.kept = true
			room -= need
		}
	}
	return join(clauses)
}

// aroundFault cuts a clause that is too long by itself.
func aroundFault(clause string, limit int) string {
	at := firstFault(clause)
	if len(clause) <= limit || at < 0 {
		return text.Clip(clause, limit)
	}
	start := max(min(at-limit/3, len(clause)-limit), 0)
	part := clause[start : start+limit]
	if i := strings.IndexByte(part, ' '); start > 0 && i >= 0 && i < limit/3 {
		part = part[i+1:]
	}
	if i := strings.LastIndexByte(part, ' '); start+limit < len(clause) && i > len(part)*2/3 {
		part = part[:i]
	}
	if start > 0 {
		part = gap + part
	}
	if start+limit < len(clause) {
		part += " ..."
	}
	return strings.ToValidUTF8(part, "")
}

const gap = "... "

// A clause is a part of a message that can be dropped whole.
type clause struct {
	text  string
	index int
	// sentence counts the lines and sentences before it.
	sentence int
	worth    int
	kept     bool
}

// follows reports whether keeping the clause opens no new gap.
func (c *clause) follows(all []*clause) bool {
	return c.index == 0 || all[c.index-1].kept || c.index+1 < len(all) && all[c.index+1].kept
}

func split(message string) []*clause {
	var clauses []*clause
	sentence := 0
	for line := range strings.Lines(message) {
		line = text.Squeeze(line)
		for line != "" {
			end := clauseEnd(line)
			clauses = append(clauses, &clause{text: line[:end], index: len(clauses), sentence: sentence})
			if line[end-1] == '.' {
				sentence++
			}
			line = strings.TrimSpace(line[end:])
		}
		sentence++
	}
	return clauses
}

func clauseEnd(line string) int {
	for i := 1; i < len(line); i++ {
		if line[i] == ' ' && strings.IndexByte(":;,.", line[i-1]) >= 0 {
			return i
		}
	}
	return len(line)
}

const worthless, faultWorth = 0, 1000

var advice = []string{
	"warning:", "refer to ", "see http", "see documentation", "for more ", "for details", "for further", "please ",
	"consider ", "learn more", "you should ", "use the default", "troubleshoot",
}

// rank values a clause by how near it is to one that names a fault. Wrapped errors end in their
// cause, so later clauses win ties, but the first says what was being done, and the first faults
// often head a list of them.
func rank(clauses []*clause) {
	var faults []int
	seen := map[string]bool{}
	adviceIn := -1
	for i, c := range clauses {
		lower := strings.ToLower(c.text)
		if i > 0 && slices.ContainsFunc(advice, func(a string) bool { return strings.HasPrefix(lower, a) }) {
			adviceIn = c.sentence
		}
		namesFault := NamesFault(c.text)
		repeated := seen[lower] && len(lower) > 20
		seen[lower] = true
		if repeated || adviceIn == c.sentence && !namesFault {
			continue
		}
		c.worth = 100 + 100*i/len(clauses)
		if namesFault {
			faults = append(faults, i)
		}
	}
	for i, c := range clauses {
		if c.worth == worthless {
			continue
		}
		distance := len(clauses)
		if at, found := slices.BinarySearch(faults, i); found {
			distance = 0
		} else if at > 0 {
			distance = i - faults[at-1]
		}
		switch {
		case distance == 0 && (i <= faults[min(1, len(faults)-1)] || i == faults[len(faults)-1]):
			c.worth += faultWorth + 200
		case distance == 0:
			c.worth += faultWorth
		case i == 0:
			c.worth += 800
		case distance <= 2, slices.Contains(faults, i+1):
			c.worth += 400
		}
	}
}

// join puts one gap for each run of clauses that were dropped.
func join(clauses []*clause) string {
	var b strings.Builder
	for i, c := range clauses {
		if c.kept {
			b.WriteString(c.text + " ")
		} else if i == 0 || clauses[i-1].kept {
			b.WriteString(gap)
		}
	}
	return strings.TrimSpace(b.String())
}
