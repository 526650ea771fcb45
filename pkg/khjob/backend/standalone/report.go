package standalone

import (
	"cmp"
	"encoding/json"
	"strings"
)

// reports is what a receiver took from its checker.
type reports struct {
	// ok says that some report was a plain OK.
	ok     bool
	errors []string
	// invalid is the first report that Kuberhealthy would have refused.
	invalid string
	// cut says that the end of the reports is lost.
	cut bool
}

// parseReports reads a receiver's termination message, which has one report to a line.
func parseReports(message string) reports {
	all := reports{cut: len(message) >= messageLimit}
	for line := range strings.Lines(message) {
		var sent struct {
			OK     bool
			Errors []string
		}
		err := json.Unmarshal([]byte(line), &sent)
		if err != nil && !strings.HasSuffix(line, "\n") {
			sent.Errors = errorsOfCutReport(line)
			all.cut = all.cut || len(sent.Errors) > 0
		}
		switch {
		case len(sent.Errors) > 0:
			all.errors = append(all.errors, sent.Errors...)
		case err == nil && sent.OK:
			all.ok = true
		default:
			all.invalid = cmp.Or(all.invalid, strings.TrimSpace(line))
		}
	}
	return all
}

// errorsOfCutReport closes the JSON again. The cut may lie in a string, an escape or between two.
func errorsOfCutReport(line string) []string {
	const longestEscape = len(`\u0000`)
	for dropped := range min(longestEscape+1, len(line)) {
		for _, closing := range []string{`..."]}`, `]}`, `}`} {
			var sent struct{ Errors []string }
			if json.Unmarshal([]byte(line[:len(line)-dropped]+closing), &sent) == nil {
				return sent.Errors
			}
		}
	}
	return nil
}
