package kubelet

import (
	"fmt"
	"sync"
	"time"

	"github.com/kubectl-trio/kubectl-trio/internal/kubelet/endpoint"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
)

const (
	journalLines = 5000
	longestLine  = 2000
)

// journal is the process's log. It keeps the latest lines for the node log query.
type journal struct {
	write func(string)

	mu      sync.Mutex
	entries []journalEntry
}

type journalEntry struct {
	// node is empty for a line about the whole process.
	node string
	line endpoint.LogLine
}

func (j *journal) printf(node, format string, args ...any) {
	now, message := time.Now(), text.Line(text.Truncate(fmt.Sprintf(format, args...), longestLine))
	if node != "" {
		message = "node/" + node + ": " + message
	}
	line := endpoint.LogLine{Time: now, Text: text.Stamp(now) + " " + message}
	j.mu.Lock()
	defer j.mu.Unlock()
	j.entries = append(j.entries[max(len(j.entries)-journalLines+1, 0):], journalEntry{node, line})
	j.write(line.Text)
}

func (j *journal) linesOf(node string) []endpoint.LogLine {
	j.mu.Lock()
	defer j.mu.Unlock()
	var lines []endpoint.LogLine
	for _, e := range j.entries {
		if e.node == node || e.node == "" {
			lines = append(lines, e.line)
		}
	}
	return lines
}
